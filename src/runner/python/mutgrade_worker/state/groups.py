"""Finds, among many watched objects, the few that have changed, with no loop in Python.

A check follows every test, so its cost is multiplied by the number of mutants. Most of a large
project's state is namespaces and functions, and each of those has a cheaper check of its own.
"""

from __future__ import annotations

from collections.abc import Iterable
from gc import get_referents
from itertools import chain, compress
from operator import is_, ne
from types import ModuleType
from typing import Any

from . import holders, stamps
from .holders import IGNORED_KEYS, SCALARS

_BOUNDARY = (object(),)
_MISSING = object()
_EMPTY: dict[Any, Any] = {}


class Entry:
    """One object that can change, and what it held."""

    __slots__ = ("copy", "held", "holder", "is_namespace", "piece", "restore")

    def __init__(self, holder: Any, piece: str, *, is_namespace: bool = False) -> None:
        self.holder, self.piece, self.is_namespace = holder, piece, is_namespace
        self.restore = holders.restorer(holder)
        self.record()

    def record(self) -> None:
        self.held = holders.contents(self.holder)
        self.copy = (self.holder.copy() or _EMPTY) if type(self.holder) is dict else None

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


class Group:
    """Entries that are checked together."""

    SIZE = 48

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._prepare()
        self.record()

    @staticmethod
    def cost(entry: Entry) -> int:
        """About how many references' worth of time the entry adds to a check."""
        return len(entry.held)

    def record(self) -> None:
        """To be called when no entry differs from its own record."""
        self._held = self._read()

    def changes(self) -> list[tuple[Entry, list[str]]]:
        suspects = self._suspects()
        if suspects is None:
            return []
        changed = [(entry, pieces) for entry in suspects if (pieces := entry.changes())]
        if not changed:
            self.record()
        return changed

    def _prepare(self) -> None:
        self._holders: list[Any] = [
            part for one in self.entries for part in (one.holder, _BOUNDARY)
        ]
        self._keys = [dict.keys(held) for held in self._holders if issubclass(type(held), dict)]

    def _read(self) -> Any:
        now = get_referents(*self._holders)
        now += chain.from_iterable(self._keys)
        return now

    def _suspects(self) -> Iterable[Entry] | None:
        """The entries that may have changed, or `None` if all is as recorded."""
        now = self._read()
        return (
            None if len(now) == len(self._held) and all(map(is_, now, self._held)) else self.entries
        )


class _Stamped(Group):
    """Namespaces of modules and classes, whose contents matter only once their stamp has moved."""

    # Each stamp becomes an object. Many at once would be strewn over pages that a fork must copy.
    SIZE = 200

    @staticmethod
    def cost(entry: Entry) -> int:
        return 1

    def _prepare(self) -> None:
        self._stamps = stamps.reader([entry.holder for entry in self.entries])

    def _read(self) -> Any:
        return self._stamps()

    def _suspects(self) -> Iterable[Entry] | None:
        now = self._stamps()
        return None if now == self._held else compress(self.entries, map(ne, now, self._held))


class Attributes(Group):
    """The dictionaries of functions that had no attribute, and which nearly all stay so."""

    SIZE = 1024

    def _prepare(self) -> None:
        self._dictionaries = tuple(entry.holder for entry in self.entries)

    def _read(self) -> Any:
        return any(entry.held for entry in self.entries)

    def _suspects(self) -> Iterable[Entry] | None:
        if self._held or get_referents(*self._dictionaries):
            return [entry for entry in self.entries if entry.held or entry.holder]
        return None


Namespaces = _Stamped if stamps.AVAILABLE else Group
