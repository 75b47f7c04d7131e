"""Probes: statements that note that the statement after them was reached.

No expression is wrapped, so nothing changes its meaning. A lambda or a generator expression counts
as reached where it is made. If it outlives that test, the test has left state behind.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator

# A name that ends in two underscores is not mangled inside a class.
NAME = "__mutgrade_reached__"
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_reached: dict[int, int] = {}


def blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside a statement or a module."""
    for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(holder, field, None):
                yield block


def can_precede(parent: ast.AST, statement: ast.stmt) -> bool:
    """Docstrings and `__future__` imports must stay first."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module != "__future__"
    return not (
        isinstance(parent, _DOCUMENTED)
        and parent.body[0] is statement
        and ast.get_docstring(parent, clean=False) is not None
    )


def insert(node: ast.AST, numbers: dict[tuple[int, int], int]) -> None:
    """Puts a probe before each statement that starts at one of these positions."""
    for block in blocks(node):
        statements, block[:] = block[:], []
        for statement in statements:
            number = numbers.get((statement.lineno, statement.col_offset))
            if number is not None:
                block.append(_at(statement.lineno, marker(NAME, number)))
            insert(statement, numbers)
            block.append(statement)


def marker(name: str, number: int) -> ast.stmt:
    """The statement `name[number] = 1`."""
    slot = ast.Subscript(ast.Name(name, ast.Load()), ast.Constant(number), ast.Store())
    return ast.Assign([slot], ast.Constant(1), lineno=1)


def put_first(parent: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef, new: ast.stmt) -> None:
    """Puts a statement as early in the body as one can stand."""
    body = parent.body
    at = next((at for at, one in enumerate(body) if can_precede(parent, one)), len(body))
    body.insert(at, _at(body[min(at, len(body) - 1)].lineno if body else 1, new))


def _at(line: int, statement: ast.stmt) -> ast.stmt:
    statement.lineno = statement.end_lineno = line
    return ast.fix_missing_locations(statement)


def install() -> None:
    setattr(builtins, NAME, _reached)


def mark(numbers: Iterable[int]) -> None:
    """Counts these probes as reached."""
    _reached.update(dict.fromkeys(numbers, 1))


def drain() -> list[int]:
    """The probes reached since the last call. Other threads may be adding to them."""
    return [_reached.popitem()[0] for _ in range(len(_reached))]
