"""Tells what a test depends on, of all that other tests can leave behind.

One that uses no library neither meets nor leaves state that the watch cannot see, and only then can
other tests be left out. One that names nothing changeable either does the same in any order.
"""

from __future__ import annotations

import dis
import sys
from _lsprof import Profiler
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from types import CodeType
from typing import Any, NamedTuple

from . import bytecode, stateless
from .names import (
    StateNames,
    argument_key,
    function_key,
    is_project_file,
    is_project_module,
    stateful_members,
)

_IMPORT = dis.opmap["IMPORT_NAME"]


class Dependence(IntEnum):
    NONE = 0
    WATCHED_STATE = 1
    LIBRARY = 2


class _Function(NamedTuple):
    code: CodeType
    is_ours: bool
    # What the project's code depends on by the names in it, or the caller of other code.
    dependence: Dependence


class Tracer:
    """Lists the functions that run with the standard profiler, which is written in C."""

    def __init__(self, root: str, names: StateNames) -> None:
        self._root, self._found = root, names
        self._library = frozenset(names.library)
        self._changeable = frozenset(names.changeable or ())
        self._members = {name: frozenset(members) for name, members in names.members.items()}
        self._functions: dict[int, _Function] = {}
        self._profiler = Profiler(subcalls=True, builtins=False)
        self._is_on = False
        self._dependence = Dependence.LIBRARY

    def start(self) -> None:
        self._dependence = Dependence.LIBRARY
        # From Python 3.12, another profiler shows as an error.
        with suppress(ValueError):
            if self._found.is_complete and sys.getprofile() is None:
                self._profiler.enable()
                self._is_on = True

    def stop(self) -> Dependence:
        """What the project's code has named or called since the start."""
        if self._is_on:
            self._is_on = False
            self._profiler.disable()
            self._dependence = max(map(self._of_entry, self._profiler.getstats()))
            self._profiler.clear()
        return self._dependence

    def _of_entry(self, entry: Any) -> Dependence:
        caller = self._function(entry.code)
        if not caller.is_ours:
            return Dependence.NONE
        called = (self._function(call.code).dependence for call in entry.calls or ())
        return max([caller.dependence, *called])

    def _function(self, code: CodeType) -> _Function:
        if id(code) not in self._functions:
            is_ours = is_project_file(code.co_filename, self._root)
            dependence = self._of_names(code) if is_ours else self._of_call(code)
            self._functions[id(code)] = _Function(code, is_ours, dependence)
        return self._functions[id(code)]

    def _of_call(self, code: CodeType) -> Dependence:
        return self._of_package(stateless.package_of_file(code.co_filename), code.co_name)

    def _of_package(self, package: str, member: str) -> Dependence:
        is_seeded = package == "random" and self._found.is_seeded
        if is_seeded or not stateless.is_stateless(package, member):
            return Dependence.LIBRARY
        return Dependence.WATCHED_STATE if package in stateless.SURROUNDINGS else Dependence.NONE

    def _of_names(self, code: CodeType) -> Dependence:
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        # A string may be a name for `getattr`.
        strings = (constant for constant in code.co_consts if type(constant) is str)
        names = {*code.co_names, *map(argument_key, arguments), *strings, function_key(code)}
        members = (self._members[name] for name in names if name in self._members)
        if not all(map(names.isdisjoint, (self._library, *members))):
            return Dependence.LIBRARY
        is_fixed = self._found.changeable is not None and names.isdisjoint(self._changeable)
        own = Dependence.NONE if is_fixed else Dependence.WATCHED_STATE
        return max([own, *self._of_imports(code)]) if _IMPORT in code.co_code[::2] else own

    def _of_imports(self, code: CodeType) -> Iterator[Dependence]:
        names = {name for inner in bytecode.family(code) for name in inner.co_names}
        for one in dis.get_instructions(code):
            module = sys.modules.get(one.argval) if one.opcode == _IMPORT else None
            if module is not None and not is_project_module(module, self._root):
                members = stateful_members(module)
                if members is None or names.intersection(members):
                    yield Dependence.LIBRARY
                yield self._of_package(stateless.package(one.argval), "__name__")
