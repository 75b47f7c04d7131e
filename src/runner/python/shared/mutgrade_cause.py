"""The cause of a kill, which the worker and the results of a real run must name alike."""

from __future__ import annotations

TYPE_CHECKING = False  # Importing `typing` would slow every real run.
if TYPE_CHECKING:
    from typing import Literal

# `Failed` comes from `pytest.fail` and `pytest.raises`.
_CHECKS = ("Failed", "DocTestFailure", "MultipleDoctestFailures")


def cause_of(error: BaseException) -> Literal["assertion", "exception", "memory"]:
    if isinstance(error, MemoryError):
        return "memory"
    asserted = isinstance(error, AssertionError) or type(error).__name__ in _CHECKS
    return "assertion" if asserted else "exception"
