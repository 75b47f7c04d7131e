"""The rows that find what each shard costs beside its mutants."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import installs
import sides

_SHARDS, _WORKERS = 4, 100
HEADINGS = [
    "Row",
    "Unsharded",
    f"{_SHARDS} shards in turn",
    "Fixed cost of a shard",
    "`merge`",
    f"{_WORKERS} workers, worked out",
]


@dataclass(frozen=True)
class Row:
    project: str

    @property
    def name(self) -> str:
        return f"shards-{self.project}"

    def install(self) -> Path:
        return installs.project(self.project, {})

    def measure(self, program: Path) -> list[str]:
        folder, together = self.install(), 0.0
        report = folder / ".mutgrade/report.json"
        whole = sides.mutgrade(program, folder, []).seconds
        expected = _statuses(report)
        with tempfile.TemporaryDirectory() as scratch:
            parts = [Path(scratch, f"{index}.json") for index in range(1, _SHARDS + 1)]
            for index, part in enumerate(parts, 1):
                shard = ["--shard", f"{index}/{_SHARDS}"]
                together += sides.mutgrade(program, folder, shard).seconds
                part.write_bytes(report.read_bytes())
            merge = sides.timed([program, "merge", *parts], folder)
        if _statuses(report) != expected:
            raise sides.RunError("the merged verdicts differ from those of the unsharded run")
        fixed = (together - whole) / (_SHARDS - 1)
        spread = fixed + (whole - fixed) / _WORKERS + merge
        times = [f"{seconds:.1f} s" for seconds in (whole, together, fixed)]
        return [self.name, *times, f"{merge:.2f} s", f"{spread:.1f} s, {whole / spread:.1f}x"]


def _statuses(report: Path) -> list[tuple[str, str]]:
    """Where one test fails and another hangs, their order decides on `killed` or `timeout`."""
    mutants = json.loads(report.read_text())["mutants"]
    return [(it["id"], it["status"].replace("timeout", "killed")) for it in mutants]


def rows() -> list[Row]:
    return [Row("cachetools"), Row("redux")]
