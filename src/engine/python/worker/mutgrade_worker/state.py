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
from itertools import chain
from operator import is_
from types import FunctionType, ModuleType
from typing import Any

from . import holders, interpreter
from .holders import IGNORED_KEYS, SCALARS

EVERYTHING = "everything"
MEMO = "memo"
MODULES = "modules"

# Past this many references a check costs more than the tests that it could spare.
_LIMIT = 200_000
_GROUP = 48
_BOUNDARY = (object(),)
_MISSING = object()


class _Entry:
    """One object that can change, and what it held."""

    __slots__ = ("copy", "held", "holder", "is_namespace", "piece", "restore")

    def __init__(self, holder: Any, piece: str, *, is_namespace: bool = False) -> None:
        self.holder, self.piece, self.is_namespace = holder, piece, is_namespace
        self.restore = holders.restorer(holder)
        self.record()

    def record(self) -> None:
        self.held = holders.contents(self.holder)
        self.copy = self.holder.copy() if type(self.holder) is dict else None

    def changes(self) -> list[str]:
        now = holders.contents(self.holder)
        if len(now) == len(self.held) and all(map(is_, now, self.held)):
            return []
        if self.copy is None or not all(type(key) in SCALARS for key in (*self.copy, *self.holder)):
            same = len(now) == len(self.held) and all(map(alike, now, self.held))
            return [] if same else [self.piece]
        keys = [
            key
            for key in self.copy.keys() | self.holder.keys()
            if key not in IGNORED_KEYS
            and not alike(self.copy.get(key, _MISSING), self.holder.get(key, _MISSING))
            # Importing a submodule binds it in its package.
            and (key in self.copy or type(self.holder[key]) is not ModuleType)
        ]
        if not keys:
            self.record()
        return [f"{self.piece}:{key}" if self.is_namespace else self.piece for key in keys]


def alike(old: object, new: object) -> bool:
    if old is new:
        return True
    if type(old) is tuple and type(new) is tuple:
        return len(old) == len(new) and all(map(alike, old, new))
    return type(old) is type(new) and type(old) in SCALARS and old == new


class _Group:
    """Entries that are checked together, with no loop in Python."""

    def __init__(self, entries: list[_Entry]) -> None:
        self.entries = entries
        self._holders: list[Any] = [part for entry in entries for part in (entry.holder, _BOUNDARY)]
        self._keys = [dict.keys(held) for held in self._holders if issubclass(type(held), dict)]
        self.held = self.read()

    def read(self) -> list[object]:
        now = get_referents(*self._holders)
        now += chain.from_iterable(self._keys)
        return now

    def changes(self) -> list[tuple[_Entry, list[str]]]:
        now = self.read()
        if len(now) == len(self.held) and all(map(is_, now, self.held)):
            return []
        changed = [(entry, pieces) for entry in self.entries if (pieces := entry.changes())]
        if not changed:
            self.held = now
        return changed


class Watch:
    """A record of the state, to compare with later and to go back to."""

    def __init__(self, root: str, *, is_seeded: bool) -> None:
        self._root = root + os.sep
        self._kinds: dict[type, holders.Kind] = {}
        self._seen: dict[int, object] = {id(sys.modules): sys.modules}
        self._modules: set[str] = set()
        self._module_count = 0
        self._groups: list[_Group] = []
        self._readings: list[tuple[str, Callable[[], object], object]] = []
        self._fixtures: dict[str, tuple[list[_Group], list[int]]] = {}
        self._pending: list[_Entry] = []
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
                group.held = group.read()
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
            self._size -= sum(len(entry.held) for entry in group.entries)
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
        file = _namespace(module).get("__file__")
        inside = isinstance(file, str) and os.path.abspath(file).startswith(self._root)
        return inside and "site-packages" not in str(file)

    def _add_modules(self) -> None:
        modules = self._new_modules()
        self._modules |= modules.keys()
        fresh = {name: _namespace(module) for name, module in sorted(modules.items())}
        entries = [
            self._add(namespace, name, is_namespace=True)
            for name, namespace in fresh.items()
            if id(namespace) not in self._seen
        ]
        for entry in entries:
            self._walk_entry(entry)

    def _add_library(self, module: object) -> None:
        """Watches only the names of a module that the project uses, for a patch left in place."""
        namespace = _namespace(module)
        if id(namespace) not in self._seen and module is not sys and not self._is_ours(module):
            self._add(namespace, f"library {namespace.get('__name__')}").restore = None

    def _add(self, holder: object, piece: str, *, is_namespace: bool = False) -> _Entry:
        entry = _Entry(holder, piece, is_namespace=is_namespace)
        self._seen[id(holder)] = holder
        self._size += len(entry.held)
        self._pending.append(entry)
        return entry

    def _add_reading(self, piece: str, read: Callable[[], object]) -> None:
        self._readings.append((piece, read, read()))

    def _group_pending(self) -> list[_Group]:
        entries, self._pending = self._pending, []
        return [_Group(entries[at : at + _GROUP]) for at in range(0, len(entries), _GROUP)]

    def _walk_entry(self, entry: _Entry) -> None:
        if entry.is_namespace:
            for name, value in list(entry.holder.items()):
                if name not in IGNORED_KEYS and not str(name).startswith("@"):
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
            stack += [(inner, piece) for inner in self._visit(value, piece)]
            self._seen[id(value)] = value

    def _visit(self, value: Any, piece: str) -> Iterable[object]:
        """Starts to watch `value`, and gives what it leads to."""
        cls = type(value)
        if cls is FunctionType:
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
        self._add(namespace, piece).restore = partial(holders.restore_class, cls, namespace.copy())
        members = [value for name, value in namespace.items() if name not in IGNORED_KEYS]
        return [*members, *cls.__bases__, type(cls)]


def _namespace(module: object) -> dict[str, Any]:
    """A module's globals, read without waking a lazy module."""
    namespace: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return namespace
