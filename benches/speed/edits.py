"""The rows that time a new score after an edit, beside a peer's rerun after the same edits."""

from __future__ import annotations

import json
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import generate
import installs
import ratios
import sides

HEADINGS = [
    "Row",
    "Mutants",
    "Cold",
    "Unchanged",
    "An unread file",
    "A function, `watch`",
    "A function, `run`",
    "Reused",
    "A test, `run`",
    "Peer, cold",
    "Peer, a function",
]
_STATEMENTS = {".py": "_ = {}", ".js": "void {};", ".cpp": "(void){};"}
_TEST_START = re.compile(r"\s*(def test.*:|(it|test)\(.*=> \{)$")
_PEER_EDITS = 3


@dataclass(frozen=True)
class Edit:
    """A statement that does nothing, to go before a line that starts with `indent`."""

    file: str
    line: int
    indent: str


class Editor:
    """Makes edits that add up, and takes them all back at its end."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._count = folder, 0
        self._originals: dict[str, str] = {}
        self._added: dict[str, dict[int, str]] = {}

    def make(self, edit: Edit) -> None:
        path, self._count = self.folder / edit.file, self._count + 1
        lines = self._originals.setdefault(edit.file, path.read_text()).splitlines(keepends=True)
        added = self._added.setdefault(edit.file, {})
        added[edit.line] = f"{edit.indent}{_STATEMENTS[path.suffix].format(self._count)}\n"
        path.write_text("".join(added.get(at, "") + line for at, line in enumerate(lines)))

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, *_: object) -> None:
        for file, text in self._originals.items():
            (self.folder / file).write_text(text)


def function_edits(folder: Path, mutants: list[dict[str, Any]]) -> list[Edit]:
    """One for each function with a mutant in a `return` that starts its line, in random order."""
    found = {}
    for mutant in mutants:
        lines, at = (folder / mutant["file"]).read_text().splitlines(), mutant["line"] - 1
        start = re.match(r"(\s+)return\b", lines[at])
        # A branch with no braces has room for only one statement.
        if start and not re.match(r"\s*(if|else|for|while)\b.*(?<![{:;])$", lines[at - 1]):
            found[mutant["file"], mutant["scope"]] = Edit(mutant["file"], at, start[1])
    return random.Random(0).sample([*found.values()], len(found))


def _test_edits(folder: Path, pattern: str) -> list[Edit]:
    found = []
    for path in sorted(folder.glob(pattern)):
        lines = path.read_text().splitlines()
        for at, line in enumerate(lines[1:], 1):
            if line and _TEST_START.match(lines[at - 1]):
                found.append(Edit(str(path.relative_to(folder)), at, line[: -len(line.lstrip())]))
    return random.Random(0).sample(found, len(found))


@contextmanager
def watching(
    program: Path, folder: Path, arguments: Sequence[str] = ()
) -> Iterator[tuple[int, Callable[[], None]]]:
    """Gives the process of `watch` after its first round, and a function that awaits the next."""
    command = [str(program), "watch", "--jobs", sides.WORKERS, "--format", "json", *arguments]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=installs.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:

        def await_round() -> None:
            assert process.stdout
            line = process.stdout.readline()
            if not line or "summary" not in json.loads(line):
                raise sides.RunError(f"a round gave no score: {line!r}")

        try:
            await_round()
            yield process.pid, await_round
        finally:
            process.terminate()


@dataclass(frozen=True)
class Row:
    """A library, with the peer of its row in rows.toml, or else a generated project."""

    project: str
    tests: str
    modules: int = 0
    count: int = 10
    arguments: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"edit-{self.project}"

    @property
    def _peer(self) -> ratios.Row | None:
        return next((it for it in ratios.rows() if it.name == self.project), None)

    def install(self) -> Path:
        if self.modules:
            return installs.tool_set(generate.BRANCHING["pytest"].tool_set)
        if self._peer:
            self._peer.install()
        return installs.project(self.project, {})

    def measure(self, program: Path) -> list[str]:
        if not self.modules:
            return self._measure(program, self.install())
        with tempfile.TemporaryDirectory() as scratch:
            generate.write(
                Path(scratch), generate.BRANCHING["pytest"], self.modules, self.install()
            )
            return self._measure(program, Path(scratch))

    def _measure(self, program: Path, folder: Path) -> list[str]:
        def run() -> sides.Rerun:
            return sides.rerun(program, folder, self.arguments)

        shutil.rmtree(folder / ".mutgrade", ignore_errors=True)
        notes = folder / "NOTES.md"
        notes.write_text("One.\n")
        cold, unchanged = run(), run()
        notes.write_text("Two.\n")
        unread = run()
        functions = function_edits(folder, cold.mutants)[: self.count]

        def share(seconds: list[float]) -> str:
            middle = statistics.median(seconds or [0])
            return f"{middle:.1f} s, {middle / cold.seconds:.0%}" if seconds else ""

        with Editor(folder) as editor:
            by_run = [run() for _ in map(editor.make, functions)]
            tests = _test_edits(folder, self.tests)[: self.count]
            by_test = [run().seconds for _ in map(editor.make, tests)]
            with watching(program, folder, self.arguments) as (_, await_round):
                by_watch = [_time(await_round) for _ in map(editor.make, functions)]
        reused = statistics.median(it.reused / len(it.mutants) for it in by_run)
        return [
            self.name,
            f"{len(cold.mutants):,}",
            f"{cold.seconds:.1f} s",
            *(f"{it.seconds:.2f} s" for it in (unchanged, unread)),
            share(by_watch),
            share([it.seconds for it in by_run]),
            f"{reused:.0%}",
            share(by_test),
            *self._measure_peer(functions[:_PEER_EDITS]),
        ]

    def _measure_peer(self, edits: list[Edit]) -> list[str]:
        if not (peer := self._peer):
            return ["", ""]
        folder = peer.install()[1]
        command = ["node_modules/.bin/stryker", "run", "--incremental"]
        if peer.mutmut:
            command = [".venv/bin/mutmut", "run", "--max-children", sides.WORKERS]
        for stored in ("mutants", "reports"):
            shutil.rmtree(folder / stored, ignore_errors=True)
        cold = sides.timed(command, folder)
        with Editor(folder) as editor:
            middle = statistics.median(
                sides.timed(command, folder) for _ in map(editor.make, edits)
            )
        name = "mutmut" if peer.mutmut else "StrykerJS"
        return [f"{name}, {cold:.1f} s", f"{middle:.1f} s, {middle / cold:.0%}"]


def _time(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def rows() -> list[Row]:
    return [
        Row("cachetools", "tests/*.py"),
        Row("redux", "test/*.spec.js"),
        Row("10000-mutants", "test_*.py", modules=20),
        Row("yaml-cpp", "test/*_test.cpp", count=3, arguments=("--sample", "80")),
    ]
