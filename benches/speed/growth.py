#!/usr/bin/env python3
"""Times each command on a generated project and on a tenth of it, and prints a Markdown table."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import generate
import installs
import sides
from scale import Memory

FORMATS = ["html", "markdown", "junit", "sarif", "csv", "stryker", "github"]
_FUNCTIONS = 5
_SHARDS = 2
_RUN = ["run", "--no-cache", "--jobs", sides.WORKERS]


class Cost(NamedTuple):
    """What one command took."""

    seconds: float
    megabytes: float


class Project:
    """A generated project, in which each function has nine mutants killed and one missed."""

    def __init__(self, program: Path, folder: Path, runner: str, files: int) -> None:
        self._program, self._folder, self._functions = program, folder, files * _FUNCTIONS
        dialect = generate.BRANCHING[runner]
        folder.mkdir()
        generate.write(folder, dialect, files, installs.tool_set(dialect.tool_set), _FUNCTIONS)

    def steps(self, formats: list[str], *, merges: bool) -> Iterator[tuple[str, Cost]]:
        yield "`list`", self._alone("list", "--format", "json")
        yield "`run`", self._with_workers(*_RUN)
        self._check(".mutgrade/report.json")
        for name in formats:
            yield f"`report`, {name}", self._alone("report", "--format", name)
        if not merges:
            return
        reports = [f".mutgrade/shard-{index}.json" for index in range(1, _SHARDS + 1)]
        costs = [
            self._with_workers(*_RUN, "--shard", f"{index}/{_SHARDS}", "--report", report)
            for index, report in enumerate(reports, 1)
        ]
        yield f"`run`, the slower of {_SHARDS} shards", max(costs)
        yield "`merge`", self._alone("merge", *reports, "--report", ".mutgrade/merged.json")
        self._check(".mutgrade/merged.json")

    def _alone(self, *arguments: str) -> Cost:
        """For a command that starts no other program, the kernel knows the peak."""
        peaks = []

        def wait(process: subprocess.Popen[bytes]) -> None:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            peaks.append(usage.ru_maxrss / 1024)

        return Cost(sides.timed([self._program, *arguments], self._folder, wait), peaks[0])

    def _with_workers(self, *arguments: str) -> Cost:
        memory = Memory()
        seconds = sides.timed([self._program, *arguments], self._folder, memory.follow)
        return Cost(seconds, max(memory.quarterly_peaks()))

    def _check(self, report: str) -> None:
        # A child's peak counts from its parent's size, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            found = pool.submit(_outcomes, self._folder / report).result()
        expected = {("killed", False): 9 * self._functions, ("survived", True): self._functions}
        if found != expected:
            raise sides.RunError(f"{report} has {found}, where {expected} is right")


def _outcomes(report: Path) -> dict[tuple[str, bool], int]:
    """How many mutants have each status, those at the boundary apart."""
    mutants = json.loads(report.read_text())["mutants"]
    return dict(Counter((it["status"], it["replacement"] == ">=") for it in mutants))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    runners = ", ".join(generate.BRANCHING)
    parser.add_argument("runners", nargs="*", default=["node", "pytest"], help=runners)
    parser.add_argument("--mutgrade", type=Path, required=True, help="a release build")
    parser.add_argument("--files", type=int, default=2000, help="each has 50 mutants and 5 tests")
    parser.add_argument("--formats", nargs="*", default=FORMATS, help="those of `report` to time")
    parser.add_argument("--no-merge", action="store_true", help="spare the runs of the shards")
    options = parser.parse_args()
    if not set(options.runners) <= generate.BRANCHING.keys() or options.files < 10:
        parser.error(f"the runners are {runners}, and --files is at least 10")

    sizes = options.files // 10, options.files
    print(f"| Runner | Command | {sizes[0]:,} files | {sizes[1]:,} files | Time | Memory |")
    print("|---|---|---|---|---|---|")
    for runner in options.runners:
        with tempfile.TemporaryDirectory() as scratch:
            small, large = (
                Project(options.mutgrade.resolve(), Path(scratch, str(size)), runner, size).steps(
                    options.formats, merges=not options.no_merge
                )
                for size in sizes
            )
            try:
                for (step, tenth), (_, whole) in zip(small, large, strict=True):
                    costs = [f"{it.seconds:.2f} s, {it.megabytes:.0f} MB" for it in (tenth, whole)]
                    ratios = [f"{b / max(a, 1e-9):.1f}x" for a, b in zip(tenth, whole, strict=True)]
                    print(f"| {' | '.join([runner, step, *costs, *ratios])} |", flush=True)
            except sides.RunError as error:
                print(f"{runner}: {error}", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
