"""Checks the workers, hands Dask the tasks, and fetches what comes back."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from mutgrade.dask._identity import Identity
from mutgrade.dask._worker import inspect

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

USAGE, CANNOT_JUDGE = 2, 3
_POLL_SECONDS = 0.1
_RETRIES = 3
_LISTED = 10


class ClusterError(Exception):
    """There is no result. `exit_code` is the one that `mutgrade` would give."""

    def __init__(self, message: str, exit_code: int = CANNOT_JUDGE) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def identity_of(root: str) -> Identity:
    identity = Identity.of(root)
    if isinstance(identity, str):
        raise ClusterError(identity, USAGE)
    return identity


def on_one_core(arguments: Sequence[str]) -> tuple[str, ...]:
    """Dask gives each of a worker's threads a task, so each is to use one core unless told."""
    has_jobs = any(it.startswith(("--jobs", "-j")) for it in arguments)
    return (*(() if has_jobs else ("--jobs", "1")), *arguments)


def wait_for(client: Client, workers: int, timeout: float) -> int:
    """Gives the number of their threads, once there are that many workers."""
    deadline = time.monotonic() + timeout
    while len(threads := client.nthreads()) < workers:
        if time.monotonic() > deadline:
            raise ClusterError(
                f"after {timeout:g} s the cluster has {len(threads)} of {workers} workers\n"
                "fix: start more with `dask worker`, or raise the timeout"
            )
        time.sleep(_POLL_SECONDS)
    return int(sum(threads.values()))


def check_workers(client: Client, identity: Identity, checkout: str) -> None:
    found = client.run(inspect, identity, checkout, on_error="return")
    # A worker that has just been lost will be given nothing.
    unfit = {name: why for name, why in found.items() if why and not isinstance(why, OSError)}
    if unfit:
        raise refusal(unfit)


def refusal(unfit: dict[str, object]) -> ClusterError:
    def lines() -> Iterator[str]:
        yield "these workers cannot stand for this checkout:"
        yield from (f"  {name}: {unfit[name]}" for name in sorted(unfit)[:_LISTED])
        if len(unfit) > _LISTED:
            yield f"  and {len(unfit) - _LISTED} more"
        yield "fix: give each the same mutgrade and the same revision, and name its folder"

    return ClusterError("\n".join(lines()), USAGE)


def results(
    client: Client,
    work: Callable[..., T],
    arguments: Sequence[tuple[object, ...]],
    noun: str,
    timeout: float,
) -> Generator[tuple[int, T], None, None]:
    """The number of each task, from 1, with what `work` made of its arguments.

    Each is fetched as soon as it is ready, so that a lost worker costs only its current one.
    """
    name = f"mutgrade-{uuid.uuid4().hex}"
    pending = {
        index: client.submit(work, *own, key=(name, index), retries=_RETRIES)
        for index, own in enumerate(arguments, 1)
    }
    try:
        while pending:
            time.sleep(_POLL_SECONDS)
            ready = [index for index, future in pending.items() if future.done()]
            if not ready:
                wait_for(client, 1, timeout)
            for index in ready:
                try:
                    answer = pending[index].result(timeout)
                except (TimeoutError, asyncio.TimeoutError):
                    continue  # It went with its worker, and Dask runs it again.
                except Exception as error:
                    raise ClusterError(
                        f"Dask gave up on {noun} {index}/{len(arguments)}: {error}\n"
                        "fix: see the logs of the scheduler and the workers, which all need "
                        "this package"
                    ) from error
                pending.pop(index).release()
                yield index, answer
    finally:
        # A task that nobody wants is cancelled, and its worker then stops the run.
        for future in pending.values():
            future.release()
