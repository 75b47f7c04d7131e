"""Runs a command that ends in Django's runner, and hands that runner's tests to the host."""

from __future__ import annotations

import os
import sys
import unittest
from importlib.machinery import SourceFileLoader
from typing import TYPE_CHECKING, Any

from mutgrade_django import keep_to_one_process
from mutgrade_worker.case_suite import CaseSuite, flatten
from mutgrade_worker.messages import Rehearse, Unsure
from mutgrade_worker.suite import UnsureError, describe

from . import databases

if TYPE_CHECKING:
    from mutgrade_worker.host import Host
    from mutgrade_worker.launch import Command

# Django ends with this status if it cannot make a database.
_NO_DATABASE = 2


class DjangoSuite(CaseSuite):
    """A script or a runner of the project's may do more once the tests have run."""

    must_finish = True

    def resting_place(self, position: int) -> int:
        """A class keeps a transaction open, which a database outside the process cannot save."""
        classes = [type(test) for test in self.tests.values()]
        while position and classes[position - 1] is classes[position] and _is_in_server():
            position -= 1
        return position


def _is_in_server() -> bool:
    from django.db import connections

    return not all(map(databases.is_in_memory, connections.all()))


class Takeover:
    """Replaces the one step in which `DiscoverRunner` runs its suite."""

    def __init__(self, host: Host, module: Any) -> None:
        self._host, self._module = host, module
        self.has_begun = False
        runner = module.DiscoverRunner
        keep_to_one_process(runner)
        usual_build, usual_run = runner.build_suite, runner.run_suite

        def build_suite(own: Any, *arguments: Any, **options: Any) -> Any:
            # Workers must agree on the order.
            if getattr(own, "shuffle", False) is None:
                own.shuffle = 1
            return usual_build(own, *arguments, **options)

        def run_suite(own: Any, suite: Any, **options: Any) -> Any:
            try:
                self._check(own)
                tests = [*flatten(suite)]
                # The standard runner sets the warning filters around the call.
                return usual_run(own, lambda result: self._run(tests, result), **options)
            except UnsureError as error:
                host.answer(Unsure(str(error)))
            except BaseException as error:
                host.answer(Unsure(describe(error).output.rpartition("\n")[2]))

        runner.build_suite, runner.run_suite = build_suite, run_suite

    def _check(self, runner: Any) -> None:
        result = runner.get_test_runner_kwargs().get("resultclass")
        if self.has_begun:
            raise UnsureError("the command runs Django's runner more than once")
        self.has_begun = True
        if getattr(runner, "pdb", False):
            raise UnsureError("--pdb is not supported")
        if runner.test_runner is not unittest.TextTestRunner:
            raise UnsureError(f"{runner.test_runner.__name__} runs tests in a way of its own")
        if result not in (None, unittest.TextTestResult, self._module.DebugSQLTextTestResult):
            raise UnsureError(f"{result.__name__} takes part in the tests")

    def _run(self, tests: list[unittest.TestCase], result: Any) -> None:
        host = self._host
        for test in tests:
            if type(test).__name__ == "_FailedTest":
                host.answer(describe(vars(test)["_exception"], "load"))
        if not tests:
            raise UnsureError("no tests were found")
        host.pause()
        if isinstance(host.job, Rehearse):
            result.failures.append((tests[0], ""))
        else:
            host.collected(DjangoSuite(host, tests, buffer=result.buffer))
        result.testsRun = len(tests)


def main(host: Host, command: Command) -> object:
    databases.install(host)
    # None of these reads the settings, so they are loaded before the first pause.
    import django.core.management.commands.migrate
    import django.test.runner

    takeover = Takeover(host, django.test.runner)
    host.needs_rehearsal = True
    program = command.script or os.path.join(django.__path__[0], "__main__.py")
    sys.argv[:] = [program, *command.arguments]
    try:
        _run_as_main(os.path.abspath(program))
    except SystemExit as error:
        if takeover.has_begun or error.code in (None, 0, _NO_DATABASE):
            raise
        host.answer(describe(error.__context__ or error, "load"))
    except Exception as error:
        if takeover.has_begun or isinstance(error, django.db.OperationalError | UnsureError):
            raise
        host.answer(describe(error, "load"))
    return 0


def _run_as_main(path: str) -> None:
    """The loader is asked for the code, since the script may have mutants too."""
    code = SourceFileLoader("__main__", path).get_code("__main__")
    assert code
    names = vars(sys.modules["__main__"])
    names["__file__"] = path
    exec(code, names)
