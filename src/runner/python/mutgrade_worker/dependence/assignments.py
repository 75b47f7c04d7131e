"""Finds the names that the project's functions can bind anew, outside their own frames."""

from __future__ import annotations

import dis
from itertools import pairwise
from types import CodeType

from ..mutation import bytecode

_OF_ATTRIBUTES = {"STORE_ATTR", "DELETE_ATTR"}
_OF_GLOBALS = {"STORE_GLOBAL", "DELETE_GLOBAL"}
_OF_CELLS = {"STORE_DEREF", "DELETE_DEREF"}
_OPCODES = frozenset(dis.opmap[name] for name in _OF_ATTRIBUTES | _OF_GLOBALS | _OF_CELLS)
# With these, code can bind a name that it does not spell out.
_REFLECTIVE = {"delattr", "globals", "setattr"}


def count(code: CodeType) -> int:
    return sum(map(code.co_code[::2].count, _OPCODES)) + len(_REFLECTIVE & {*code.co_names})


class Assignments:
    """What the functions that it has been given assign to."""

    def __init__(self) -> None:
        # Names of closures.
        self.cells: set[str] = set()
        # Globals, and attributes of what may well be a module or a class.
        self.shared: set[str] = set()
        # Attributes of other objects, apart from `self`.
        self.attributes: set[str] = set()
        self.is_reflective = False

    def add(self, function: CodeType) -> None:
        for code in filter(count, bytecode.family(function)):
            self._add_code(code)

    def _add_code(self, code: CodeType) -> None:
        steps = (one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG")
        copied = None
        for before, step in pairwise(steps):
            name = step.argval
            if step.opname in _OF_ATTRIBUTES:
                # For `+=`, the owner was copied and comes back by a swap.
                is_augmented = before.opname in ("SWAP", "ROT_TWO")
                self._add_attribute(code, name, copied if copied and is_augmented else before)
            elif step.opname in _OF_GLOBALS:
                self.shared.add(name)
            elif step.opname in _OF_CELLS and name in code.co_freevars:
                self.cells.add(name)
            elif step.opname in ("COPY", "DUP_TOP"):
                copied = before
            elif step.opname == "LOAD_GLOBAL" and name in _REFLECTIVE:
                self.is_reflective = True

    def _add_attribute(self, code: CodeType, name: str, loading: dis.Instruction) -> None:
        # From Python 3.13 one instruction can load two names.
        is_pair = "FAST" in loading.opname and type(loading.argval) is tuple
        owner = loading.argval[-1] if is_pair else loading.argval
        may_be_type = loading.opname.startswith("CALL") and "type" in code.co_names
        if may_be_type or owner in ("cls", "__class__") or loading.opname == "LOAD_GLOBAL":
            self.shared.add(name)
        elif owner != "self":
            self.attributes.add(name)
