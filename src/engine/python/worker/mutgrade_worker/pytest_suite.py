"""Runs pytest with a plugin that hands its tests to the host."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from . import pytest_direct, pytest_tuning
from .messages import Failed, Run
from .suite import UnsureError, describe, distinct

if TYPE_CHECKING:
    from .host import Host
    from .launch import Command

_VERSIONS = range(7, 10)
_UNSUPPORTED = {
    "collectonly": "--collect-only",
    "looponfail": "--looponfail",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "trace": "--trace",
    "usepdb": "--pdb",
}
_ENDING_HOOKS = {"pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure"}
Wrapper = Generator[None, Any, None]


class PytestSuite:
    """The items of a session."""

    def __init__(self, plugin: Plugin, session: pytest.Session) -> None:
        self._plugin = plugin
        self.names = distinct(item.nodeid for item in session.items)
        self._items = dict(zip(self.names, session.items, strict=True))
        hooks = pytest_tuning.foreign_hooks(session.config)
        self._direct = pytest_direct.DirectTests(session.config)
        self._direct.adopt(self._items, hooks)
        # Errors in finalisers and threads can surface as warnings when pytest ends.
        self.must_finish = bool(hooks & _ENDING_HOOKS) or self._direct.warnings_are_errors
        self._loads_alone = not self.must_finish and plugin.collects_plainly(session.config, hooks)

    def run(self, name: str, following: str | None) -> Failed | None:
        if name in self._direct:
            return self._direct.run(name)
        item, plugin = self._items[name], self._plugin
        upcoming = None if following is None or following in self._direct else following
        self._direct.step_aside()
        plugin.failure = plugin.error = None
        with pytest_tuning.repeatable(item):
            item.config.hook.pytest_runtest_protocol(
                item=item, nextitem=self._items[upcoming] if upcoming else None
            )
        if not plugin.failure and (item.session.shouldstop or item.session.shouldfail):
            raise UnsureError("a plugin stopped the session")
        return plugin.failure

    def layout(self) -> Any:
        everything_is_direct = all(name in self._direct for name in self.names)
        return self._direct.layout() if self._loads_alone and everything_is_direct else None


class Plugin:
    """The worker's hooks."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._early_plugins = 0
        self._wanted_paths: set[Path] | None = None
        self.failure: Failed | None = None
        self.error: BaseException | None = None

    def collects_plainly(self, config: pytest.Config, hooks: set[str]) -> bool:
        """Whether importing the test files is all that collection does to the project."""
        takes_part = any(word in hook for hook in hooks for word in ("collect", "generate", "id"))
        return not takes_part and _conftests(config) == self._early_plugins

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        pytest_tuning.turn_off_coverage(early_config)
        outcome = yield
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            self._host.answer(describe(outcome.excinfo[1].__cause__, "load"))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        for option, flag in _UNSUPPORTED.items():
            if getattr(config.option, option, False):
                raise UnsureError(f"{flag} is not supported")
        pytest_tuning.turn_off_xdist(config)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        host, config = self._host, session.config
        pytest_tuning.quieten(config)
        self._early_plugins = _conftests(config)
        host.pause()
        if not (isinstance(host.job, Run) and host.prepared):
            return
        if layout := host.prepared.layout:
            pytest_direct.run_without_collecting(host, session, layout, host.job.tests)
        if host.job.tests is not None:
            files = {config.rootpath / name.partition("::")[0] for name in host.job.tests}
            self._wanted_paths = files.union(*(file.parents for file in files))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        wanted = self._wanted_paths
        return True if wanted is not None and collection_path not in wanted else None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: Any) -> None:
        if report.when == "collect" and call.excinfo:
            error = call.excinfo.value
            is_wrapped = isinstance(error, pytest.Collector.CollectError)
            self._host.answer(describe((is_wrapped and error.__cause__) or error, "load"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        with pytest_tuning.reporting_to(self._host):
            pytest_tuning.refuse_other_loops(session.config)
            is_partial = self._wanted_paths is not None
            if session.testsfailed or not (session.items or is_partial):
                raise UnsureError("pytest collected no tests")
            self._host.collected(PytestSuite(self, session))
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        host = self._host
        if fixturedef.scope == "function":
            yield
            return
        piece = f"fixture {fixturedef.baseid}:{fixturedef.argname}"
        # Finalisers run last in, first out, so these two enclose the fixture's own.
        fixturedef.addfinalizer(host.shared_fixture_ended)
        host.shared_fixture_began()
        outcome = yield
        host.shared_fixture_ended()
        fixturedef.addfinalizer(host.shared_fixture_began)
        if (
            (watch := host.watch)
            and not outcome.excinfo
            and fixturedef.argname != "doctest_namespace"
        ):
            watch.hold(piece, outcome.get_result())
            fixturedef.addfinalizer(lambda: watch.release(piece))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        yield
        self.error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not self.failure:
            self.failure = pytest_tuning.failure(report, self.error)


def _conftests(config: pytest.Config) -> int:
    return len(config.pluginmanager._conftest_plugins)


def main(host: Host, command: Command) -> object:
    if int(pytest.__version__.partition(".")[0]) not in _VERSIONS:
        supported = f"{_VERSIONS[0]} to {_VERSIONS[-1]}"
        raise UnsureError(f"pytest {pytest.__version__} is not supported ({supported} are)")
    program = command.script or os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
    sys.argv[:] = [program, *command.arguments]
    pytest_tuning.cache_rewritten_code(host.loader)
    return int(pytest.main(plugins=[Plugin(host)]))
