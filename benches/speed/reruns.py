"""The rows that time the cache: a first run, an unchanged one, and one after an edit to a test."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import generate
import installs
import sides

HEADINGS = ["Row", "Mutants", "First run", "Unchanged", "One test file edited", "Reused", "Size"]
_FUNCTIONS = 5


@dataclass(frozen=True)
class Row:
    """A library or, with `modules`, a generated project for node:test."""

    project: str
    test_file: str
    modules: int = 0

    @property
    def name(self) -> str:
        return f"rerun-{self.project}"

    def install(self) -> Path:
        if self.modules:
            return installs.tool_set(generate.BRANCHING["node"].tool_set)
        return installs.project(self.project, {})

    def measure(self, program: Path) -> list[str]:
        if not self.modules:
            return self._measure(program, self.install())
        with tempfile.TemporaryDirectory() as scratch:
            dialect = generate.BRANCHING["node"]
            generate.write(Path(scratch), dialect, self.modules, self.install(), _FUNCTIONS)
            return self._measure(program, Path(scratch))

    def _measure(self, program: Path, folder: Path) -> list[str]:
        shutil.rmtree(folder / ".mutgrade", ignore_errors=True)
        first, unchanged = sides.rerun(program, folder), sides.rerun(program, folder)
        size = (folder / ".mutgrade/cache.sqlite").stat().st_size
        test_file = folder / self.test_file
        text = test_file.read_bytes()
        try:
            test_file.write_bytes(text + b"\n")
            edited = sides.rerun(program, folder)
        finally:
            test_file.write_bytes(text)
        total = len(first.statuses)
        if unchanged.reused != total or not first.statuses == unchanged.statuses == edited.statuses:
            raise sides.RunError(f"{unchanged.reused} of {total} were reused, or a verdict differs")
        return [
            self.name,
            f"{total:,}",
            f"{first.seconds:.1f} s",
            f"{unchanged.seconds:.2f} s",
            f"{edited.seconds:.1f} s",
            f"{edited.reused:,}",
            f"{size / 2**20:.1f} MB",
        ]


def rows() -> list[Row]:
    return [
        Row("cachetools", "tests/test_lru.py"),
        Row("merge-json-schemas", "test/enum.test.js"),
        Row("redux", "test/compose.spec.js"),
        Row("200-files", "test/m7.test.js", modules=200),
        Row("2000-files", "test/m7.test.js", modules=2000),
    ]
