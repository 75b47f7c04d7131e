"""The tests of a pytest session, each run in the cheapest way that will do for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from _pytest.doctest import DoctestItem
from mutgrade_pytest import StaticChecks
from mutgrade_worker.dependence.names import argument_key
from mutgrade_worker.messages import Failed
from mutgrade_worker.suite import UnsureError, distinct

from . import lean, tuning
from .direct import DirectTests
from .surroundings import SKIPS, Surroundings

_ENDING_HOOKS = {"pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure"}
_COLLECTING_HOOKS = ("collect", "generate", "parametrize")


class PytestSuite:
    """Made before collection, which it may shorten."""

    def __init__(self, session: pytest.Session, static_checks: StaticChecks) -> None:
        self.names: list[str] = []
        self.must_finish = False
        # The value of `doctest_namespace`, which outlives a teardown that only the worker makes.
        self.state: dict[str, Any] = {}
        # What the protocol has said of the current test.
        self.failure: Failed | None = None
        self._session, self._static_checks = session, static_checks
        self._items: dict[str, pytest.Item] = {}
        self._surroundings = Surroundings(session.config)
        self._skips_protocol = False
        self._direct = DirectTests(session.config, self._surroundings, self.state)
        self._conftests = tuning.count_conftests(session.config)

    def import_simple_files(self, layout: Any, wanted: list[str] | None) -> set[Path]:
        """Imports the files that need no collection, and says which they are."""
        done, chosen = set(), set(wanted or ())
        self._surroundings.set_up()
        for file, contents in layout["files"].items():
            if wanted is None or not chosen.isdisjoint(contents[1]):
                path = Path(file).absolute()
                try:
                    if self._direct.load(self._session, path, contents):
                        done.add(path)
                except SKIPS:
                    pass
        self._surroundings.clear()
        self.names = [name for name in wanted or layout["names"] if name in self._direct]
        return done

    def take_items(self, *, adopt: bool) -> None:
        """Adds what pytest collected. To `adopt` is to look for simple tests among them."""
        config, items = self._session.config, self._session.items
        self._items = dict(zip(distinct(item.nodeid for item in items), items, strict=True))
        self.names = [*dict.fromkeys([*self.names, *self._items])]
        hooks = tuning.foreign_hooks(config)
        self._skips_protocol = self._surroundings.is_enough(hooks)
        # Errors in finalisers and threads can surface as warnings when pytest ends.
        self.must_finish = bool(hooks & _ENDING_HOOKS) or self._surroundings.warnings_are_errors
        calls_tests = any("pyfunc" in hook or "fixture" in hook for hook in hooks)
        if adopt and self._skips_protocol and not calls_tests:
            self._direct.adopt(self._items)

    def layout(self) -> Any:
        config = self._session.config
        hooks = tuning.foreign_hooks(config)
        if (
            self.must_finish
            or any(word in hook for hook in hooks for word in _COLLECTING_HOOKS)
            or tuning.count_conftests(config) != self._conftests
        ):
            return None
        files = self._direct.layout(self._items)
        return {"names": self.names, "files": files} if files else None

    def run(self, name: str, following: str | None) -> Failed | None:
        if name in self._direct:
            return self._direct.run(name)
        item = self._items[name]
        upcoming = (
            None if following is None or following in self._direct else self._items[following]
        )
        with tuning.repeatable(item):
            if self._skips_protocol and lean.qualifies(item):
                error = self._surroundings.perform(name, partial(lean.run, item, upcoming))
                return None if error is None else tuning.failure(error)
            return self._run_protocol(item, upcoming)

    def _run_protocol(self, item: pytest.Item, following: pytest.Item | None) -> Failed | None:
        self._surroundings.clear()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        failure, self.failure = self.failure, None
        if failure:
            item.session.testsfailed = 0  # The caller decides whether it counts.
        if not failure and (item.session.shouldstop or item.session.shouldfail):
            raise UnsureError("a plugin stopped the session")
        return failure

    def tear_down(self) -> bool:
        state: Any = self._session._setupstate
        is_idle = not state.stack
        return (
            is_idle or self._surroundings.perform("", partial(state.teardown_exact, None)) is None
        )

    def resting_place(self, position: int) -> int:
        return position

    def is_static_check(self, name: str) -> bool:
        return self._items.get(name) in self._static_checks.found

    def is_run_by_library(self, name: str) -> bool:
        item = self._items.get(name)
        return item is not None and not isinstance(item, pytest.Function | DoctestItem)

    def namespaces(self) -> Iterator[Mapping[str, object]]:
        yield self.state
        for item in self._items.values():
            if hasattr(item, "callspec"):
                yield {argument_key(name): value for name, value in item.callspec.params.items()}

    def release(self) -> None:
        self._surroundings.clear()
