"""Calls the simplest pytest tests directly, which costs a tenth of going through pytest's hooks.

A test qualifies if it has no fixture and no mark but `parametrize`, and no plugin takes part in
running tests. It still gets pytest's capture, warning filters and log handler.
"""

from __future__ import annotations

import inspect
import logging
import os
import sys
import unittest
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest
from _pytest.logging import LogCaptureHandler
from _pytest.unittest import TestCaseFunction
from _pytest.warnings import catch_warnings_for_item

from .messages import Failed
from .pytest_tuning import reporting_to
from .suite import UnsureError, describe
from .unittest_suite import Result

if TYPE_CHECKING:
    from .host import Host

_RUNNING_HOOKS = ("runtest", "pyfunc", "fixture", "exception_interact", "warning_recorded")
_PACKAGE_FIXTURES = ("setUpModule", "setup_module", "tearDownModule", "teardown_module")
_HARMLESS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
_PARAMETER_SET = type(pytest.param())
_CURRENT_TEST = "PYTEST_CURRENT_TEST"


class Place(NamedTuple):
    """Where a test is found, once its file is imported."""

    file: str
    cls: str | None
    function: str
    case: int


class DirectTests:
    """The tests that can be called directly."""

    must_finish = False

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._places: dict[str, Place] = {}
        self._modules: dict[str, ModuleType] = {}
        self._cases: dict[object, list[dict[str, Any]] | None] = {}
        self._capture: Any = config.pluginmanager.get_plugin("capturemanager")
        self._handler = LogCaptureHandler() if config.pluginmanager.has_plugin("logging") else None
        self._result = Result()
        self._is_capturing = False
        with catch_warnings_for_item(config, config.hook, "runtest", None):
            self._filters = list(warnings.filters)
        self.warnings_are_errors = any(action == "error" for action, *_ in self._filters)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def adopt(self, items: dict[str, pytest.Item], hooks: set[str]) -> None:
        """Takes those of the collected items that qualify."""
        has_plugin = self._config.pluginmanager.has_plugin
        if (
            self.warnings_are_errors
            or any(word in hook for hook in hooks for word in _RUNNING_HOOKS)
            or not (has_plugin("warnings") and has_plugin("logging-plugin"))
            or self._config.pluginmanager.get_plugin("logging-plugin").log_level is not None  # type: ignore[union-attr]
            or any(map(_has_shared_fixture, items.values()))
        ):
            return
        for name, item in items.items():
            if place := self._place(item):
                self._places[name] = place

    def _place(self, item: Any) -> Place | None:
        if type(item) not in (pytest.Function, TestCaseFunction):
            return None
        module, cls, name = item.module, item.cls, item.originalname
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        fixtures = {one for one in item.fixturenames if not _is_idle_class_fixture(item, one)}
        function = inspect.getattr_static(cls or module, name, None)
        if (
            fixtures != parameters.keys()
            or (cls and vars(module).get(cls.__name__) is not cls)
            or type(function) is not FunctionType
            or function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
            or len(list(item.iter_markers())) != len(getattr(function, "pytestmark", ()))
            or _has_package_fixture(module)
        ):
            return None
        file = os.path.relpath(item.path, self._config.rootpath)
        self._modules[file] = module
        # Cases come in the order of the items, unless some were deselected or reordered.
        last = next(reversed(self._places.values()), None)
        place = Place(file, cls and cls.__name__, name, 0)
        if last and last[:3] == place[:3]:
            place = place._replace(case=last.case + 1)
        cases = self._cases_of(function) or []
        case = cases[place.case] if place.case < len(cases) else None
        if case is None or case.keys() != parameters.keys():
            return None
        return place if all(case[key] is parameters[key] for key in case) else None

    def _cases_of(self, function: object) -> list[dict[str, Any]] | None:
        if function not in self._cases:
            self._cases[function] = _cases(function)
        return self._cases[function]

    def run(self, name: str, following: str | None = None) -> Failed | None:
        call = self._callable(self._places[name])
        self._step_in()
        os.environ[_CURRENT_TEST] = f"{name} (call)"
        try:
            with warnings.catch_warnings(record=True):
                warnings.filters[:] = self._filters  # type: ignore[index]
                returned = call()
            error = self._result.take_error()
        except BaseException as raised:
            error, returned = raised, None
        os.environ.pop(_CURRENT_TEST, None)
        if self._handler and self._handler.records:
            self._handler.reset()
        if isinstance(error, KeyboardInterrupt | pytest.exit.Exception):
            raise UnsureError("a test stopped the session")
        if hasattr(returned, "__await__") or hasattr(returned, "__aiter__"):
            raise UnsureError("a test returned something to await")
        return None if error is None or isinstance(error, _HARMLESS) else describe(error)

    def _callable(self, place: Place) -> Callable[[], object]:
        module = self._modules[place.file]
        holder: Any = getattr(module, place.cls) if place.cls else module
        if place.cls and issubclass(holder, unittest.TestCase):
            return lambda: holder(place.function)(self._result)
        function = getattr(holder, place.function)
        case = (self._cases_of(function) or [])[place.case]
        return (lambda: function(holder(), **case)) if place.cls else partial(function, **case)

    def _step_in(self) -> None:
        if not self._is_capturing:
            self._is_capturing = True
            if self._capture:
                self._capture.resume_global_capture()
                self._capture.read_global_capture()
            if self._handler:
                logging.root.addHandler(self._handler)

    def step_aside(self) -> None:
        """Leaves capture as pytest expects to find it before a test."""
        if self._is_capturing:
            self._is_capturing = False
            if self._capture:
                self._capture.suspend_global_capture(in_=False)
            if self._handler:
                logging.root.removeHandler(self._handler)

    def layout(self) -> Any:
        shapes = {file: self._shape(module) for file, module in self._modules.items()}
        return {
            "places": {name: [*place] for name, place in self._places.items()},
            "shapes": shapes,
        }

    def _shape(self, module: ModuleType) -> list[str]:
        """All that collection looks at. If a mutant leaves it alone, the tests are the same."""
        shape = []
        for name, value in vars(module).items():
            is_class = isinstance(value, type)
            members = (
                [member for cls in value.__mro__ for member in vars(cls).items()]
                if (is_class)
                else []
            )
            for label, member in [(name, value), *members]:
                if type(member) is FunctionType and "pytestmark" in vars(member):
                    cases = self._cases_of(member)
                    shape.append(f"{label} {cases and (len(cases), *cases[0])}")
                elif label == "__test__":
                    shape.append(f"{label} {bool(member)}")
                elif member is value or label.lower().startswith(("test", "set", "tear", "pytest")):
                    shape.append(f"{label} {callable(member)}")
        return shape

    def load(self, session: pytest.Session, layout: Any, wanted: list[str] | None) -> bool:
        """Imports the test files, and says whether they still hold the same tests."""
        self.names = [*layout["places"]] if wanted is None else wanted
        self._places = {name: Place(*layout["places"][name]) for name in self.names}
        self._step_in()
        for file in dict.fromkeys(place.file for place in self._places.values()):
            path = Path(os.path.normpath(self._config.rootpath / file))
            module = self._modules[file] = pytest.Module.from_parent(session, path=path).obj
            if self._shape(module) != layout["shapes"][file]:
                return False
        return True


