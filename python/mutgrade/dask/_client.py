"""Checks the workers, hands Dask the shards, and merges what comes back."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mutgrade import find_binary
from mutgrade.dask._identity import Identity
from mutgrade.dask._worker import Answer, Order, inspect, judge

if TYPE_CHECKING:
    from distributed import Client

USAGE, CANNOT_JUDGE = 2, 3
_POLL_SECONDS = 0.1
_RETRIES = 3
_LISTED = 10


class ClusterError(Exception):
    """There is no merged report. `exit_code` is the one that `mutgrade` would give."""

    def __init__(self, message: str, exit_code: int = CANNOT_JUDGE) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass(frozen=True)
class Result:
    """What `mutgrade merge` made of the shards."""

    report: Path
    # Whether every gate passed. If not, `notes` says why.
    passed: bool
    # What it printed, and what it wrote to standard error.
    output: str
    notes: str


def run(
    client: Client,
    arguments: Sequence[str] = (),
    *,
    merge_arguments: Sequence[str] = (),
    root: str | os.PathLike[str] = ".",
    checkout: str | None = None,
    report: str | os.PathLike[str] = ".mutgrade/report.json",
    shards: int | None = None,
    workers: int = 1,
    timeout: float = 60,
    progress: Callable[[str], None] = lambda _: None,
) -> Result:
    """Judges the project at `root` on the workers of `client`, or raises `ClusterError`.

    `arguments` go to each `mutgrade run`, and `merge_arguments`, such as gates, to the merge.
    `checkout` is the project's folder on the workers, by default the same path as `root`.
    `report` is a path from `root`. `shards` is by default the number of the workers' threads.
    It waits `timeout` seconds for that many `workers`, and as long whenever none is left.
    """
    if isinstance(arguments, str) or isinstance(merge_arguments, str):
        raise TypeError("give the arguments as a list of words")
    if workers < 1 or (shards is not None and shards < 1):
        raise ValueError("`workers` and `shards` must be at least 1")
    root = os.path.abspath(root)
    identity = Identity.of(root)
    if isinstance(identity, str):
        raise ClusterError(identity, USAGE)
    threads = _wait_for(client, workers, timeout)
    # Dask gives each of a worker's threads a shard, so each is to use one core.
    if not any(it.startswith(("--jobs", "-j")) for it in arguments):
        arguments = ["--jobs", "1", *arguments]
    order = Order(identity, checkout or root, tuple(arguments), shards or threads)
    _check_workers(client, order)
    folder = Path(tempfile.mkdtemp(prefix="mutgrade-shards-"))
    try:
        with closing(_answers(client, order, timeout)) as answers:
            for done, (index, answer) in enumerate(answers, 1):
                _raise_unless_judged(answer, f"{index}/{order.count}")
                (folder / f"{index}.json").write_bytes(zlib.decompress(answer.packed_report))
                progress(f"shard {index}/{order.count}: done on {answer.worker}, {done} so far")
        result = _merge(folder, root, Path(root, report), merge_arguments)
    except BaseException:
        if any(folder.iterdir()):
            progress(f"the reports of the finished shards are in {folder}")
        else:
            folder.rmdir()
        raise
    shutil.rmtree(folder)
    return result


def _wait_for(client: Client, workers: int, timeout: float) -> int:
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


def _check_workers(client: Client, order: Order) -> None:
    found = client.run(inspect, order.identity, order.checkout, on_error="return")
    # A worker that has just been lost will be given nothing.
    unfit = {name: why for name, why in found.items() if why and not isinstance(why, OSError)}
    if unfit:
        raise _refusal(unfit)


def _refusal(unfit: dict[str, object]) -> ClusterError:
    def lines() -> Iterator[str]:
        yield "these workers cannot stand for this checkout:"
        yield from (f"  {name}: {unfit[name]}" for name in sorted(unfit)[:_LISTED])
        if len(unfit) > _LISTED:
            yield f"  and {len(unfit) - _LISTED} more"
        yield "fix: give each the same mutgrade and the same revision, and name its folder"

    return ClusterError("\n".join(lines()), USAGE)


def _answers(
    client: Client, order: Order, timeout: float
) -> Generator[tuple[int, Answer], None, None]:
    """Each is fetched as soon as it is ready, so that a lost worker costs only its current one."""
    name = f"mutgrade-{uuid.uuid4().hex}"
    pending = {
        index: client.submit(judge, order, index, key=(name, index), retries=_RETRIES)
        for index in range(1, order.count + 1)
    }
    try:
        while pending:
            time.sleep(_POLL_SECONDS)
            ready = [index for index, future in pending.items() if future.done()]
            if not ready:
                _wait_for(client, 1, timeout)
            for index in ready:
                try:
                    answer = pending[index].result(timeout)
                except (TimeoutError, asyncio.TimeoutError):
                    continue  # It went with its worker, and Dask runs it again.
                except Exception as error:
                    raise ClusterError(
                        f"Dask gave up on shard {index}/{order.count}: {error}\n"
                        "fix: see the logs of the scheduler and the workers, which all need "
                        "this package"
                    ) from error
                pending.pop(index).release()
                yield index, answer
    finally:
        # A task that nobody wants is cancelled, and its worker then stops the run.
        for future in pending.values():
            future.release()


def _raise_unless_judged(answer: Answer, shard: str) -> None:
    if answer.objection:
        raise _refusal({answer.worker: answer.objection})
    if answer.exit_code:
        message = f"shard {shard} failed on {answer.worker}:\n{answer.notes.rstrip()}"
        raise ClusterError(message, answer.exit_code)


def _merge(folder: Path, root: str, report: Path, arguments: Sequence[str]) -> Result:
    files = map(str, sorted(folder.iterdir()))
    command = [str(find_binary()), "merge", *files, "--report", str(report), *arguments]
    merged = subprocess.run(
        command, cwd=root, capture_output=True, encoding="utf-8", errors="replace"
    )
    if merged.returncode not in (0, 1):
        message = merged.stderr.strip().removeprefix("error: ") or "the merge was stopped"
        raise ClusterError(message, merged.returncode if merged.returncode > 0 else CANNOT_JUDGE)
    return Result(report, merged.returncode == 0, merged.stdout, merged.stderr)
