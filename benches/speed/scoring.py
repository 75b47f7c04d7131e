"""The rows that time `score` on many candidates, beside one `run` for each."""

from __future__ import annotations

import json
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import generate
import installs
import scale
import sides

HEADINGS = ["Row", "Candidates", "Result"]
_FUNCTIONS = 10
# So many of the candidates are also run alone, and scored again in the opposite order.
_SAMPLE = 20
_PYTEST = generate.BRANCHING["pytest"]
_VITEST = replace(
    generate.DIALECTS["vitest"],
    command="node_modules/.bin/vitest run",
    function="export function m{m}f{f}(a, b) {{\n  if (a > b) return a - b;\n"
    "  return a * b + a;\n}}\n",
    test="test('f{f}', () => {{ expect(lib.m{m}f{f}(5, 3)).toBe(2); }});\n",
)
# A test of the function `f` on `a` and `b`, which expects `c`.
_TESTS = {
    "pytest": "def test_{n}():\n    assert lib.m0f{f}({a}, {b}) == {c}\n",
    "vitest": "test('t{n}', () => {{ expect(lib.m0f{f}({a}, {b})).toBe({c}); }});\n",
    "node": "test('t{n}', () => {{ assert.equal(lib.m0f{f}({a}, {b}), {c}); }});\n",
}
_DIALECTS = {"pytest": _PYTEST, "vitest": _VITEST, "node": generate.BRANCHING["node"]}


def _candidates(runner: str, count: int, functions: int) -> list[dict[str, Any]]:
    """Each has 4 to 12 tests. In one of four, the first test is wrong."""
    dice, dialect, found = random.Random(0), _DIALECTS[runner], []
    for number in range(count):
        text = dialect.test_header.format(m=0)
        for n in range(dice.randint(4, 12)):
            a, b, f = dice.randint(0, 9), dice.randint(0, 9), dice.randint(1, functions)
            c = (a - b if a > b else a * b + a) + (n == 0 and number % 4 == 3)
            text += _TESTS[runner].format(n=n, f=f, a=a, b=b, c=c)
        found.append({"id": number, "files": {dialect.test_file.format(m="odel"): text}})
    return found


@contextmanager
def _project(runner: str, functions: int) -> Iterator[Path]:
    dialect = _DIALECTS[runner]
    with tempfile.TemporaryDirectory() as scratch:
        generate.write(Path(scratch), dialect, 1, installs.tool_set(dialect.tool_set), functions)
        yield Path(scratch)


@contextmanager
def _scoring(program: Path, folder: Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [program, "score", "-", "--no-cache", "--jobs", sides.WORKERS],
        cwd=folder,
        env=installs.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        yield process


def _detected(program: Path, folder: Path, batch: Sequence[dict[str, Any]]) -> dict[int, list[str]]:
    with _scoring(program, folder) as process:
        output = process.communicate("".join(json.dumps(it) + "\n" for it in batch))[0]
    results = [json.loads(line) for line in output.splitlines()]
    if [it["status"] for it in results] != ["scored"] * len(batch):
        raise sides.RunError("a candidate has no score")
    return {it["id"]: it["detected"] for it in results}


def _detected_alone(program: Path, folder: Path, candidate: dict[str, Any]) -> list[str]:
    ((file, text),) = candidate["files"].items()
    (folder / file).write_text(text)
    test = json.loads((folder / "mutgrade.toml").read_text().rpartition("test = ")[2])
    arguments = ["--no-cache", "--skip-failing", "--test", f"{test} {file}"]
    mutants = sides.rerun(program, folder, arguments).mutants
    return [it["id"] for it in mutants if it["status"] in ("killed", "timeout")]


@dataclass(frozen=True)
class Throughput:
    """One generated module of 100 mutants."""

    runner: str
    count: int = 200

    @property
    def name(self) -> str:
        return f"score-{self.runner}"

    def install(self) -> Path:
        return installs.tool_set(_DIALECTS[self.runner].tool_set)

    def measure(self, program: Path) -> list[str]:
        batch = _candidates(self.runner, self.count, _FUNCTIONS)
        with _project(self.runner, _FUNCTIONS) as folder:
            started = time.perf_counter()
            together = _detected(program, folder, batch)
            each = (time.perf_counter() - started) / len(batch)
            backwards = _detected(program, folder, batch[:_SAMPLE][::-1])
            started = time.perf_counter()
            alone = {it["id"]: _detected_alone(program, folder, it) for it in batch[:_SAMPLE]}
            lone = (time.perf_counter() - started) / _SAMPLE
        if differing := [it for it in alone if not alone[it] == together[it] == backwards[it]]:
            raise sides.RunError(f"the results of these candidates differ: {differing}")
        result = f"{each:.2f} s each, and {lone:.2f} s by `run`: {lone / each:.1f}x"
        return [self.name, str(self.count), result]


class Memory:
    """The candidates are for one function under node:test, since that is quickest."""

    name = "score-memory"
    _STEPS = (200, 2000)

    def install(self) -> Path:
        return installs.tool_set(_DIALECTS["node"].tool_set)

    def measure(self, program: Path) -> list[str]:
        batch, sizes = _candidates("node", self._STEPS[-1], 1), []
        with _project("node", 1) as folder, _scoring(program, folder) as process:
            assert process.stdin and process.stdout
            # Two at a time keep both workers busy, and leave no test running at a measurement.
            for done in range(2, len(batch) + 1, 2):
                process.stdin.writelines(json.dumps(it) + "\n" for it in batch[done - 2 : done])
                process.stdin.flush()
                if any(json.loads(process.stdout.readline())["score"] is None for _ in range(2)):
                    raise sides.RunError("a candidate has no score")
                if done in self._STEPS:
                    sizes.append(f"{scale.kilobytes(str(process.pid)) / 1024:.0f} MB after {done}")
        return [self.name, str(len(batch)), ", ".join(sizes)]


def rows() -> list[Throughput | Memory]:
    return [Throughput("pytest"), Throughput("vitest"), Memory()]
