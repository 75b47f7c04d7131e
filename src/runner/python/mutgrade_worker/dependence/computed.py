"""Finds where code looks a name up that it has computed, and that is therefore not in the code."""

from __future__ import annotations

import dis
from itertools import dropwhile
from types import CodeType

# These stand for such a lookup among a function's names.
ATTRIBUTE = "(a computed attribute)"
ANY_NAME = "(a computed name)"

_NAMESPACES = {"eval", "exec", "globals"}
LOOKUPS = {"getattr", "vars"}
_UNSEEN = {"EXTENDED_ARG", "PUSH_NULL"}


def lookups(code: CodeType, modules: frozenset[str], apart: set[int]) -> set[str]:
    """One of the project's `modules` that is handed on as a value may be looked into anywhere.

    The instructions at the offsets `apart` do not count.
    """
    if all(names.isdisjoint(code.co_names) for names in (_NAMESPACES, LOOKUPS, modules)):
        return set()
    steps = [step for step in dis.get_instructions(code) if step.opname not in _UNSEEN]
    found = set()
    for at, step in enumerate(steps):
        if step.opname not in ("LOAD_GLOBAL", "LOAD_NAME") or step.offset in apart:
            continue
        is_value = steps[at + 1].opname not in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
        if step.argval in _NAMESPACES or (step.argval in modules and is_value):
            found.add(ANY_NAME)
        elif step.argval in LOOKUPS:
            found.update(_of_call(steps[at + 1], steps[at + 2 : at + 12]))
    return found


def _of_call(owner: dis.Instruction, rest: list[dis.Instruction]) -> list[str]:
    """`owner` starts the first argument."""
    after = [*dropwhile(lambda step: step.opname == "LOAD_ATTR", rest)]
    is_constant = len(after) > 1 and after[0].opname == "LOAD_CONST"
    # Only the call or a constant default may follow, or the constant could be part of the name.
    following = [step.opname for step in after[1:3]]
    calls = ("CALL", "PRECALL")
    if is_constant and (
        following[0].startswith(calls)
        or (following[0] == "LOAD_CONST" and following[-1].startswith(calls))
    ):
        return []
    return [ATTRIBUTE if "FAST" in owner.opname or "DEREF" in owner.opname else ANY_NAME]
