"""Logs the calls of functions that have been instrumented, without running any of their code.

The log's format is described in `log.rs`.
"""

from __future__ import annotations

import enum
import os
import random
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from itertools import count, islice
from json import dumps, loads
from os import write
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, TypeVar

T = TypeVar("T")

# As in `inspect`, which is slow to import.
CO_VARARGS, CO_VARKEYWORDS = 4, 8
MAX_CALLS = 1000
MAX_CALLS_FROM_A_LINE = 200
# Each call costs a walk up the stack, even one that is not kept.
MAX_CALLS_LOOKED_AT = 20_000
MAX_CHARACTERS = 1500
MAX_DEPTH = 5
MAX_VALUES = 20
# Modules whose classes have a `repr` that is short, steady and free of effects.
PLAIN_MODULES = {"decimal", "fractions", "uuid", "pathlib", "pathlib._local", "ipaddress", "re"}

_folder = os.path.dirname(__file__)
_append = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_calls_log = os.open(os.path.join(_folder, "calls.jsonl"), _append, 0o600)
_reach_log = os.open(os.path.join(_folder, "reach.jsonl"), _append, 0o600)
with open(os.path.join(_folder, "tests.json"), "rb") as _file:
    _tests: dict[str, str] = loads(_file.read())
_order = count()
_counts: Counter[object] = Counter()
_noted: set[tuple[str, int]] = set()
_open: dict[int, Call] = {}

# The mutant meets the same draws as the original, so that chance does not pass for a difference.
random.seed(os.environ.get("MUTGRADE_SEED"))


def _log(descriptor: int, record: object) -> None:
    try:
        write(descriptor, dumps(record).encode() + b"\n")
    except OSError:
        return


def _note(what: str, number: int) -> None:
    if (what, number) not in _noted:
        _noted.add((what, number))
        _log(_reach_log, {what: number})


class Writer:
    """Turns values into text of bounded size, with no address in it."""

    def __init__(self) -> None:
        self.room = MAX_CHARACTERS
        self.inside: list[int] = []

    def value(self, value: object) -> str:
        if self.room <= 0 or len(self.inside) >= MAX_DEPTH:
            return "…"
        if id(value) in self.inside:
            return "<cycle>"
        self.inside.append(id(value))
        try:
            text = self.atom(value)
            if text is None:
                return self.compound(value)
            self.room -= len(text)
            return text
        except Exception:
            return f"<{type(value).__name__} …>"
        finally:
            self.inside.pop()

    def atom(self, value: Any) -> str | None:
        kind = type(value)
        if issubclass(kind, enum.Enum):
            return f"{kind.__name__}.{value._name_}"
        if value is None or kind in (bool, range, slice):
            return repr(value)
        bases: tuple[Any, ...] = (str, bytes, bytearray)
        for base in bases:
            if issubclass(kind, base):
                cut = "…" if base.__len__(value) > self.room else ""
                return repr(base.__getitem__(value, slice(self.room))) + cut
        bases = (int, float, complex)
        for base in bases:
            if issubclass(kind, base):
                return str(base.__repr__(value))
        if kind in (FunctionType, BuiltinFunctionType, MethodType):
            return f"<function {value.__name__}>"
        if issubclass(kind, (type, ModuleType)):
            return str(value.__name__)
        for base in kind.__mro__:
            if base.__module__ == "datetime" and base.__name__ != "tzinfo":
                # As one word, a time is masked whole when any part of it varies.
                write_out: Any = getattr(base, "isoformat", base.__str__)
                return f"{base.__name__}({write_out(value)!r})"
        if kind.__module__ in PLAIN_MODULES:
            return repr(value)[: self.room]
        if kind.__module__ in ("unittest.mock", "logging", "threading"):
            return f"<{kind.__name__}>"
        return None

    def compound(self, value: Any) -> str:
        kind, name = type(value), type(value).__name__
        self.room -= 2
        if issubclass(kind, dict):
            mapping: Any = OrderedDict if issubclass(kind, OrderedDict) else dict
            pairs = (f"{self.value(k)}: {self.value(v)}" for k, v in mapping.items(value))
            text = f"{{{self.join(pairs)}}}"
            return text if kind is dict else f"{name}({text})"
        bases: dict[Any, str] = {list: "[]", deque: "[]", tuple: "()", set: "{}", frozenset: "{}"}
        for base, brackets in bases.items():
            if issubclass(kind, base):
                left, right = brackets[0], brackets[1]
                items: Iterable[str] = map(self.value, base.__iter__(value))
                text = self.join(items) if left != "{" else self.unordered(items)
                if kind is tuple and base.__len__(value) == 1:
                    text += ","
                is_literal = kind in (list, tuple) or (kind is set and text)
                if is_literal:
                    return left + text + right
                return f"{name}([{text}])" if text else f"{name}()"
        if issubclass(kind, BaseException):
            return f"{name}({self.join(map(self.value, value.args))})"
        fields = _fields(value)
        if fields is None:
            return f"<{name} …>"
        named = (f"{_as_written(k)}={self.value(v)}" for k, v in fields.items())
        return f"{name}({self.join(named)})"

    def join(self, items: Iterable[str]) -> str:
        kept = []
        for item in items:
            kept.append(item)
            self.room -= 4
            if item.endswith("…") and self.room <= 0:
                break
        return ", ".join(kept)

    def unordered(self, items: Iterable[str]) -> str:
        kept = []
        for item in items:
            if self.room <= 0:
                # Which members came first is chance.
                return "…"
            kept.append(item)
        return ", ".join(sorted(kept))


