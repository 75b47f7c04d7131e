"""A pytest plugin that keeps a run to its real tests, and to all of them.

Linters, formatters and type checkers add items to a session. Such a static check is known by what
it does: it is about the project's source text, and runs none of the project's code.
"""

from __future__ import annotations

import os
import sys
import threading
from _lsprof import Profiler
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

import pytest
from _pytest.doctest import DoctestItem

sys.path.append(os.path.abspath(os.path.join(__file__, "../../../django/plugin")))
import mutgrade_django

sys.path.pop()

# With these, what an earlier run left in the cache decides which tests run, or in which order.
_CACHE_OPTIONS = ("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset")
# pytest may start in one package and test its neighbours too, so this is all of the project's copy.
_ROOT = os.path.realpath(os.path.join(__file__, "../../../../live/files")) + os.sep
_CHILDREN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "children")
_LOG_VARIABLE = "MUTGRADE_CHILD_LOG"
# A child that is started with one of these words may not load our `sitecustomize`.
_ESCAPES = ("-E", "-I", "-S", "env", "PYTHONPATH")


def _in_project(path: str) -> bool:
    return (os.path.abspath(path) + os.sep).startswith(_ROOT) and "-packages" not in path


class Activity:
    """What one item did while it ran."""

    def __init__(self, item: pytest.Item) -> None:
        self.is_about_source = item.path.suffix in (".py", ".pyi")
        # It is also set where the item could not be followed.
        self.ran_code = False
        plugins = item.config.pluginmanager.get_plugins()
        modules = [*plugins, *(sys.modules.get(cls.__module__) for cls in type(item).__mro__)]
        self._plugin_files = {getattr(module, "__file__", None) for module in modules}

    def ran(self, code: CodeType | str) -> None:
        file = code.co_filename if isinstance(code, CodeType) else ""
        if file.startswith("<"):
            self.ran_code |= file.startswith("<doctest")
        elif file and file not in self._plugin_files:
            self.ran_code |= _in_project(file)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and str(arguments[0]).endswith(".py"):
            self.is_about_source |= _in_project(str(arguments[0]))
        elif event == "subprocess.Popen":
            self._started(arguments[1], arguments[3])
        elif event == "os.system":
            self._started(arguments, None)
        elif event == "os.fork":
            self.ran_code = True

    def _started(self, command: Any, variables: Any) -> None:
        words = [word for part in command for word in os.fsdecode(part).split()]
        path = (os.environ if variables is None else variables).get("PYTHONPATH", "")
        escapes = any(word.partition("=")[0] in _ESCAPES for word in words)
        self.ran_code |= escapes or _CHILDREN not in str(path)
        self.is_about_source |= any(
            _in_project(word) and (word.endswith(".py") or os.path.isdir(word)) for word in words
        )


@contextmanager
def _following_calls(activity: Activity) -> Iterator[None]:
    def in_thread(frame: FrameType, _event: str, _argument: object) -> None:
        activity.ran(frame.f_code)

    profiler, is_free = Profiler(subcalls=False, builtins=False), sys.getprofile() is None
    try:
        if is_free:
            profiler.enable()
    except ValueError:  # From Python 3.12, another profiler shows in this way.
        is_free = False
    if not is_free:
        activity.ran_code = True
        yield
        return
    threading.setprofile(in_thread)
    try:
        yield
    finally:
        profiler.disable()
        threading.setprofile(None)
        for entry in profiler.getstats():
            activity.ran(entry.code)


@contextmanager
def _following_children(activity: Activity) -> Iterator[None]:
    log = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"mutgrade-child-{os.getpid()}")
    path = os.pathsep.join(filter(None, [_CHILDREN, os.environ.get("PYTHONPATH")]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", path)
        patch.setenv(_LOG_VARIABLE, os.pathsep.join([log, _ROOT]))
        yield
    with suppress(FileNotFoundError), open(log) as lines:
        events = lines.read().split()
        os.remove(log)
        activity.ran_code |= "exec" in events
        activity.is_about_source |= "open" in events


class StaticChecks:
    """Finds the items that are static checks, and turns their failures into skips."""

    def __init__(self) -> None:
        self.found: set[pytest.Item] = set()
        self._activity: Activity | None = None
        self._is_auditing = False

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._activity:
            self._activity.audit(event, arguments)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        if isinstance(item, pytest.Function | DoctestItem):
            yield
            return
        if not self._is_auditing:
            self._is_auditing = True
            sys.addaudithook(self._audit)
        activity = self._activity = Activity(item)
        with _following_children(activity), _following_calls(activity):
            yield
        self._activity = None
        if activity.is_about_source and not activity.ran_code:
            self.found.add(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and item in self.found:
            report.outcome = "skipped"
            report.longrepr = str(item.path), 1, "Skipped: a static check is no test"


def ignore_the_cache(config: pytest.Config) -> None:
    options = vars(config.option)
    options.update(dict.fromkeys(options.keys() & _CACHE_OPTIONS, False))


def _stay_out_of_child_sessions(config: pytest.Config) -> None:
    """A session that a test starts is the test's own affair, but those of xdist are not."""
    has_workers = getattr(config.option, "dist", "no") != "no"
    names = os.environ.get("PYTEST_PLUGINS", "").split(",")
    if __name__ in names and (hasattr(config, "workerinput") or not has_workers):
        del os.environ["PYTEST_PLUGINS"]
        if others := [name for name in names if name != __name__]:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    _stay_out_of_child_sessions(config)
    ignore_the_cache(config)
    mutgrade_django.install()
    config.pluginmanager.register(StaticChecks())
