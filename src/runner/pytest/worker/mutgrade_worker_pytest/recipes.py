"""Describes a simple pytest test as plain data, from which it can be called without pytest.

A test is simple if it has no mark but `parametrize`, and only fixtures that are plain functions
of its own scope.
"""

from __future__ import annotations

import inspect
import os
import sys
import unittest
from collections.abc import Iterator
from itertools import product
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import pytest
from _pytest.unittest import TestCaseFunction

from .tuning import is_pytests_own

NAMESPACE = "doctest_namespace"
_PACKAGE_FIXTURES = ("setUpModule", "setup_module", "tearDownModule", "teardown_module")
_PARAMETER_SET = type(pytest.param())
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_ROOT = os.getcwd() + os.sep

Case = dict[str, Any]
# A fixture's name, the file and the attribute that define it, and its arguments.
Fixture = tuple[str, str, str, list[str]]


class Recipe(NamedTuple):
    """How to call a test, once its file is imported."""

    file: str
    cls: str | None
    function: str
    arguments: list[str]
    # In the order that they are set up.
    fixtures: list[Fixture]
    # Its place among the function's `cases`.
    case: int


class _NotSimpleError(Exception):
    pass


def file_of(module: object) -> str:
    """A name for a module that holds in every sandbox."""
    return str(getattr(module, "__file__", "")).removeprefix(_ROOT)


def of_items(
    items: dict[str, pytest.Item], modules: dict[str, ModuleType]
) -> Iterator[tuple[str, Recipe]]:
    """The recipes of the simple items. Their modules are added to the plugins in `modules`."""
    if any(map(_has_shared_fixture, items.values())):
        return
    # The items of one function follow each other, in the order of its cases.
    owner, recipe = None, None
    table: list[Case] = []
    for name, item in items.items():
        if type(item) not in (pytest.Function, TestCaseFunction):
            continue
        assert isinstance(item, pytest.Function)
        if owner != (item.parent, item.originalname):
            owner = item.parent, item.originalname
            try:
                recipe, table = _first_recipe(item, modules)
            except _NotSimpleError:
                recipe = None
        elif recipe:
            recipe = recipe._replace(case=recipe.case + 1)
        is_listed = recipe and recipe.case < len(table) and _matches(item, table[recipe.case])
        if recipe and is_listed and _is_as_collected(item):
            yield name, recipe


def _is_as_collected(item: Any) -> bool:
    """A plugin can put a wrapper in the place of an item's function, or of its methods."""
    held = vars(item).get("_obj")
    function = inspect.getattr_static(item.cls or item.module, item.originalname, None)
    return (held is None or getattr(held, "__func__", held) is function) and all(
        is_pytests_own(getattr(item, method)) for method in ("setup", "runtest", "teardown")
    )


def _matches(item: Any, case: Case) -> bool:
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return case.keys() == given.keys() and all(case[key] is given[key] for key in case)


def _first_recipe(item: Any, modules: dict[str, ModuleType]) -> tuple[Recipe, list[Case]]:
    module, cls = item.module, item.cls
    function = inspect.getattr_static(cls or module, item.originalname, None)
    table = cases(function)
    if (
        not table
        or (cls and vars(module).get(cls.__name__) is not cls)
        or not _is_plain(function)
        or has_nose_fixture(function)
        or len(list(item.iter_markers())) != len(getattr(function, "pytestmark", ()))
        or _has_package_fixture(module)
    ):
        raise _NotSimpleError
    modules[file_of(module)] = module
    fixtures: list[Fixture] = []
    ready = {*table[0], NAMESPACE}

    def add(name: str, waiting: tuple[str, ...]) -> None:
        if name in ready:
            return
        if name in waiting or name not in item._fixtureinfo.name2fixturedefs:
            raise _NotSimpleError  # It overrides a fixture of its own name, or it is `request`.
        fixture = _fixture(item._fixtureinfo.name2fixturedefs[name][-1], modules)
        for argument in fixture[3]:
            add(argument, (*waiting, name))
        fixtures.append(fixture)
        ready.add(name)

    for name in item.fixturenames:
        if not _is_idle_class_fixture(item, name):
            add(name, ())
    if fixtures and type(item) is TestCaseFunction:
        raise _NotSimpleError
    arguments = [*item._fixtureinfo.argnames]
    recipe = Recipe(
        file_of(module), cls.__name__ if cls else None, item.originalname, arguments, fixtures, 0
    )
    return recipe, table


def _fixture(definition: Any, modules: dict[str, ModuleType]) -> Fixture:
    function = definition.func
    if definition.scope != "function" or not _is_plain(function):
        raise _NotSimpleError
    file = function.__code__.co_filename.removeprefix(_ROOT)
    decorated: Any = getattr(modules.get(file), function.__name__, None)
    if getattr(decorated, "__wrapped__", None) is not function:
        raise _NotSimpleError
    return definition.argname, file, definition.func.__name__, [*definition.argnames]


def has_nose_fixture(function: object) -> bool:
    """pytest 7 calls these from one of the hooks that are left out."""
    return hasattr(function, "setup") or hasattr(function, "teardown")


def _is_plain(function: object) -> bool:
    return type(function) is FunctionType and not function.__code__.co_flags & _ASYNC


def cases(function: object) -> list[Case] | None:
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
        and name not in (NAMESPACE, "pytestconfig", "tmp_path_factory")
        and not _is_idle_class_fixture(item, name)
        for name, chain in definitions.items()
    )


def _has_package_fixture(module: ModuleType) -> bool:
    parts = module.__name__.split(".")
    packages = [sys.modules.get(".".join(parts[:depth])) for depth in range(1, len(parts))]
    return any(hasattr(package, name) for package in packages for name in _PACKAGE_FIXTURES)
