"""Gives a test what pytest's own plugins would, without the cost of calling their hooks.

That is captured output, the warning filters, a log handler that fails on a bad format string, and
the variable that names the current test.
"""

from __future__ import annotations

import logging
import os
import unittest
import warnings
from collections.abc import Callable
from typing import Any

import pytest
from _pytest.logging import LogCaptureHandler
from _pytest.warnings import catch_warnings_for_item
from mutgrade_worker.suite import UnsureError

SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
_RUNNING_HOOKS = ("runtest", "exception_interact", "warning_recorded", "assertion_pass")
_CURRENT_TEST = "PYTEST_CURRENT_TEST"


class Surroundings:
    """The surroundings of tests that are run without pytest's protocol."""

    def __init__(self, config: pytest.Config) -> None:
        self._plugins: Any = config.pluginmanager
        self._capture = self._plugins.get_plugin("capturemanager")
        self._handler = LogCaptureHandler()
        self._is_set = False
        with catch_warnings_for_item(config, config.hook, "runtest", None):
            self._filters = list(warnings.filters)
        self.warnings_are_errors = any(action == "error" for action, *_ in self._filters)

    def is_enough(self, foreign_hooks: set[str]) -> bool:
        """Whether the protocol would do nothing more for a test that has no special mark."""
        log_plugin = self._plugins.get_plugin("logging-plugin")
        return not (
            self.warnings_are_errors
            or any(word in hook for hook in foreign_hooks for word in _RUNNING_HOOKS)
            or not self._plugins.has_plugin("warnings")
            or log_plugin is None
            or log_plugin.log_level is not None
            or log_plugin._log_cli_enabled()
        )

    def perform(self, name: str, test: Callable[[], BaseException | None]) -> BaseException | None:
        """Runs `test`, which raises or returns its error. Gives the error if it is a failure."""
        self.set_up()
        os.environ[_CURRENT_TEST] = f"{name} (call)"
        try:
            with warnings.catch_warnings(record=True):
                warnings.filters[:] = self._filters  # type: ignore[index]
                error = test()
        except BaseException as raised:
            error = raised
        os.environ.pop(_CURRENT_TEST, None)
        if self._handler.records:
            self._handler.reset()
        if isinstance(error, UnsureError):
            raise error
        if isinstance(error, KeyboardInterrupt | pytest.exit.Exception):
            raise UnsureError("a test stopped the session")
        return None if isinstance(error, SKIPS) else error

    def set_up(self) -> None:
        if not self._is_set:
            self._is_set = True
            if self._capture:
                self._capture.resume_global_capture()
                self._capture.read_global_capture()
        logging.root.addHandler(self._handler)

    def clear(self) -> None:
        """Leaves things as pytest expects to find them before a test."""
        if self._is_set:
            self._is_set = False
            if self._capture:
                self._capture.suspend_global_capture(in_=False)
            logging.root.removeHandler(self._handler)
