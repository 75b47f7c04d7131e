"""Runs pytest with a plugin that hands its tests to the host."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from mutgrade_pytest import StaticChecks, ignore_the_cache
from mutgrade_worker.dependence.names import argument_key
from mutgrade_worker.messages import Failed, Run
from mutgrade_worker.suite import UnsureError, describe
from mutgrade_worker_django import databases

from . import tuning
from .recipes import NAMESPACE
from .suite import PytestSuite

if TYPE_CHECKING:
    from mutgrade_worker.host import Host
    from mutgrade_worker.launch import Command

_VERSIONS = range(7, 10)
_UNSUPPORTED = {
    "collectonly": "--collect-only",
    "looponfail": "--looponfail",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "trace": "--trace",
    "usepdb": "--pdb",
}
Wrapper = Generator[None, Any, None]


class Plugin:
    """The worker's hooks."""

    def __init__(self, host: Host, static_checks: StaticChecks) -> None:
        self._host, self._static_checks = host, static_checks
        self._suite: PytestSuite
        self._error: BaseException | None = None
        # Collection is kept to the wanted paths, if any are given, and away from the imported.
        self._wanted: set[Path] | None = None
        self._imported: set[Path] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        tuning.turn_off_coverage(early_config)
        outcome = yield
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            self._host.answer(describe(outcome.excinfo[1].__cause__, "load"))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        for option, flag in _UNSUPPORTED.items():
            if getattr(config.option, option, False):
                raise UnsureError(f"{flag} is not supported")
        tuning.turn_off_xdist(config)
        ignore_the_cache(config)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        host, config = self._host, session.config
        tuning.silence(config)
        suite = self._suite = PytestSuite(session, self._static_checks)
        host.pause()
        if not (isinstance(host.job, Run) and host.prepared):
            return
        wanted, layout = host.job.tests, host.prepared.layout
        if layout:
            try:
                self._imported = suite.import_simple_files(layout, wanted)
            except Exception as error:
                host.answer(tuning.load_failure(error))
            if suite.names == (wanted or layout["names"]):
                with tuning.reporting_to(host):
                    host.collected(suite)
        if wanted is not None:
            files = {config.rootpath / name.partition("::")[0] for name in wanted}
            self._wanted = files.union(*(file.parents for file in files))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_unwanted = self._wanted is not None and collection_path not in self._wanted
        return True if is_unwanted or collection_path in self._imported else None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: Any) -> None:
        if report.when == "collect" and call.excinfo:
            self._host.answer(tuning.load_failure(call.excinfo.value))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        host, suite = self._host, self._suite
        with tuning.reporting_to(host):
            tuning.refuse_other_loops(session.config)
            suite.take_items(adopt=self._wanted is None)
            if self._imported and self._wanted is None and host.prepared:
                self._restore_order(session, host.prepared.layout["names"])
            if session.testsfailed or not (suite.names or self._wanted):
                raise UnsureError("pytest collected no tests")
            host.collected(suite)
            suite.release()
        return True

    def _namespace(self) -> dict[str, Any]:
        return self._suite.state

    def _restore_order(self, session: pytest.Session, usual: list[str]) -> None:
        """Puts imported and collected tests together, or has pytest collect them all."""
        if set(self._suite.names) == set(usual):
            self._suite.names = usual
        else:
            self._imported, self._suite.names = set(), []
            session.perform_collect()
            self._suite.take_items(adopt=False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        host = self._host
        is_namespace = fixturedef.argname == NAMESPACE and not fixturedef.baseid
        if host.surveyor:
            # A plugin's fixture can hand a library to code that never imports it.
            search, key = host.surveyor.search, argument_key(fixturedef.argname)
            search.add({key: fixturedef.func})
            if fixturedef.scope != "function" and not is_namespace:
                search.add_changeable([key])
        if is_namespace:
            fixturedef.func = self._namespace
        if fixturedef.scope == "function" or is_namespace:
            yield
            return
        piece = f"fixture {fixturedef.baseid}:{fixturedef.argname}"
        # Finalisers run last in, first out, so these two enclose the fixture's own.
        fixturedef.addfinalizer(host.shared_fixture_ended)
        host.shared_fixture_began()
        outcome = yield
        host.shared_fixture_ended()
        fixturedef.addfinalizer(host.shared_fixture_began)
        if (watch := host.watch) and not outcome.excinfo:
            watch.hold(piece, outcome.get_result())
            fixturedef.addfinalizer(lambda: watch.release(piece))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        yield
        self._error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not hasattr(report, "wasxfail") and not self._suite.failure:
            # With no error it is, say, a strict `xfail` that passed.
            text = Failed("assertion", report.longreprtext)
            self._suite.failure = text if self._error is None else tuning.failure(self._error)


def main(host: Host, command: Command) -> object:
    if int(pytest.__version__.partition(".")[0]) not in _VERSIONS:
        supported = f"{_VERSIONS[0]} to {_VERSIONS[-1]}"
        raise UnsureError(f"pytest {pytest.__version__} is not supported ({supported} are)")
    program = command.script or os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    sys.argv[:] = [program, *command.arguments]
    tuning.cache_rewritten_code(host.loader)
    databases.install(host)
    static_checks = StaticChecks()
    return int(pytest.main(plugins=[static_checks, Plugin(host, static_checks)]))
