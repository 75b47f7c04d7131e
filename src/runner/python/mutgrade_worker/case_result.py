"""The result that a `unittest.TestCase` reports to, under any runner."""

from __future__ import annotations

import unittest
from typing import Any


class Result(unittest.TestResult):
    """Keeps the first error, unformatted."""

    error: BaseException | None = None

    def addError(self, test: object, err: Any) -> None:  # noqa: N802
        if self.error is None:
            self.error = err[1]

    addFailure = addError  # noqa: N815

    def addSubTest(self, test: object, subtest: object, err: Any) -> None:  # noqa: N802
        if err is not None:
            self.addError(test, err)

    def addExpectedFailure(self, test: object, err: Any) -> None:  # noqa: N802
        pass

    def addUnexpectedSuccess(self, test: object) -> None:  # noqa: N802
        self.addError(test, (None, AssertionError("unexpected success"), None))

    def addDuration(self, test: object, elapsed: float) -> None:  # noqa: N802
        pass

    def take_error(self) -> BaseException | None:
        error, self.error = self.error, None
        self.skipped.clear()
        return error
