"""Runs the shards of one run on the workers, and merges their reports."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mutgrade import find_binary
from mutgrade.dask import _cluster
from mutgrade.dask._cluster import CANNOT_JUDGE, ClusterError
from mutgrade.dask._worker import Answer, Order, judge

if TYPE_CHECKING:
    from distributed import Client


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
    identity = _cluster.identity_of(root)
    threads = _cluster.wait_for(client, workers, timeout)
    order = Order(identity, checkout or root, _cluster.on_one_core(arguments), shards or threads)
    _cluster.check_workers(client, identity, order.checkout)
    tasks = [(order, index) for index in range(1, order.count + 1)]
    folder = Path(tempfile.mkdtemp(prefix="mutgrade-shards-"))
    try:
        with closing(_cluster.results(client, judge, tasks, "shard", timeout)) as answers:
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


def _raise_unless_judged(answer: Answer, shard: str) -> None:
    if answer.objection:
        raise _cluster.refusal({answer.worker: answer.objection})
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