def _as_written(field: str) -> str:
    """Without the class's name, which Python puts before a private field's."""
    owner, mark, rest = field.partition("__")
    return mark + rest if rest and owner[:1] == "_" and owner[1:2].isupper() else field


def _fields(value: object) -> dict[str, object] | None:
    """None for an object that keeps its state out of sight, as an iterator does."""
    fields: dict[str, object] | None = None
    for base in type(value).__mro__[:-1]:
        for name, slot in vars(base).items():
            kind = type(slot).__name__
            if name == "__dict__" and kind == "getset_descriptor":
                fields = {**(fields or {}), **slot.__get__(value)}
            elif kind == "member_descriptor" and "__slots__" in vars(base):
                try:
                    fields = {**(fields or {}), name: slot.__get__(value)}
                except AttributeError:
                    continue
    return fields


def _describe(value: object) -> str:
    return Writer().value(value)


def _test_of(frame: FrameType | None) -> str | None:
    """The line of a test that led to `frame`."""
    found = None
    while frame is not None:
        code = frame.f_code
        file = _tests.get(code.co_filename)
        if file is not None and (found is None or code.co_name.startswith("test")):
            found = f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return found


class Call:
    """Surrounds the body of a function."""

    def __init__(self, function: int) -> None:
        self.function = function
        self.record: dict[str, Any] | None = None
        self.probes: dict[int, list[str]] = {}
        self.outcomes = {"returned": "None"}
        self.yielded: list[str] = []
        self.receiver: list[object] = []
        self.arguments: list[tuple[str, object]] = []

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        self.key = id(frame)
        _open[self.key] = self
        _note("entered", self.function)
        looked_at = (self.function, "looked at")
        _counts[looked_at] += 1
        if _counts[self.function] >= MAX_CALLS or _counts[looked_at] > MAX_CALLS_LOOKED_AT:
            return _note("overflow", self.function)
        test = _test_of(frame)
        _counts[self.function, test] += 1
        if _counts[self.function, test] > MAX_CALLS_FROM_A_LINE:
            return _note("overflow", self.function)
        _counts[self.function] += 1
        self.take_arguments(frame)
        self.record = {"function": self.function, "order": next(_order), "test": test}
        self.record.update(self.state())

    def take_arguments(self, frame: FrameType) -> None:
        code, values = frame.f_code, frame.f_locals
        names = iter(code.co_varnames)
        positional = list(islice(names, code.co_argcount))
        keywords = {name: values[name] for name in islice(names, code.co_kwonlyargcount)}
        if positional[:1] in (["self"], ["cls"]):
            self.receiver = [values[positional.pop(0)]]
        self.arguments = [("", values[name]) for name in positional]
        if code.co_flags & CO_VARARGS:
            self.arguments += [("", it) for it in values[next(names)][:MAX_CHARACTERS]]
        if code.co_flags & CO_VARKEYWORDS:
            keywords.update(values[next(names)])
        self.arguments += [(f"{name}=", it) for name, it in keywords.items()]

    def state(self) -> dict[str, str]:
        writer = Writer()
        state = {"arguments": writer.join(k + writer.value(v) for k, v in self.arguments)}
        state.update(("receiver", _describe(it)) for it in self.receiver)
        return state

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _open.pop(self.key, None)
        if self.record is None:
            return
        if kind is GeneratorExit:
            self.outcomes = {}
        elif kind is not None:
            self.outcomes = {"raised": _describe(error)}
        if self.yielded:
            self.outcomes["yielded"] = ", ".join(self.yielded)
        self.outcomes.update(it for it in self.state().items() if it[1] != self.record[it[0]])
        _log(_calls_log, {**self.record, "probes": self.probes, "outcomes": self.outcomes})


def _keep(values: list[str], value: object) -> None:
    if len(values) <= MAX_VALUES:
        values.append(_describe(value) if len(values) < MAX_VALUES else "…")


def gives(value: T) -> T:
    call = _open.get(id(sys._getframe(1)))
    if call is not None and call.record is not None:
        call.outcomes["returned"] = _describe(value)
    return value


def yields(value: T) -> T:
    call = _open.get(id(sys._getframe(1)))
    if call is not None and call.record is not None:
        _keep(call.yielded, value)
    return value


def reach(probe: int, function: int | None) -> list[str] | None:
    """Gives the list for the probe's values, if a call is being recorded."""
    _note("reached", probe)
    frame: FrameType | None = sys._getframe(1)
    # A lambda or a comprehension has a frame of its own.
    while function is not None and frame is not None:
        call = _open.get(id(frame))
        if call is not None and call.function == function:
            return None if call.record is None else call.probes.setdefault(probe, [])
        frame = frame.f_back
    return None


def value(values: list[str] | None, value: T) -> T:
    if values is not None:
        _keep(values, value)
    return value
