"""A pytest plugin that writes the result of each test."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest
from mutgrade_cause import cause_of
from mutgrade_results import Results


class Reporter:
    """Receives the reports, which under xdist come from other processes."""

    def __init__(self, root: str) -> None:
        self._results, self._root, self._start = Results(), root, os.getcwd()
        self._reports: dict[str, Any] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._results.add("failed", cause="load")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._results.add("started", name=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        known = self._reports.get(report.nodeid)
        if (
            known is None
            or (report.failed and not known.failed)
            or (known.passed and report.skipped)
        ):
            self._reports[report.nodeid] = report

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        report = self._reports.pop(nodeid, None)
        if report and report.outcome in ("passed", "failed", "skipped"):
            file = os.path.relpath(os.path.join(self._root, location[0]), self._start)
            cause = getattr(report, "mutgrade_cause", "assertion")
            line = (location[1] or 0) + 1
            self._results.add(report.outcome, name=nodeid, cause=cause, file=file, line=line)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus in (0, 1):
            self._results.add("ended")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    outcome = yield
    if call.excinfo:
        outcome.get_result().mutgrade_cause = cause_of(call.excinfo.value)


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(str(config.rootdir)))