def run_without_collecting(
    host: Host, session: pytest.Session, layout: Any, wanted: list[str] | None
) -> None:
    """Does the host's job. Returns if pytest has to collect after all."""
    tests = DirectTests(session.config)
    loaded = False
    with suppress(*_HARMLESS):
        try:
            loaded = tests.load(session, layout, wanted)
        except _HARMLESS:
            raise
        except Exception as error:
            is_wrapped = isinstance(error, pytest.Collector.CollectError)
            host.answer(describe((is_wrapped and error.__cause__) or error, "load"))
    if loaded:
        with reporting_to(host):
            host.collected(tests)
    tests.step_aside()


def _cases(function: object) -> list[dict[str, Any]] | None:
    """The arguments of each call that the function's marks ask for, if they are plain."""
    tables = []
    for mark in getattr(function, "pytestmark", ()):
        if mark.name != "parametrize" or len(mark.args) != 2 or mark.kwargs:
            return None
        names, rows = mark.args
        if type(rows) not in (list, tuple, set, frozenset, range):
            return None
        is_text = isinstance(names, str)
        names = [name.strip() for name in names.split(",")] if is_text else list(names)
        table = []
        for row in rows:
            values = (row,) if is_text and len(names) == 1 else row
            if type(row) is _PARAMETER_SET:
                values = None if row.marks else row.values
            if type(values) not in (list, tuple) or len(values) != len(names):
                return None
            table.append([*zip(names, values, strict=True)])
        tables.append(table)
    return [{name: value for row in rows for name, value in row} for rows in product(*tables)]


def _is_idle_class_fixture(item: Any, fixture: str) -> bool:
    """Whether `fixture` only serves to call a `setUpClass` and `tearDownClass` that do nothing."""
    if type(item) is not TestCaseFunction:
        return False
    inherited = all(
        getattr(getattr(item.cls, name), "__func__", None) is vars(unittest.TestCase)[name].__func__
        for name in ("setUpClass", "tearDownClass")
    )
    return inherited and (fixture == "request" or fixture.startswith("_unittest_setUpClass_"))


def _has_shared_fixture(item: Any) -> bool:
    """A direct call in between would have such a fixture torn down early."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return any(
        chain[-1].scope != "function"
        and name not in ("doctest_namespace", "pytestconfig", "tmp_path_factory")
        and not _is_idle_class_fixture(item, name)
        for name, chain in definitions.items()
    )


def _has_package_fixture(module: ModuleType) -> bool:
    parts = module.__name__.split(".")
    packages = [sys.modules.get(".".join(parts[:depth])) for depth in range(1, len(parts))]
    return any(hasattr(package, name) for package in packages for name in _PACKAGE_FIXTURES)
