"""The rows that make a long series of edits, and look for stale verdicts and for growing memory."""

from __future__ import annotations

import random
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import edits
import generate
import installs
import scale
import sides

HEADINGS = ["Row", "Steps", "Result"]


@dataclass(frozen=True)
class Replay:
    """A library that goes through `releases`, or else through `steps` random edits."""

    project: str
    steps: int = 0
    # Calls of a function of lib.sh, and the paths that each of those releases replaces.
    releases: tuple[str, ...] = ()
    paths: str = ""
    # A shell line that installs what only the earlier releases need.
    needs: str = "true"

    @property
    def name(self) -> str:
        return f"series-{self.project}{'-releases' if self.releases else ''}"

    def install(self) -> Path:
        # The sources may move between releases.
        line = f"sed -i /^mutate/d mutgrade.toml && {self.needs} # {self.name}"
        return installs.project(self.project, {}, line)

    def measure(self, program: Path) -> list[str]:
        folder = self.install()
        cache, aside = folder / ".mutgrade/cache.sqlite", folder / ".mutgrade/aside"
        shutil.rmtree(cache.parent, ignore_errors=True)
        steps = reused = verdicts = 0
        first = sides.rerun(program, folder)
        for _ in self._replay(folder) if self.releases else self._edit(folder, first.mutants):
            cached = sides.rerun(program, folder)
            cache.rename(aside)
            cold = sides.rerun(program, folder, ["--no-cache"])
            aside.rename(cache)
            if cached.statuses != cold.statuses:
                raise sides.RunError(f"a verdict is stale after step {steps + 1}")
            steps, reused, verdicts = (
                steps + 1,
                reused + cached.reused,
                verdicts + len(cold.mutants),
            )
        return [self.name, str(steps), f"{reused:,} of {verdicts:,} verdicts reused, none stale"]

    def _replay(self, folder: Path) -> Iterator[None]:
        library = shlex.quote(str(installs.HERE / "projects/lib.sh"))
        for fetch in self.releases:
            with tempfile.TemporaryDirectory() as scratch:
                copy = 'rm -rf "$2/$path"; [ ! -e "$path" ] || cp -r "$path" "$2"'
                line = f". {library}; {fetch}; for path in {self.paths}; do {copy}; done"
                command = ["bash", "-c", line, "fetch", f"{scratch}/release", str(folder)]
                subprocess.run(command, env=installs.environment(), check=True)
            yield

    def _edit(self, folder: Path, mutants: list[dict[str, Any]]) -> Iterator[None]:
        """A missed mutant changes what the code does, and keeps the tests green."""
        dice, harmless = random.Random(0), edits.function_edits(folder, mutants)
        missed = [it for it in mutants if it["status"] in ("survived", "no-coverage")]
        for step in range(self.steps):
            if step % 2:
                with edits.Editor(folder) as editor:
                    editor.make(dice.choice(harmless))
                    yield
                continue
            mutant = dice.choice(missed)
            path, new = folder / mutant["file"], mutant["replacement"].encode()
            text = path.read_bytes()
            try:
                path.write_bytes(text[: mutant["start_byte"]] + new + text[mutant["end_byte"] :])
                yield
            finally:
                path.write_bytes(text)


class Memory:
    """`watch` on a small generated project."""

    name = "series-memory"
    _STEPS = (10, 500)

    def install(self) -> Path:
        return installs.tool_set(generate.BRANCHING["node"].tool_set)

    def measure(self, program: Path) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            folder, sizes = Path(scratch), []
            generate.write(folder, generate.BRANCHING["node"], 2, self.install(), 3)
            functions = edits.function_edits(folder, sides.rerun(program, folder).mutants)
            editor = edits.Editor(folder)
            with edits.watching(program, folder) as (process, await_round):
                for step in range(1, self._STEPS[-1] + 1):
                    editor.make(functions[step % len(functions)])
                    await_round()
                    if step in self._STEPS:
                        sizes.append(f"{scale.kilobytes(str(process)) / 1024:.0f} MB after {step}")
        return [self.name, str(self._STEPS[-1]), ", ".join(sizes)]


Row = Replay | Memory


def rows() -> list[Row]:
    schemas = (
        f"from_npm @fastify/merge-json-schemas@{it} ''" for it in ("0.1.1", "0.2.0", "0.2.1")
    )
    words = (f"from_sdist inflection=={it} ''" for it in ("0.4.0", "0.5.0", "0.5.1"))
    return [
        Replay("merge-json-schemas", steps=30),
        Replay("inflection", steps=8),
        Replay(
            "merge-json-schemas",
            releases=(*schemas,),
            paths="index.js lib test",
            needs="npm install --silent --no-audit --no-fund --save-exact fast-deep-equal@3.1.3",
        ),
        Replay(
            "inflection", releases=(*words,), paths="inflection inflection.py test_inflection.py"
        ),
        Memory(),
    ]
