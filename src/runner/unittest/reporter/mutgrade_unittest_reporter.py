"""Does what `python -m unittest` does, and writes the result of each test."""

from __future__ import annotations

import inspect
import os
import unittest
from typing import Any

from mutgrade_cause import cause_of
from mutgrade_results import Results

_ROOT = os.getcwd()


def _place(test: unittest.TestCase) -> dict[str, object]:
    method: Any = getattr(test, getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None)
    if code is None:
        return {}
    return {"file": os.path.relpath(code.co_filename, _ROOT), "line": code.co_firstlineno}


class Result(unittest.TextTestResult):
    """A test's outcome is its first that is not a pass."""

    def startTestRun(self) -> None:  # noqa: N802
        self.failfast = False
        self._results = Results()
        self._is_in_test = False
        self._ending: tuple[str, str | None] | None = None

    def startTest(self, test: unittest.TestCase) -> None:  # noqa: N802
        super().startTest(test)
        self._is_in_test = True
        self._results.add("started", name=test.id())

    def stopTest(self, test: unittest.TestCase) -> None:  # noqa: N802
        super().stopTest(test)
        state, cause = self._ending or ("passed", None)
        self._is_in_test, self._ending = False, None
        if type(test).__name__ == "_FailedTest":
            self._results.add("failed", cause="load")
        else:
            self._results.add(state, name=test.id(), cause=cause, **_place(test))

    def stopTestRun(self) -> None:  # noqa: N802
        self._results.add("ended")

    def _fail(self, error: BaseException) -> None:
        if not self._is_in_test:
            self._results.add("failed", cause=cause_of(error))
        elif not self._ending or self._ending[0] != "failed":
            self._ending = "failed", cause_of(error)

    def addError(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        super().addError(test, err)
        self._fail(err[1])

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        super().addFailure(test, err)
        self._fail(err[1])

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:  # noqa: N802
        super().addSubTest(test, subtest, err)
        if err is not None:
            self._fail(err[1])

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:  # noqa: N802
        super().addUnexpectedSuccess(test)
        self._fail(AssertionError())

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:  # noqa: N802
        super().addSkip(test, reason)
        if isinstance(test, unittest.TestCase) and not hasattr(test, "test_case"):
            self._ending = self._ending or ("skipped", None)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:  # noqa: N802
        super().addExpectedFailure(test, err)
        self._ending = "skipped", None


class Runner(unittest.TextTestRunner):
    resultclass: Any = Result


if __name__ == "__main__":
    unittest.main(module=None, testRunner=Runner)
