"""The rows that hold `audit` to the time of a `run`, and its matrix to that of `plain`."""

from __future__ import annotations

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import installs
import sides

HEADINGS = ["Row", "Matrix", "`run`", "`audit`", "Ratio", "At most", "Rows equal to `plain`'s"]
_MAX_RATIO = 10
_SAMPLE = 20
_DETECTED = ("killed", "timeout")


@dataclass(frozen=True)
class Row:
    project: str

    @property
    def name(self) -> str:
        return f"audit-{self.project}"

    def install(self) -> Path:
        return installs.project(self.project, {})

    def measure(self, program: Path) -> list[str]:
        folder = self.install()
        run = sides.mutgrade(program, folder, []).seconds
        started = time.perf_counter()
        warm = _audit(program, folder, "")
        audit = time.perf_counter() - started
        plain = _audit(program, folder, f"--engine plain --sample {_SAMPLE} --no-weaken --repeat 1")
        by_id = {row["id"]: row for row in warm["mutants"]}
        sample = plain["mutants"]
        differing = [row["id"] for row in sample if not _agree(by_id[row["id"]], row)]
        if differing:
            raise sides.RunError(f"`plain` has other rows for {', '.join(differing)}")
        kills = sum(len(row["killed_by"]) for row in sample)
        verdict = " (over)" if audit > _MAX_RATIO * run else ""
        return [
            self.name,
            f"{len(warm['tests'])} tests, {len(by_id)} mutants",
            f"{run:.1f} s",
            f"{audit:.1f} s",
            f"**{audit / run:.1f}x**{verdict}",
            f"{_MAX_RATIO}x",
            f"all {len(sample)}, with {kills} kills",
        ]


def _audit(program: Path, folder: Path, flags: str) -> Any:
    command = [str(program), "audit", "--format", "json", "--jobs", sides.WORKERS, *flags.split()]
    done = subprocess.run(
        command, cwd=folder, env=installs.environment(), capture_output=True, text=True, check=False
    )
    # Exit 1 only says that some test kills nothing.
    if done.returncode not in (0, 1):
        raise sides.RunError(f"audit exited with {done.returncode}:\n{done.stderr[-1500:]}")
    return json.loads(done.stdout)


def _agree(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A test that either side could not run to its end has nothing to be compared with."""
    unknown = {*one.get("unknown", []), *other.get("unknown", [])}
    is_same = (one["status"] in _DETECTED) == (other["status"] in _DETECTED)
    return is_same and {*one["killed_by"]} ^ {*other["killed_by"]} <= unknown


def rows() -> list[Row]:
    return [Row("cachetools"), Row("redux")]
