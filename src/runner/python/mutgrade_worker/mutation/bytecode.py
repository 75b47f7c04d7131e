"""Questions about compiled code."""

from __future__ import annotations

import _imp
import dis
from collections.abc import Iterator
from operator import attrgetter
from types import CodeType

_behaviour = attrgetter(
    "co_code",
    "co_name",
    "co_names",
    "co_varnames",
    "co_freevars",
    "co_cellvars",
    "co_flags",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
    *(["co_exceptiontable"] if hasattr(CodeType, "co_exceptiontable") else []),
)
# Generator, coroutine and asynchronous generator.
_KINDS = 0x20 | 0x80 | 0x200


def set_filename(code: CodeType, filename: str) -> None:
    """Changes `code` and the code inside it in place, as an import does for a moved file."""
    _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]


def children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def family(code: CodeType) -> Iterator[CodeType]:
    """`code` and all the code inside it."""
    yield code
    for child in children(code):
        yield from family(child)


def find(code: CodeType, name: str, line: int) -> list[CodeType]:
    return [one for one in family(code) if one.co_firstlineno == line and one.co_name == name]


def lines(code: CodeType) -> range:
    """From its first decorator to its last statement."""
    all_lines = (line for one in family(code) for _, _, line in one.co_lines())
    return range(code.co_firstlineno, max(filter(None, all_lines), default=0) + 1)


def has_loop(code: CodeType) -> bool:
    jumps = {*dis.hasjrel, *dis.hasjabs}
    steps = dis.get_instructions(code)
    return any(step.opcode in jumps and step.argval <= step.offset for step in steps)


def same(old: object, new: object, apart_from: CodeType | None = None) -> bool:
    """Whether two constants, or two pieces of code, are alike but for their line tables."""
    if new is apart_from is not None:
        return True
    if isinstance(old, CodeType) and isinstance(new, CodeType):
        return _behaviour(old) == _behaviour(new) and same(old.co_consts, new.co_consts, apart_from)
    if isinstance(old, tuple) and isinstance(new, tuple):
        pairs = zip(old, new, strict=False)
        return len(old) == len(new) and all(same(a, b, apart_from) for a, b in pairs)
    # Equality alone would take 1 for True and 0.0 for -0.0.
    return old is new or (type(old) is type(new) and old == new and repr(old) == repr(new))


def scopes_differ(old: CodeType, new: CodeType) -> bool:
    """Whether a function has changed its kind, or which scope one of its names belongs to."""
    before = {(code.co_name, code.co_firstlineno): code for code in family(old)}
    for code in family(new):
        was = before.get((code.co_name, code.co_firstlineno))
        if was is None or code.co_name.startswith("<"):
            continue
        became_local = _locals(code) - _locals(was)
        if (was.co_flags ^ code.co_flags) & _KINDS or became_local:
            return True
    return False


def _locals(code: CodeType) -> set[str]:
    return {*code.co_varnames, *code.co_cellvars}
