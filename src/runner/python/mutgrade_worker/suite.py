"""What the worker needs of a test framework, and how a failure is put into words."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from linecache import getlines
from typing import Any, Protocol

from mutgrade_cause import cause_of

from .messages import Cause, Failed

_FRAMES = 4
_MESSAGE = 1500
_root = os.sep


class UnsureError(Exception):
    """The worker does not understand what the framework or the project did."""


class Suite(Protocol):
    """The collected tests."""

    # In the order that the real command runs them.
    names: list[str]
    # Whether the framework's own ending can change the exit code.
    must_finish: bool

    @property
    def state(self) -> Mapping[str, object]:
        """What the framework keeps for tests to share."""

    def run(self, name: str, following: str | None) -> Failed | None:
        """Runs one test, and tears down the fixtures that `following` does not need."""

    def tear_down(self) -> bool:
        """Tears down what was kept for a test that will not follow. Says whether that went well."""

    def resting_place(self, position: int) -> int:
        """The last index up to this one before which a process may pause and be forked."""

    def is_static_check(self, name: str) -> bool:
        """Whether this item, which the survey has run, only checks the source's text."""

    def is_run_by_library(self, name: str) -> bool:
        """Whether a plugin runs this test in its own way, and so may keep state for it."""

    def namespaces(self) -> Iterable[Mapping[str, object]]:
        """The values that the framework hands to tests by name."""

    def layout(self) -> Any:
        """Plain data that later loads get back, to find the tests by."""


class Outside(Protocol):
    """State that a fork does not copy, such as a database on a server."""

    def release(self) -> None:
        """Closes what forks must not share."""

    def save(self, slot: int) -> None:
        """Keeps it for the server with this number, in place of any that had it before."""

    def restore(self, slot: int) -> None:
        """Puts it back, in a new child of that server."""


def distinct(names: Iterable[str]) -> list[str]:
    """Numbers the second and later tests of one name."""
    counts: Counter[str] = Counter()
    result = []
    for name in names:
        counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return result


def name_files_from(root: str) -> None:
    """Sets the folder whose files `describe` takes for the project's."""
    global _root
    _root = root + os.sep


def describe(error: BaseException, cause: Cause | None = None) -> Failed:
    """The project's last few frames and the message. The frameworks' own formatting is slow."""
    frames: list[tuple[str, int, str]] = []
    trace = error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if code.co_filename.startswith(_root) and "site-packages" not in code.co_filename:
            frames.append((code.co_filename, trace.tb_lineno or 0, code.co_name))
        trace = trace.tb_next
    lines = [f"{file.removeprefix(_root)}:{line}: in {name}" for file, line, name in frames]
    if frames:
        # Only the test's own line is quoted: the file on disk does not hold the mutant.
        file, line, _ = frames[0]
        lines[0] += "\n    " + "".join(getlines(file)[line - 1 : line]).strip()
    del lines[1:-_FRAMES]
    try:
        message = str(error)[:_MESSAGE]
    except Exception:
        message = "<no text>"
    lines.append(f"{type(error).__name__}: {message}".removesuffix(": "))
    return Failed(cause or cause_of(error), "\n".join(lines))
