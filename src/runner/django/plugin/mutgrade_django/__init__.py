"""Gives each sandbox its own test databases, in whatever process Django makes them.

Every Python of a run may load this, so it imports nothing until Django does.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Asks for the result of each test.
_REPORTER_VARIABLE = "MUTGRADE_DJANGO_REPORTER"
_is_installed = False


def install() -> None:
    global _is_installed
    if _is_installed or not has_django():
        return
    _is_installed = True
    after_import("django.db.backends.base.creation", _make_server_private)
    after_import("django.db.backends.sqlite3.creation", _make_file_private)
    if os.environ.pop(_REPORTER_VARIABLE, None):
        after_import("django.test.runner", _add_reporter)


def has_django() -> bool:
    return "django" in sys.modules or PathFinder.find_spec("django") is not None


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    """Calls `patch` with this module once it is loaded, after the patches asked for earlier."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.patches.setdefault(name, []).append(patch)


class _Finder:
    def __init__(self) -> None:
        self.patches: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = name in self.patches and PathFinder.find_spec(name, path, target)
        if not spec:
            return None
        usual = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            usual(module)
            for patch in self.patches[name]:
                patch(module)

        spec.loader.exec_module = exec_module
        return spec


_finder = _Finder()


def _make_server_private(module: Any) -> None:
    from . import private

    private.patch_servers(module.BaseDatabaseCreation)


def _make_file_private(module: Any) -> None:
    from . import private

    private.patch_sqlite(module.DatabaseCreation)


def _add_reporter(module: Any) -> None:
    from mutgrade_unittest_reporter import Result

    runner = module.DiscoverRunner
    usual = runner.get_resultclass
    runner.get_resultclass = lambda self: usual(self) or Result
    keep_to_one_process(runner)


def keep_to_one_process(runner: Any) -> None:
    """Turns `--parallel` off in this class of runner."""
    usual = runner.build_suite

    def build_suite(self: Any, *arguments: Any, **options: Any) -> Any:
        self.parallel = min(self.parallel, 1)
        return usual(self, *arguments, **options)

    runner.build_suite = build_suite
