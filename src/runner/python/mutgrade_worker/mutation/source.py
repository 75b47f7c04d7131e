"""A mutated file: where its mutants lie, and how to compile them."""

from __future__ import annotations
import __future__

import ast
import io
import marshal
import tokenize
import warnings
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate
from types import CodeType
from typing import NamedTuple

from ..messages import Default, Function, Patch
from . import bytecode, defaults, probes, trace

Position = tuple[int, int]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Unit(NamedTuple):
    """An outermost function, which can be compiled without the rest of its file."""

    name: str
    line: int
    start: int
    end: int
    # Blank lines and the enclosing blocks, which give it its line numbers and its class.
    preamble: str


class Site(NamedTuple):
    """Where a mutant lies."""

    # The statement that must start for the mutant to run, or `None` if it is in no statement.
    statement: Position | None
    unit: Unit | None
    # If it lies in a constant default of the unit: that as it is, and its bytes.
    default: tuple[Default, range] | None = None


class Compiled(NamedTuple):
    """A mutant after compilation."""

    patch: Patch
    same_as_original: bool
    # It has an effect even where its statement never runs: a function that no longer yields, say.
    acts_from_afar: bool


class Source:
    """A file with mutants in it."""

    def __init__(
        self, path: str, data: bytes, spans: set[tuple[int, int]], functions: trace.Numbers
    ) -> None:
        self.path = path
        self._data, self._functions = data, functions
        self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self._line_starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        self._originals: dict[Unit | None, tuple[CodeType, int]] = {}
        tree = self._parse(self._data)
        self._flags = self._compile(tree, 0)[0].co_flags & __future__.annotations.compiler_flag
        self.sites = {span: self._locate(tree, *span) for span in spans}

    def probed(self, numbers: dict[Position, int], prologue: str) -> bytes:
        """The file's code, with a probe before each of these statements."""
        tree = self._parse(self._data)
        probes.insert(tree, numbers)
        trace.insert(tree, self._functions)
        probes.put_first(tree, ast.parse(prologue).body[0])
        return marshal.dumps(self._compile(tree, 0)[0])

    def compile(self, patch: Patch, *, whole: bool) -> Compiled:
        """Compiles as little as will do, or the `whole` file. Raises `SyntaxError`."""
        site = self.sites[patch.start, patch.end]
        unit = None if whole else site.unit
        original, usual_warnings = self._original(unit)
        try:
            code, warned = self._compile_part(unit, patch)
        except (SyntaxError, ValueError) as error:
            if unit:
                return self.compile(patch, whole=True)._replace(acts_from_afar=True)
            raise SyntaxError(str(error)) from error
        if warned > usual_warnings:
            # Only the project's own filters can say whether the warning is an error.
            return Compiled(patch, same_as_original=False, acts_from_afar=True)
        same = bytecode.same(original, code)
        from_afar = bytecode.scopes_differ(original, code)
        if not unit:
            return Compiled(patch._replace(module=marshal.dumps(code)), same, from_afar)
        if site.default:
            default = self._default(*site.default, patch)
            return Compiled(patch._replace(function=default), same, acts_from_afar=not default)
        found = bytecode.find(code, unit.name, unit.line)
        if not found or not bytecode.same(original, code, apart_from=found[0]):
            return Compiled(patch, same, acts_from_afar=True)
        function = Function(unit.name, unit.line, marshal.dumps(found[0]))
        return Compiled(patch._replace(function=function), same, from_afar)

    def _default(self, default: Default, old: range, patch: Patch) -> Default | None:
        data = patch.applied(self._data, old.start, old.stop)
        # In a list, text that has become two parameters is no longer one value.
        with suppress(SyntaxError, ValueError):
            (code,) = ast.parse(f"[{data.decode(self._encoding)}\n]", mode="eval").body.elts  # type: ignore[attr-defined]
            if value := defaults.constant(code):
                return default._replace(mutated=value[0])
        return None

    def _traced(self, patch: Patch) -> tuple[CodeType, int]:
        """The whole mutated file, which marks the functions that run."""
        data = patch.applied(self._data)
        first, last = (self._position(it)[0] for it in (patch.start, patch.end))
        growth = len(data.splitlines()) - len(self._line_starts) + 1
        numbers = self._functions
        if patch.start < patch.end or patch.replacement:
            numbers = numbers.after_edit(range(first, last + 1), growth)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tree = ast.parse(data, self.path)
        trace.insert(tree, numbers)
        code, warned = self._compile(tree, 0)
        return code, warned + len(caught)

    def _original(self, unit: Unit | None) -> tuple[CodeType, int]:
        if unit not in self._originals:
            start = unit.start if unit else 0
            self._originals[unit] = self._compile_part(unit, Patch(self.path, start, start, b""))
        return self._originals[unit]

    def _compile_part(self, unit: Unit | None, patch: Patch) -> tuple[CodeType, int]:
        if not unit:
            return self._traced(patch)
        data = patch.applied(self._data, unit.start, unit.end)
        return self._compile(unit.preamble + data.decode(self._encoding), self._flags)

    def _compile(self, text: str | ast.Module, flags: int) -> tuple[CodeType, int]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return compile(text, self.path, "exec", flags, dont_inherit=True), len(caught)

    def _parse(self, data: bytes) -> ast.Module:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(data, self.path)

    def _position(self, offset: int) -> Position:
        """An offset in the file as the parser counts: a line, and bytes of UTF-8."""
        line = min(bisect_right(self._line_starts, offset), len(self._line_starts) - 1)
        before = self._data[self._line_starts[line - 1] : offset]
        return line, len(before.decode(self._encoding, "replace").encode())

    def _locate(self, tree: ast.Module, start: int, end: int) -> Site:
        first, last = self._position(start), self._position(end)
        chain: list[ast.stmt] = []
        while inner := _statement_at(chain[-1] if chain else tree, first, last):
            chain.append(inner)
            if last > _end(inner):
                break
        if not chain:
            return Site(None, None)
        # The last in the chain holds the mutant in its own header, not in a block.
        depth = next((i for i, node in enumerate(chain[:-1]) if isinstance(node, _FUNCTIONS)), None)
        unit = None if depth is None else self._unit(chain[: depth + 1])
        if unit is None and (site := self._in_default(chain, first, last)):
            return site
        return Site((chain[-1].lineno, chain[-1].col_offset), unit)

    def _in_default(self, chain: list[ast.stmt], first: Position, last: Position) -> Site | None:
        """It counts as reached by the function's first statement."""
        function = chain[-1]
        if not isinstance(function, _FUNCTIONS):
            return None
        body = [it for it in function.body if probes.can_precede(function, it)]
        for key, value in defaults.of(function).items():
            start, end = (value.lineno, value.col_offset), _end(value)
            if body and start <= first and last <= end and (old := defaults.constant(value)):
                unit = self._unit(chain)
                default = Default(unit.name, unit.line, key, old[0], old[0])
                place = range(self._offset(start), self._offset(end))
                return Site((body[0].lineno, body[0].col_offset), unit, (default, place))
        return None

    def _offset(self, position: Position) -> int:
        start, end = self._line_starts[position[0] - 1 : position[0] + 1]
        line = self._data[start:end].decode(self._encoding, "replace").encode()
        return start + len(line[: position[1]].decode().encode(self._encoding, "replace"))

    def _unit(self, chain: list[ast.stmt]) -> Unit:
        *outer, function = chain
        assert isinstance(function, _FUNCTIONS)
        line = _start(function)[0]
        headers = [
            self._data[self._line_starts[node.lineno - 1] :][: node.col_offset].decode("latin-1")
            + (f"class {node.name}:\n" if isinstance(node, ast.ClassDef) else "if _:\n")
            for node, inner in zip(outer, chain[1:], strict=True)
            if inner.col_offset > node.col_offset  # An `elif` adds no level.
        ]
        preamble = "\n" * (line - 1 - len(headers)) + "".join(headers)
        start, end = self._line_starts[line - 1], self._line_starts[_end(function)[0]]
        return Unit(function.name, line, start, end, preamble)


def _start(statement: ast.stmt) -> Position:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return (decorators[0].lineno if decorators else statement.lineno), statement.col_offset


def _end(statement: ast.stmt | ast.expr) -> Position:
    return statement.end_lineno or 0, statement.end_col_offset or 0


def _statement_at(parent: ast.AST, first: Position, last: Position) -> ast.stmt | None:
    """The statement of `parent` in which the span starts, if the span stays in that block."""
    for block in probes.blocks(parent):
        index = bisect_right(block, first, key=_start) - 1
        if index >= 0 and first < _end(block[index]) and last <= _end(block[-1]):
            return block[index] if probes.can_precede(parent, block[index]) else None
    return None
