"""The rows that compare the general engine with `plain`, on generated suites of many files."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import generate
import installs
import sides

HEADINGS = ["Row", "Test files", "A test waits", "Mutants", "`general`", "`plain`", "Ratio"]
_PLAIN_SAMPLE = 22
# `{m}` is a module's number and `{f}` a function's, and WAIT is the code that waits.
_TESTS = {
    "ava": "require('ava')('m{m}', async (t) => {{ WAIT t.deepEqual(CALLS, [2, 18]); }});\n",
    "tape": "require('tape')('m{m}', async (t) => {{ WAIT t.deepEqual(CALLS, [2, 18]); }});\n",
    "jasmine": "it('m{m}', async () => {{ WAIT expect(CALLS).toEqual([2, 18]); }});\n",
}


@dataclass(frozen=True)
class Row:
    """Each test file tests one function of ten mutants, of which one survives."""

    runner: str
    files: int
    wait_ms: int

    @property
    def name(self) -> str:
        return f"general-{self.runner}-{self.files}" + ("" if self.wait_ms else "-instant")

    def install(self) -> Path:
        return installs.tool_set("general")

    def measure(self, program: Path) -> list[str]:
        wait = f"await new Promise((done) => setTimeout(done, {self.wait_ms}));"
        test = _TESTS[self.runner].replace("WAIT", wait if self.wait_ms else "")
        dialect = replace(
            generate.BRANCHING["mocha"],
            command=f"node_modules/.bin/{self.runner} test/*.js",
            test_header="const lib = require('../src/m{m}.js');\n",
            test=test.replace("CALLS", "[lib.m{m}f{f}(5, 3), lib.m{m}f{f}(3, 5)]"),
        )
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            generate.write(folder, dialect, self.files, self.install(), size=1)
            fast = sides.mutgrade(program, folder, [])
            if fast.by_plain:
                raise sides.RunError(f"{fast.by_plain} of the mutants went to `plain`")
            plain = sides.plain(program, folder, [], _PLAIN_SAMPLE, fast.tested)
        sizes = [str(self.files), f"{self.wait_ms} ms", str(fast.tested)]
        times = [f"{side.seconds:.1f} s" for side in (fast, plain)]
        return [self.name, *sizes, *times, f"{plain.seconds / fast.seconds:.1f}x"]


def rows() -> list[Row]:
    waiting = [Row("tape", 20, 100), Row("tape", 60, 100), Row("jasmine", 20, 100)]
    return [Row("ava", 20, 0), Row("ava", 60, 0), *waiting, Row("tape", 20, 0)]
