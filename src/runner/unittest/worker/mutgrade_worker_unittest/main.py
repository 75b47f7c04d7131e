"""Runs `python -m unittest` with a runner that hands its tests to the host."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mutgrade_worker.case_suite import CaseSuite, flatten
from mutgrade_worker.messages import Failed
from mutgrade_worker.suite import UnsureError, describe

if TYPE_CHECKING:
    from mutgrade_worker.host import Host
    from mutgrade_worker.launch import Command


def main(host: Host, command: Command) -> object:
    class Program(unittest.TestProgram):
        def createTests(self, *arguments: Any, **options: Any) -> None:  # noqa: N802
            try:
                super().createTests(*arguments, **options)
            except unittest.SkipTest:
                raise
            except Exception as error:
                host.answer(describe(error, "load"))
            for text in self.testLoader.errors:  # type: ignore[attr-defined]
                host.answer(Failed("load", "\n".join(text.splitlines()[-6:])))

    class Runner(unittest.TextTestRunner):
        def run(self, test: Any) -> Any:
            tests = list(flatten(test))
            if not tests:
                raise UnsureError("no tests were found")
            suite = CaseSuite(host, tests, buffer=self.buffer)

            def hand_over(_result: object) -> None:
                host.collected(suite)
                host.end_tests()

            # The standard runner sets the warning filters around the call.
            run: Callable[[Any], Any] = super().run
            return run(hand_over)

    sys.argv[:] = [f"{os.path.basename(sys.executable)} -m unittest", *command.arguments]
    return Program(module=None, testRunner=Runner)
