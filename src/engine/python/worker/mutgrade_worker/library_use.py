"""Tells whether a test used a library that may keep state, where the watch cannot see it.

A test that uses none neither meets such state nor leaves any. Only then can other tests be left
out of a verdict.
"""

from __future__ import annotations

import dis
import sys
from _lsprof import Profiler
from types import CodeType
from typing import Any, NamedTuple

from . import bytecode, stateless
from .library_names import (
    LibraryNames,
    function_key,
    is_project_file,
    is_project_module,
    stateful_members,
)

_IMPORT = dis.opmap["IMPORT_NAME"]


class _Function(NamedTuple):
    code: CodeType
    is_ours: bool
    # The project's code names such a library, or other code is part of one.
    is_stateful: bool


class LibraryUse:
    """Lists the functions that run with the standard profiler, which is written in C."""

    def __init__(self, root: str, names: LibraryNames) -> None:
        self._root, self._found = root, names
        self._names = frozenset(names.names)
        self._members = {name: frozenset(members) for name, members in names.members.items()}
        self._functions: dict[int, _Function] = {}
        self._profiler = Profiler(subcalls=True, builtins=False)
        self._is_on = False
        self._is_used = False

    def start(self) -> None:
        self._is_used = not self._found.is_complete or sys.getprofile() is not None
        try:
            if not self._is_used:
                self._profiler.enable()
                self._is_on = True
        except ValueError:  # From Python 3.12, another profiler shows in this way.
            self._is_used = True

    def stop(self) -> bool:
        """Whether the project's code has named or called such a library since the start."""
        if self._is_on:
            self._is_on = False
            self._profiler.disable()
            self._is_used = any(map(self._uses_library, self._profiler.getstats()))
            self._profiler.clear()
        return self._is_used

    def _uses_library(self, entry: Any) -> bool:
        caller = self._function(entry.code)
        return caller.is_ours and (
            caller.is_stateful
            or any(self._function(call.code).is_stateful for call in entry.calls or ())
        )

    def _function(self, code: CodeType) -> _Function:
        if id(code) not in self._functions:
            is_ours = is_project_file(code.co_filename, self._root)
            is_stateful = self._names_library(code) if is_ours else self._is_library(code)
            self._functions[id(code)] = _Function(code, is_ours, is_stateful)
        return self._functions[id(code)]

    def _is_library(self, code: CodeType) -> bool:
        package = stateless.package_of_file(code.co_filename)
        return self._is_seeded(package) or not stateless.is_stateless(package, code.co_name)

    def _is_seeded(self, package: str) -> bool:
        return package == "random" and self._found.is_seeded

    def _names_library(self, code: CodeType) -> bool:
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        # A string may be a name for `getattr`.
        strings = (constant for constant in code.co_consts if type(constant) is str)
        names = {*code.co_names, *code.co_freevars, *arguments, *strings, function_key(code)}
        return (
            not names.isdisjoint(self._names)
            or any(names & self._members[name] for name in names if name in self._members)
            or (_IMPORT in code.co_code[::2] and self._imports_library(code))
        )

    def _imports_library(self, code: CodeType) -> bool:
        names = {name for inner in bytecode.family(code) for name in inner.co_names}
        for one in dis.get_instructions(code):
            module = sys.modules.get(one.argval) if one.opcode == _IMPORT else None
            if module is not None and not is_project_module(module, self._root):
                members = stateful_members(module)
                if members is None or names.intersection(members) or self._is_seeded(one.argval):
                    return True
        return False
