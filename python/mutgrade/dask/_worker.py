"""What runs on a worker."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mutgrade import find_binary
from mutgrade.dask._identity import Identity

_TETHER = Path(__file__).with_name("_tether.py")
_POLL_SECONDS = 0.25
# From here up, an exit code means that something from outside ended the run.
_SIGNALLED = 128


@dataclass(frozen=True)
class Order:
    """What all the shards of a run are given."""

    identity: Identity
    checkout: str
    arguments: tuple[str, ...]
    count: int


@dataclass(frozen=True)
class Answer:
    """What came of one shard."""

    worker: str
    # Why the worker was not fit to run it.
    objection: str | None = None
    exit_code: int = 0
    packed_report: bytes = b""
    notes: str = ""


async def inspect(identity: Identity, checkout: str) -> str | None:
    """Why this worker is not fit. Dask calls it on the thread that also sends heartbeats."""
    return await asyncio.to_thread(identity.objection, checkout)


def judge(order: Order, index: int) -> Answer:
    """Runs one shard. It raises only where another try may do better."""
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()

    def is_wanted() -> bool:
        task = worker.state.tasks.get(key)
        is_closing = worker.status.name in ("closing", "closed")
        return task is not None and task.state != "cancelled" and not is_closing

    # The worker may have joined after the first look, or its files may have changed.
    if objection := order.identity.objection(order.checkout):
        return Answer(worker.address, objection)
    shard = ["--shard", f"{index}/{order.count}", "--report", os.devnull, "--format", "json"]
    command = [sys.executable, "-I", str(_TETHER), str(find_binary()), "run", *shard]
    theirs, ours = os.pipe()
    with (
        open(theirs, "rb") as stdin,
        open(ours, "wb") as lifeline,
        subprocess.Popen(
            [*command, *order.arguments],
            cwd=order.checkout,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        while True:
            with suppress(subprocess.TimeoutExpired):
                report, notes = process.communicate(timeout=_POLL_SECONDS)
                break
            if not is_wanted():
                lifeline.close()
    if not 0 <= process.returncode < _SIGNALLED:
        raise InterruptedError(f"mutgrade was stopped on {worker.address}")
    text = notes.decode(errors="replace")
    return Answer(worker.address, None, process.returncode, zlib.compress(report, 1), text)
