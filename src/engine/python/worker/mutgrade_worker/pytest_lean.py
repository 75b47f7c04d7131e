"""Runs an item with pytest's own fixtures, but without the hooks and reports around them."""

from __future__ import annotations

from typing import Any

import pytest
from _pytest.doctest import DoctestItem

from .pytest_stage import SKIPS

# pytest's plugins act on these marks, and serve these fixtures, from the hooks that are left out.
_MARKS = {"filterwarnings", "skip", "skipif", "xfail"}
_FIXTURES = {"caplog", "capfd", "capfdbinary", "capsys", "capsysbinary", "capteesys", "subtests"}
_FIXTURES |= {"tmp_path", "tmpdir"}


def qualifies(item: Any) -> bool:
    return (
        type(item) in (pytest.Function, DoctestItem)
        and _FIXTURES.isdisjoint(item.fixturenames)
        and not any(mark.name in _MARKS for mark in item.iter_markers())
        # With `request`, a test or a fixture can add a mark or a fixture as it runs.
        and not _takes_request(item)
    )


def _takes_request(item: Any) -> bool:
    info = item._fixtureinfo
    definitions = (one for chain in info.name2fixturedefs.values() for one in chain)
    ours = (one for one in definitions if not str(one.func.__module__).startswith("_pytest"))
    return any("request" in one.argnames for one in (info, *ours))


def run(item: Any, following: pytest.Item | None) -> BaseException | None:
    """Gives the error of the set-up or the call. An error of the teardown is raised."""
    if not item._request:
        item._initrequest()
    state, error = item.session._setupstate, None
    try:
        state.setup(item)
        item.runtest()
    except BaseException as raised:
        error = raised
    try:
        state.teardown_exact(following)
    except SKIPS:
        pass
    finally:
        item._request, item.funcargs = False, None
    return error
