"""Calls simple pytest tests directly, at a tenth of the cost of pytest's protocol.

A file that holds only such tests need not be collected again for a mutant that acts at import.
"""

from __future__ import annotations

import inspect
import unittest
from collections.abc import Generator
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import pytest
from _pytest.python import pytest_pyfunc_call
from _pytest.unittest import TestCaseFunction
from mutgrade_worker.case_result import Result
from mutgrade_worker.messages import Failed
from mutgrade_worker.suite import describe

from . import recipes
from .recipes import NAMESPACE, Case, Recipe
from .surroundings import SKIPS, Surroundings


class _Result(Result):
    """Stands in for pytest's item, which is the result that a `TestCase` reports to."""

    def addError(self, test: object, err: Any) -> None:  # noqa: N802
        # A skip must not hide the error of a `tearDown` that follows it.
        if not isinstance(err[1], SKIPS):
            super().addError(test, err)

    @property
    def addSubTest(self) -> Any:  # noqa: N802
        """Where pytest lacks this, unittest ends a test at its first subtest to skip or fail."""
        if not hasattr(TestCaseFunction, "addSubTest"):
            raise AttributeError("addSubTest")
        return super().addSubTest


class DirectTests:
    """The tests that have a recipe."""

    def __init__(
        self, config: pytest.Config, surroundings: Surroundings, namespace: dict[str, Any]
    ) -> None:
        self._surroundings, self._namespace = surroundings, namespace
        self._plugins = config.pluginmanager
        self._recipes: dict[str, Recipe] = {}
        self._modules: dict[str, ModuleType] = {}
        self._cases: dict[object, list[Case] | None] = {}
        self._result = _Result()

    def __contains__(self, name: str) -> bool:
        return name in self._recipes

    def adopt(self, items: dict[str, pytest.Item]) -> None:
        """Takes those of the collected items that are simple."""
        self._find_plugins()
        self._recipes |= recipes.of_items(items, self._modules)

    def _find_plugins(self) -> None:
        plugins = (one for one in self._plugins.get_plugins() if isinstance(one, ModuleType))
        self._modules |= {recipes.file_of(plugin): plugin for plugin in plugins}

    def run(self, name: str) -> Failed | None:
        error = self._surroundings.perform(name, partial(self._call, self._recipes[name]))
        return None if error is None else describe(error)

    def _call(self, recipe: Recipe) -> BaseException | None:
        module = self._modules[recipe.file]
        holder: Any = getattr(module, recipe.cls) if recipe.cls else module
        if recipe.cls and issubclass(holder, unittest.TestCase):
            holder(recipe.function)(self._result)
            return self._result.take_error()
        function = getattr(holder, recipe.function)
        values = {NAMESPACE: self._namespace, **(self._cases_of(function) or [])[recipe.case]}
        instance = [holder()] if recipe.cls else []
        unfinished: list[Generator[object, None, None]] = []
        errors: list[BaseException] = []
        try:
            for name, file, attribute, arguments in recipe.fixtures:
                fixture = getattr(self._modules[file], attribute).__wrapped__
                value = fixture(**{argument: values[argument] for argument in arguments})
                if fixture.__code__.co_flags & inspect.CO_GENERATOR:
                    steps, value = value, next(value)
                    unfinished.append(steps)
                values[name] = value
            returned = function(*instance, **{name: values[name] for name in recipe.arguments})
            if returned is not None:
                _check_returned(returned, recipe.function)
        except BaseException as error:
            errors.append(error)
        errors += [one for one in map(_finish, reversed(unfinished)) if one is not None]
        return next((error for error in errors if not isinstance(error, SKIPS)), None)

    def _cases_of(self, function: object) -> list[Case] | None:
        if function not in self._cases:
            self._cases[function] = recipes.cases(function)
        return self._cases[function]

    def layout(self, items: dict[str, pytest.Item]) -> dict[str, Any]:
        """For each file that holds only simple tests, its shape and their recipes."""
        mixed = {item.path for name, item in items.items() if name not in self}
        files: dict[str, Any] = {}
        for name, recipe in self._recipes.items():
            if items[name].path not in mixed:
                if recipe.file not in files:
                    files[recipe.file] = self._shape(self._modules[recipe.file]), {}
                files[recipe.file][1][name] = [*recipe]
        return files

    def load(self, session: pytest.Session, path: Path, layout: Any) -> bool:
        """Imports one file of the layout, and takes its tests if they are still the same."""
        shape, stored = layout
        module = pytest.Module.from_parent(session, path=path).obj
        if self._shape(module) != shape:
            return False
        if not self._modules:
            self._find_plugins()
        self._modules[recipes.file_of(module)] = module
        self._recipes |= {name: Recipe(*recipe) for name, recipe in stored.items()}
        return True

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


def _check_returned(value: object, name: str) -> None:
    """Asks pytest, whose versions differ on whether a test that returns a value has failed."""
    item: Any = SimpleNamespace(obj=lambda: value, funcargs={}, nodeid=name)
    item._fixtureinfo = SimpleNamespace(argnames=())
    pytest_pyfunc_call(item)


def _finish(fixture: Generator[object, None, None]) -> BaseException | None:
    try:
        for _ in fixture:
            pytest.fail("a fixture yields more than once")
    except BaseException as error:
        return error
    return None
