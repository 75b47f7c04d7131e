"""Runs an item with pytest's own fixtures, but without the hooks and reports around them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.doctest import DoctestItem

from .recipes import has_nose_fixture
from .surroundings import SKIPS
from .tuning import is_pytests_own

# pytest's plugins act on these marks from the hooks that are left out.
_MARKS = {"filterwarnings", "skip", "skipif", "xfail"}
# Those of pytest's own fixtures that need none of those hooks.
_PLAIN_FIXTURES = {"doctest_namespace", "monkeypatch", "pytestconfig", "recwarn"}
_PLAIN_FIXTURES |= {"tmp_path_factory", "tmpdir_factory"}


def qualifies(item: Any) -> bool:
    return (
        type(item) in (pytest.Function, DoctestItem)
        and all(map(_PLAIN_FIXTURES.__contains__, _pytests_fixtures(item)))
        and not has_nose_fixture(getattr(item, "function", None))
        and not any(mark.name in _MARKS for mark in item.iter_markers())
        # With `request`, a test or a fixture can add a mark or a fixture as it runs.
        and not _takes_request(item)
    )


def _pytests_fixtures(item: Any) -> Iterator[str]:
    """Those that a test asks for by name, and not the ones that stand for its parameters."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    for name, chain in item._fixtureinfo.name2fixturedefs.items():
        is_named = name not in parameters and not name.startswith("_")
        if is_named and any(is_pytests_own(one.func) for one in chain):
            yield name


def _takes_request(item: Any) -> bool:
    info = item._fixtureinfo
    definitions = (one for chain in info.name2fixturedefs.values() for one in chain)
    ours = (one for one in definitions if not is_pytests_own(one.func))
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
