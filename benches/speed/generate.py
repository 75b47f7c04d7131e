"""Writes a project of any size for each runner: small functions, and one test for each."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path

FUNCTIONS_PER_MODULE = 50


@dataclass(frozen=True)
class Dialect:
    """The text of a project for one runner. `{m}` is a module's number and `{f}` a function's."""

    tool_set: str
    command: str
    source_file: str
    function: str
    test_file: str
    test_header: str
    test: str


_PYTHON = "def f{f}(a, b):\n    return a * b + {f}\n\n\n"
_COMMONJS = "exports.f{f} = function (a, b) {{\n  return a * b + {f};\n}};\n"
_REQUIRE = "const lib = require('../src/m{m}.js');\n"
_ASSERT = "const assert = require('node:assert');\n"
_NODE_CHECK = "('f{f}', () => {{ assert.strictEqual(lib.f{f}(3, 5), 15 + {f}); }});\n"
_EXPECT = "test('f{f}', () => {{ expect(lib.f{f}(3, 5)).toBe(15 + {f}); }});\n"

DIALECTS = {
    "pytest": Dialect(
        tool_set="python",
        command="python3 -m pytest -q",
        source_file="src/m{m}.py",
        function=_PYTHON,
        test_file="test_m{m}.py",
        test_header="from src import m{m} as lib\n",
        test="def test_f{f}():\n    assert lib.f{f}(3, 5) == 15 + {f}\n",
    ),
    "unittest": Dialect(
        tool_set="python",
        command="python3 -m unittest -q",
        source_file="src/m{m}.py",
        function=_PYTHON,
        test_file="test_m{m}.py",
        test_header="import unittest\nfrom src import m{m} as lib\nclass T(unittest.TestCase):\n",
        test="    def test_f{f}(self):\n        self.assertEqual(lib.f{f}(3, 5), 15 + {f})\n",
    ),
    "node": Dialect(
        tool_set="node-24",
        command="node --test test/*.test.js",
        source_file="src/m{m}.js",
        function=_COMMONJS,
        test_file="test/m{m}.test.js",
        test_header="const {{ test }} = require('node:test');\n" + _ASSERT + _REQUIRE,
        test="test" + _NODE_CHECK,
    ),
    "mocha": Dialect(
        tool_set="mocha",
        command="node_modules/.bin/mocha",
        source_file="src/m{m}.js",
        function=_COMMONJS,
        test_file="test/m{m}.test.js",
        test_header=_ASSERT + _REQUIRE,
        test="it" + _NODE_CHECK.replace("'f{f}'", "'m{m} f{f}'"),
    ),
    "jest": Dialect(
        tool_set="jest",
        command="node_modules/.bin/jest",
        source_file="src/m{m}.js",
        function=_COMMONJS,
        test_file="test/m{m}.test.js",
        test_header=_REQUIRE,
        test=_EXPECT,
    ),
    "vitest": Dialect(
        tool_set="vitest",
        command="node_modules/.bin/vitest run --no-isolate",
        source_file="src/m{m}.mjs",
        function="export function f{f}(a, b) {{\n  return a * b + {f};\n}}\n",
        test_file="test/m{m}.test.mjs",
        test_header="import {{ expect, test }} from 'vitest';\n"
        "import * as lib from '../src/m{m}.mjs';\n",
        test=_EXPECT,
    ),
}


# These functions have ten mutants, and their tests miss the one at the boundary.
_BRANCHING_PYTHON = (
    "def m{m}f{f}(a, b):\n    if a > b:\n        return a - b\n    return a * b + a\n\n\n"
)
_BRANCHING_COMMONJS = (
    "exports.m{m}f{f} = function (a, b) {{\n  if (a > b) return a - b;\n  return a * b + a;\n}};\n"
)
_CALLS = "[lib.m{m}f{f}(5, 3), lib.m{m}f{f}(3, 5)]"
_NODE_CHECKS = "('m{m} f{f}', () => {{ assert.deepStrictEqual(" + _CALLS + ", [2, 18]); }});\n"
BRANCHING = {
    runner: replace(DIALECTS[runner], function=function, test=test)
    for runner, function, test in [
        ("node", _BRANCHING_COMMONJS, "test" + _NODE_CHECKS),
        ("mocha", _BRANCHING_COMMONJS, "it" + _NODE_CHECKS),
        ("pytest", _BRANCHING_PYTHON, "def test_f{f}():\n    assert " + _CALLS + " == [2, 18]\n"),
        (
            "unittest",
            _BRANCHING_PYTHON,
            "    def test_f{f}(self):\n        self.assertEqual(" + _CALLS + ", [2, 18])\n",
        ),
    ]
}


def write(
    folder: Path, dialect: Dialect, modules: int, tools: Path, size: int = FUNCTIONS_PER_MODULE
) -> None:
    functions = range(1, size + 1)
    for name in ("src", "test"):
        (folder / name).mkdir()
    for m in range(modules):
        source = "".join(dialect.function.format(m=m, f=f) for f in functions)
        tests = "".join(dialect.test.format(m=m, f=f) for f in functions)
        (folder / dialect.source_file.format(m=m)).write_text(source)
        (folder / dialect.test_file.format(m=m)).write_text(dialect.test_header.format(m=m) + tests)
    command = dialect.command.replace("python3", str(tools / "bin/python3"))
    (folder / "mutgrade.toml").write_text(f'mutate = ["src/*"]\ntest = {json.dumps(command)}\n')
    if (tools / "node_modules").exists():
        (folder / "node_modules").symlink_to(tools / "node_modules")
    (folder / "package.json").write_text('{ "private": true }\n')
