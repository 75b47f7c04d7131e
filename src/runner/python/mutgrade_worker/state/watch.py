"""Watches the state that one test can leave for another.

The state is all that the project's modules, tests included, can reach, and some of the
interpreter's own. It is divided into pieces, each named for the global that leads to it. A check
compares references by identity, so it calls none of the project's code.
"""

from __future__ import annotations

import builtins
import os
import random
import sys
from collections.abc import Callable, Iterable
from functools import partial
from gc import get_referents
from types import FunctionType, ModuleType
from typing import Any

from ..dependence import stateless
from ..dependence.stateless import package
from . import holders, interpreter
from .groups import Attributes, Entry, Group, Namespaces
from .holders import IGNORED_KEYS, SCALARS

EVERYTHING = "everything"
MEMO = "memo"
MODULES = "modules"
# Marks a piece that hangs on a test function or class, as parameters do, and concerns no other.
OWN = "own "

# Past this many references a check costs more than the tests that it could spare.
_LIMIT = 200_000
# The flag of a class that is not built into the interpreter, and so can be changed.
_HEAP_TYPE = 1 << 9


class Watch:
    """A record of the state, to compare with later and to go back to."""

    def __init__(self, root: str, *, is_seeded: bool) -> None:
        self._root = root + os.sep
        self._kinds: dict[type, holders.Kind] = {}
        self._seen: dict[int, object] = {id(sys.modules): sys.modules}
        self._modules: set[str] = set()
        self._module_count = 0
        self._groups: list[Group] = []
        self._readings: list[tuple[str, Callable[[], object], object]] = []
        self._fixtures: dict[str, tuple[list[Group], list[int]]] = {}
        self._pending: dict[type[Group], list[Entry]] = {}
        self._size = 0
        # An iterator written in C, whose position cannot be read.
        self.has_hidden_iterator = False
        # Unless it was seeded, one state of the global generator is as good as another.
        generator = random.random.__self__  # type: ignore[attr-defined]
        self._seen[id(generator)] = generator
        if is_seeded:
            self._add_reading("random", generator.getstate)
        self._add_reading(
            "interpreter", partial(holders.read, lambda _: interpreter.settings(), None)
        )
        self._add(os.environ._data, "environment").restore = None  # type: ignore[attr-defined]
        self._add(sys.path, "path")
        self._add_library(builtins)
        self._add_modules()
        self._groups += self._group_pending()

    def changes(self) -> set[str]:
        """The pieces that differ from the record."""
        if self._size > _LIMIT:
            return {EVERYTHING}
        changed = (change for group in self._groups for change in group.changes())
        return {piece for _, pieces in changed for piece in pieces} | self._lasting_changes()

    def absorb(self) -> set[str]:
        """Like `changes`, and makes the present state the record."""
        if self._size > _LIMIT:
            return {EVERYTHING}
        found = self._lasting_changes()
        self._readings = [(piece, read, read()) for piece, read, _ in self._readings]
        for group in self._groups:
            if changed := group.changes():
                for entry, pieces in changed:
                    found.update(pieces)
                    entry.record()
                    entry.restore = None
                    self._walk_entry(entry)
                group.record()
        self._add_modules()
        self._groups += self._group_pending()
        return found

    def restore(self) -> bool:
        """Goes back to the record, and says whether that was possible."""
        if self._size > _LIMIT:
            return False
        for group in self._groups:
            if changed := group.changes():
                for entry, _ in changed:
                    if entry.restore is None:
                        return False
                    entry.restore()
                if group.changes():
                    return False
        return not self._lasting_changes()

    def hold(self, piece: str, fixture: object) -> None:
        """Watches the value of a shared fixture until it is released."""
        known = len(self._seen)
        self._walk([fixture], piece)
        groups = self._group_pending()
        added = zip(range(len(self._seen) - known), reversed(self._seen), strict=False)
        self._fixtures[piece] = groups, [key for _, key in added]
        self._groups += groups

    def release(self, piece: str) -> None:
        groups, keys = self._fixtures.pop(piece, ([], []))
        for group in groups:
            self._groups.remove(group)
            self._size -= sum(map(group.cost, group.entries))
        for key in keys:
            del self._seen[key]
        self._readings = [reading for reading in self._readings if reading[0] != piece]

    def _lasting_changes(self) -> set[str]:
        found = {piece for piece, read, value in self._readings if read() != value}
        if self._new_modules():
            found.add(MODULES)
        return found

    def _new_modules(self) -> dict[str, ModuleType]:
        if len(sys.modules) == self._module_count:
            return {}
        new = {name: sys.modules[name] for name in sys.modules.keys() - self._modules}
        ours = {name: module for name, module in new.items() if self._is_ours(module)}
        self._modules |= new.keys() - ours.keys()
        if not ours:
            self._module_count = len(sys.modules)
        return ours

    def _is_ours(self, module: object) -> bool:
        if not issubclass(type(module), ModuleType):
            return False
        file = holders.module_dict(module).get("__file__")
        inside = isinstance(file, str) and os.path.abspath(file).startswith(self._root)
        return inside and "site-packages" not in str(file)

    def _add_modules(self) -> None:
        modules = self._new_modules()
        self._modules |= modules.keys()
        self._module_count = len(sys.modules)
        fresh = {name: holders.module_dict(module) for name, module in sorted(modules.items())}
        entries = [
            self._add(namespace, name, Namespaces, is_namespace=True)
            for name, namespace in fresh.items()
            if id(namespace) not in self._seen
        ]
        # Data comes first, or it might pass for the state of a test that has it as a parameter.
        for entry in entries:
            self._walk_entry(entry, passing_over=(FunctionType, type))
        for entry in entries:
            self._walk_entry(entry)

    def _add_library(self, module: object) -> None:
        """Watches only the names in a module that the project uses, for a patch left in place."""
        namespace = holders.module_dict(module)
        if id(namespace) not in self._seen and module is not sys and not self._is_ours(module):
            name = str(namespace.get("__name__"))
            # A test that uses any other library is not run without the rest of the suite.
            members = namespace.values() if stateless.has_stateless_part(package(name)) else ()
            classes = [one for one in members if issubclass(type(one), type)]
            changeable = [holders.class_dict(cls) for cls in classes if cls.__flags__ & _HEAP_TYPE]
            for names in (namespace, *changeable):
                if id(names) not in self._seen:
                    self._add(names, f"library {name}", Namespaces).restore = None

    def _add(
        self, holder: object, piece: str, kind: type[Group] = Group, *, is_namespace: bool = False
    ) -> Entry:
        entry = Entry(holder, piece, is_namespace=is_namespace)
        self._seen[id(holder)] = holder
        self._size += kind.cost(entry)
        self._pending.setdefault(kind, []).append(entry)
        return entry

    def _add_reading(self, piece: str, read: Callable[[], object]) -> None:
        self._readings.append((piece, read, read()))

    def _group_pending(self) -> list[Group]:
        pending, self._pending = self._pending, {}
        return [
            kind(entries[at : at + kind.SIZE])
            for kind, entries in pending.items()
            for at in range(0, len(entries), kind.SIZE)
        ]

    def _walk_entry(self, entry: Entry, passing_over: tuple[type, ...] = ()) -> None:
        if entry.is_namespace:
            for name, value in list(entry.holder.items()):
                is_state = name not in IGNORED_KEYS and not str(name).startswith("@")
                if is_state and not issubclass(type(value), passing_over):
                    self._walk([value], f"{entry.piece}:{name}")
        elif not entry.piece.startswith("library "):
            self._walk(entry.held, entry.piece)

    def _walk(self, values: Iterable[object], piece: str) -> None:
        stack = [(value, piece) for value in values]
        while stack and self._size <= _LIMIT:
            value, piece = stack.pop()
            kind = type(value)
            if kind in SCALARS or id(value) in self._seen:
                continue
            if kind is holders.MEMO:
                stack.append((value.__wrapped__, piece))  # type: ignore[attr-defined]
                piece = MEMO
            elif issubclass(kind, type) and type.__subclasses__(value):  # type: ignore[arg-type]
                # What a class of tests hands down concerns the tests of other classes.
                piece += ":base"
            stack += [(inner, piece) for inner in self._visit(value, piece)]
            self._seen[id(value)] = value

    def _visit(self, value: Any, piece: str) -> Iterable[object]:
        """Starts to watch `value`, and gives what it leads to."""
        cls = type(value)
        if cls is FunctionType:
            attributes = value.__dict__
            if type(attributes) is dict and not attributes and id(attributes) not in self._seen:
                self._add(attributes, piece, Attributes)
            return holders.function_parts(value)
        if issubclass(cls, type):
            return self._visit_class(value, piece)
        if cls is ModuleType:
            self._add_library(value)
        kind = self._kinds.get(cls) or self._kinds.setdefault(cls, holders.Kind(cls))
        self.has_hidden_iterator |= kind.is_hidden_iterator
        if kind.reader:
            self._add_reading(piece, partial(holders.read, kind.reader, value))
        if kind.is_dead_end or (cls is dict and "__spec__" in value):
            return ()
        holders.settle(value)
        return get_referents(value) if kind.is_fixed else self._add(value, piece).held

    def _visit_class(self, cls: type, piece: str) -> Iterable[object]:
        namespace = holders.class_dict(cls)
        module = namespace.get("__module__")
        if not (isinstance(module, str) and self._is_ours(sys.modules.get(module))):
            return ()
        entry = self._add(namespace, piece, Namespaces)
        entry.restore = partial(holders.restore_class, cls, namespace.copy())
        members = [value for name, value in namespace.items() if name not in IGNORED_KEYS]
        return [*members, *cls.__bases__, type(cls)]
