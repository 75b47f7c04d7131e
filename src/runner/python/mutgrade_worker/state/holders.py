"""Knows, type by type, where an object keeps state: how to read it and how to put it back."""

from __future__ import annotations

import functools
import gc
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter, length_hint, methodcaller
from types import CellType, FunctionType, ModuleType
from typing import Any

MEMO = type(functools.lru_cache(len))
SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range})

# Bookkeeping that the interpreter and the frameworks add to modules and classes as they go.
IGNORED_KEYS = frozenset(
    {
        "_",
        "__annotations__",
        "__builtins__",
        "__loader__",
        "__slotnames__",
        "__spec__",
        "__warningregistry__",
        "_abc_impl",
        "_class_cleanups",
        "_classSetupFailed",
        "last_exc",
        "last_traceback",
        "last_type",
        "last_value",
        "tearDown_exceptions",
    }
)

# Objects that lead into the interpreter or the framework, not to the project's state.
_DEAD_ENDS = frozenset(
    {"code", "frame", "traceback", "module", "ReferenceType", "ProxyType", "CallableProxyType"}
    | {"getset_descriptor", "member_descriptor", "method_descriptor", "wrapper_descriptor"}
    | {"Pattern", "TextIOWrapper", "Thread", "_MainThread"}
)
_FRAMEWORKS = ("_pytest", "pluggy", "mutgrade_worker", "typing", "_frozen_importlib")
# These never change, though what they hold may.
_FIXED = frozenset(
    {"tuple", "frozenset", "method", "builtin_function_or_method", "mappingproxy"}
    | {"property", "staticmethod", "classmethod", "Mark", "MarkDecorator", "ParameterSet"}
)


def _buffer(value: Any) -> object:
    return hash(memoryview(value).tobytes())


# Types written in C, whose state the garbage collector cannot see, by the name of a base class.
_READERS: dict[str, Callable[[Any], object]] = {
    "array.array": _buffer,
    "builtins.bytearray": _buffer,
    "builtins.list_iterator": length_hint,
    "builtins.range_iterator": length_hint,
    "builtins.tuple_iterator": length_hint,
    "builtins.generator": lambda value: value.gi_frame and value.gi_frame.f_lasti,
    "itertools.count": repr,
    "logging.Logger": lambda log: (log.level, log.disabled, log.propagate, *map(id, log.handlers)),
    "numpy.ndarray": methodcaller("tobytes"),
    "sqlite3.Connection": attrgetter("total_changes"),
    "_contextvars.ContextVar": lambda variable: id(variable.get(None)),
    "_io.BytesIO": lambda stream: (stream.tell(), hash(stream.getvalue())),
    "_io.StringIO": lambda stream: (stream.tell(), hash(stream.getvalue())),
    "_random.Random": lambda generator: hash(generator.getstate()),
    "_thread.lock": methodcaller("locked"),
    "_thread.RLock": repr,
}


class Kind:
    """How the objects of one type are watched."""

    def __init__(self, kind: type) -> None:
        module = str(getattr(kind, "__module__", ""))
        standard = module.partition(".")[0] in sys.stdlib_module_names
        bases = [f"{getattr(base, '__module__', '')}.{base.__name__}" for base in kind.__mro__]
        framework = module.startswith(_FRAMEWORKS)
        self.reader = next((_READERS[base] for base in bases if base in _READERS), None)
        step = getattr(kind, "__next__", None)
        self.is_hidden_iterator = bool(step and type(step) is not FunctionType and not self.reader)
        self.is_fixed = (standard or framework) and kind.__name__ in _FIXED
        self.is_dead_end = not self.is_fixed and (
            framework
            or (standard and kind.__name__ in _DEAD_ENDS)
            or issubclass(kind, ModuleType)
            or "logging.Logger" in bases
        )


def read(reader: Callable[[Any], object], value: object) -> object:
    try:
        return reader(value)
    except Exception as error:  # A closed stream, say.
        return type(error)


def class_dict(cls: type) -> dict[str, Any]:
    """The real dictionary behind the read-only view that a class shows."""
    namespace: dict[str, Any] = gc.get_referents(type.__dict__["__dict__"].__get__(cls))[0]
    return namespace


def function_parts(function: FunctionType) -> Iterable[object]:
    defaults = function.__defaults__, function.__kwdefaults__
    return (function.__dict__, *defaults, *(function.__closure__ or ()))


def module_dict(module: object) -> dict[str, Any]:
    """A module's globals, read without waking a lazy module."""
    namespace: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return namespace


def settle(value: object) -> dict[str, Any] | None:
    """Makes and gives an instance's dictionary. Made later, it would look like a change."""
    with suppress(Exception):
        attributes: dict[str, Any] = object.__getattribute__(value, "__dict__")
        return attributes
    return None


def contents(holder: object) -> list[object]:
    """What `holder` refers to. The collector leaves out a dictionary's string keys."""
    found = gc.get_referents(holder)
    if issubclass(type(holder), dict):
        found += dict.keys(holder)  # type: ignore[arg-type]
    return found


def restorer(holder: Any) -> Callable[[], None] | None:
    """A function that puts `holder` back as it is now, if there is a way."""
    kind = type(holder)
    if kind is dict and not holder:
        return functools.partial(dict.clear, holder)
    if kind is dict or kind is defaultdict or kind is OrderedDict or kind is set:
        return functools.partial(_refill, holder, holder.update, holder.copy())
    if kind is list or kind is deque:
        return functools.partial(_refill, holder, holder.extend, holder.copy())
    if kind is CellType and gc.get_referents(holder):
        return functools.partial(setattr, holder, "cell_contents", holder.cell_contents)
    if kind is MEMO and not holder.cache_info().currsize:
        clear: Callable[[], None] = holder.cache_clear
        return clear
    return None


def _refill(holder: Any, fill: Callable[[Any], None], saved: object) -> None:
    holder.clear()
    fill(saved)


def restore_class(cls: type, saved: dict[str, Any]) -> None:
    """Goes through `type`, because the interpreter caches what it finds in a class."""
    now = class_dict(cls)
    for name in now.keys() - saved.keys() - IGNORED_KEYS:
        type.__delattr__(cls, name)
    for name, value in saved.items():
        if name not in now or now[name] is not value:
            type.__setattr__(cls, name, value)
