"""Runs the tests that the standard loader found, one at a time."""

from __future__ import annotations

import unittest
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .case_result import Result
from .messages import Failed
from .suite import UnsureError, describe, distinct

if TYPE_CHECKING:
    from .host import Host


def flatten(test: Any) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestCase):
        yield test
    elif isinstance(test, unittest.TestSuite) and type(test).run is unittest.TestSuite.run:
        for inner in test:
            yield from flatten(inner)
    else:
        raise UnsureError(f"{type(test).__name__} runs tests in a way of its own")


class _Fixtures(unittest.TestSuite):
    """The standard suite's handling of class and module fixtures, one step at a time."""

    def enter(self: Any, test: unittest.TestCase, result: Any) -> bool:
        """Sets up what `test` needs, and says whether it may run."""
        self._handleModuleFixture(test, result)
        self._handleClassSetUp(test, result)
        result._previousTestClass = type(test)
        return not (getattr(type(test), "_classSetupFailed", False) or result._moduleSetUpFailed)

    def leave(self: Any, following: unittest.TestCase | None, result: Any) -> None:
        self._tearDownPreviousClass(following, result)
        if following is None or type(following).__module__ != self._get_previous_module(result):
            self._handleModuleTearDown(result)
            result._previousTestClass = None


class CaseSuite:
    """The tests that the standard loader found."""

    must_finish = False

    def __init__(self, host: Host, tests: list[unittest.TestCase], *, buffer: bool) -> None:
        self._host = host
        self.state: dict[str, object] = {}
        self.names = distinct(test.id() for test in tests)
        self.tests = dict(zip(self.names, tests, strict=True))
        self._fixtures = _Fixtures()
        self._result = Result()
        self._result.buffer = buffer

    def run(self, name: str, following: str | None) -> Failed | None:
        test, result = self.tests[name], self._result
        self._host.shared_fixture_began()
        may_run = self._fixtures.enter(test, result)
        self._host.shared_fixture_ended()
        if may_run:
            # A test case keeps what its run put on it, and this one may be run again.
            attributes = vars(test).copy()
            test(result)
            test.__dict__ = attributes
        self._host.shared_fixture_began()
        self._fixtures.leave(self.tests[following] if following else None, result)
        self._host.shared_fixture_ended()
        error = result.take_error()
        return None if error is None else describe(error)

    def tear_down(self) -> bool:
        self._fixtures.leave(None, self._result)
        return self._result.take_error() is None

    def resting_place(self, position: int) -> int:
        return position

    def is_static_check(self, name: str) -> bool:
        return False

    def is_run_by_library(self, name: str) -> bool:
        return False

    def namespaces(self) -> Iterable[Mapping[str, object]]:
        return map(vars, self.tests.values())

    def layout(self) -> None:
        return None
