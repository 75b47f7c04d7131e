"""Turns off what pytest does only for a human reader. Most use of its private parts is here."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite
from mutgrade_worker.messages import Failed, Unsure
from mutgrade_worker.suite import UnsureError, describe

if TYPE_CHECKING:
    from mutgrade_worker.host import Host
    from mutgrade_worker.mutation.loader import Loader

_REPORTERS = ("terminalreporter", "lfplugin", "nfplugin")


def turn_off_coverage(config: pytest.Config) -> None:
    """pytest-cov starts only when given a source. Its gate is no test."""
    config.known_args_namespace.cov_source = []


def turn_off_xdist(config: pytest.Config) -> None:
    if hasattr(config.option, "numprocesses"):
        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])


def cache_rewritten_code(loader: Loader) -> None:
    usual = rewrite._rewrite_test

    def rewrite_test(fn: Path, config: pytest.Config) -> Any:
        if not sys.dont_write_bytecode:
            return usual(fn, config)
        # The first of the pair serves only to write a `.pyc` file.
        code = loader.cached("rewrite", str(fn), fn.read_bytes(), lambda: usual(fn, config)[1])
        return None, code

    rewrite._rewrite_test = rewrite_test


def silence(config: pytest.Config) -> None:
    """Stops progress lines, tracebacks and the comparison of unequal values."""
    config.option.maxfail = 0
    node: Any = pytest.Item
    node._repr_failure_py = lambda *_, **__: ""
    silenced = [config.pluginmanager.get_plugin(name) for name in _REPORTERS]
    for name in ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish"):
        hook = getattr(config.hook, name)
        for implementation in hook.get_hookimpls():
            if implementation.plugin in silenced:
                hook._remove_plugin(implementation.plugin)
    compare = config.hook.pytest_assertrepr_compare
    for implementation in compare.get_hookimpls():
        compare._remove_plugin(implementation.plugin)


def is_pytests_own(function: object) -> bool:
    """Goes by its globals, which a wrapper cannot take over as it does the name of a module."""
    return str(getattr(function, "__globals__", {}).get("__name__")).startswith("_pytest.")


def _is_foreign(implementation: Any) -> bool:
    module = str(getattr(implementation.function, "__module__", ""))
    return module.partition(".")[0] not in ("_pytest", "mutgrade_pytest", __package__)


def foreign_hooks(config: pytest.Config) -> set[str]:
    """The hooks that a plugin or a conftest file implements."""
    hooks = vars(config.pluginmanager.hook).items()
    return {name for name, hook in hooks if any(map(_is_foreign, hook.get_hookimpls()))}


def count_conftests(config: pytest.Config) -> int:
    return len(config.pluginmanager._conftest_plugins)


def refuse_other_loops(config: pytest.Config) -> None:
    for one in config.hook.pytest_runtestloop.get_hookimpls():
        if _is_foreign(one) and not (one.hookwrapper or getattr(one, "wrapper", False)):
            raise UnsureError(f"{os.path.basename(one.plugin_name)} runs tests in a way of its own")


@contextmanager
def reporting_to(host: Host) -> Iterator[None]:
    """pytest would make an internal error of whatever escapes a hook, and lose the reason."""
    try:
        yield
    except UnsureError as error:
        host.answer(Unsure(str(error)))
    except BaseException as error:
        host.answer(Unsure(describe(error).output.rpartition("\n")[2]))


@contextmanager
def repeatable(item: Any) -> Iterator[None]:
    """Undoes what running an item does to it, so that it can run again."""
    doctest = getattr(item, "dtest", None)
    names = doctest and doctest.globs.copy()
    yield
    item._report_sections.clear()
    item.user_properties.clear()
    if doctest:
        doctest.globs.clear()
        doctest.globs.update(names)
    elif isinstance(item, pytest.Function) and item.cls:
        # Otherwise the next run would get the same instance of the class.
        vars(item).pop("_instance", None)
        item._obj = None


def failure(error: BaseException) -> Failed:
    first: Any = error
    if type(error).__name__ == "MultipleDoctestFailures":
        first = first.failures[0]
    if type(first).__name__ == "DocTestFailure":
        source, want = first.example.source, first.example.want
        return Failed("assertion", f">>> {source}Expected:\n{want}Got:\n{first.got}")
    if type(first).__name__ == "UnexpectedException":
        return describe(first.exc_info[1])
    return describe(error)


def load_failure(error: BaseException) -> Failed:
    is_wrapped = isinstance(error, pytest.Collector.CollectError)
    return describe((is_wrapped and error.__cause__) or error, "load")
