"""Tells mutgrade which functions ran, in the file that `engine/warm/tracer.rs` describes.

Each function starts with a statement that marks it. One that is swapped in has none, and is marked
as it is put in place.
"""

from __future__ import annotations

import ast
import builtins
import mmap
import os
from bisect import bisect_right
from itertools import accumulate
from types import CodeType
from typing import NamedTuple

from . import bytecode, probes

NAME = "__mutgrade_ran__"
_ANY = 0


class Numbers(NamedTuple):
    """Those of one file's functions."""

    top: int
    # By the line of `def`.
    by_line: dict[int, int]

    @staticmethod
    def of(data: bytes, top: int, by_offset: list[tuple[int, int]]) -> Numbers:
        starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        return Numbers(top, {bisect_right(starts, offset): number for offset, number in by_offset})

    def after_edit(self, lines: range, growth: int) -> Numbers:
        """A function that started on one of the edited `lines` is then on none."""

        def moved(line: int) -> int:
            return -line if line in lines else line + growth * (line > lines.start)

        return Numbers(self.top, {moved(line): number for line, number in self.by_line.items()})


def insert(module: ast.Module, numbers: Numbers) -> None:
    """A function that is not where mutgrade saw it counts as run once the file is loaded."""
    left = numbers.by_line.copy()
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        pending += (statement for block in probes.blocks(node) for statement in block)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.lineno in left:
            probes.put_first(node, probes.marker(NAME, left.pop(node.lineno)))
    for number in (numbers.top, *left.values()):
        probes.put_first(module, probes.marker(NAME, number))


class Trace:
    """The marks of the present job. Every fork shares them, and they outlast one that is killed."""

    def __init__(self, scratch: str, numbers: dict[str, Numbers]) -> None:
        self.numbers = numbers
        descriptor = os.open(os.path.join(scratch, "trace"), os.O_RDWR)
        self._marks = mmap.mmap(descriptor, 0)
        os.close(descriptor)
        self._inherited = bytes(len(self._marks))
        self.restart()
        setattr(builtins, NAME, self._marks)

    def hand_down(self) -> None:
        """Makes what has run so far count for each job of this process's forks."""
        self._inherited = self._marks[:]

    def restart(self) -> None:
        self._marks[:] = self._inherited

    def take(self) -> set[int]:
        """The functions that have run, and a new start."""
        marks, found, at = self._marks[:], set(), _ANY
        while (at := marks.find(1, at + 1)) > 0:
            found.add(at)
        self.restart()
        return found

    def add_all(self) -> None:
        """For another process, which may run anything."""
        self._marks[_ANY] = 1

    def add_file(self, path: str) -> None:
        if numbers := self.numbers.get(path):
            for number in (numbers.top, *numbers.by_line.values()):
                self._marks[number] = 1

    def add_code(self, path: str, code: CodeType) -> None:
        """Marks a function and those inside it."""
        if numbers := self.numbers.get(path):
            for line in bytecode.lines(code):
                if number := numbers.by_line.get(line):
                    self._marks[number] = 1
