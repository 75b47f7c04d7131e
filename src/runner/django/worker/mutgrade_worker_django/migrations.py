"""Runs the migrations once for a worker, where no mutant can change what they do.

A mutant in code that runs at import needs a new load, and Django then makes the database again. All
of that is left to Django but the migrations themselves. Their result is saved if they have used
none of the project but their own text, and is put back if all that led up to them is as it was.
"""

from __future__ import annotations

import ast
import json
import os
import re
import sys
from _lsprof import Profiler
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.db import connections
from django.db.migrations.executor import MigrationExecutor
from django.db.models.sql import Query
from django.utils.functional import Promise
from mutgrade_worker.dependence.names import is_project_file, is_project_module

from .stores import FOLDER, Store

if TYPE_CHECKING:
    from mutgrade_worker.host import Host

_LABEL = "m"
# With these a migration gets at the project's code, or at its present models, without importing it.
_GATEWAYS = {"__import__", "import_module", "import_string", "get_user_model", "django.apps"}
_NAME_FIELDS = ("attr", "id", "module", "name")


class _Statements:
    """A digest of the SQL that a connection runs."""

    def __init__(self) -> None:
        self.digest = sha256()

    def __call__(self, execute: Callable[..., Any], sql: object, values: object, *rest: Any) -> Any:
        self.digest.update(ascii((sql, values)).encode())
        return execute(sql, values, *rest)


class Migrations:
    """Stands in for the first migration of each new test database."""

    def __init__(self, host: Host, own_work: Callable[[], AbstractContextManager[None]]) -> None:
        self._host, self._own_work = host, own_work
        self._expected: dict[str, tuple[Store, _Statements]] = {}
        usual = MigrationExecutor.migrate

        def migrate(executor: Any, targets: Any, plan: Any = None, *rest: Any, **more: Any) -> Any:
            run = partial(usual, executor, targets, plan, *rest, **more)
            expected = self._expected.pop(executor.connection.alias, None)
            if expected is None:
                return run()
            executor.connection.execute_wrappers.remove(expected[1])
            is_whole = plan and set(targets) == set(executor.loader.graph.leaf_nodes())
            return self._migrate(executor, plan, *expected, run) if is_whole else run()

        MigrationExecutor.migrate = migrate

    def expect(self, connection: Any, store: Store) -> None:
        statements = _Statements()
        self._expected[connection.alias] = store, statements
        connection.execute_wrappers.insert(0, statements)

    def _migrate(
        self, executor: Any, plan: Any, store: Store, before: _Statements, run: Callable[[], Any]
    ) -> Any:
        steps = [(it.app_label, it.name, backwards) for it, backwards in plan]
        before.digest.update(ascii((steps, _settings())).encode())
        key, record = before.digest.hexdigest(), Path(FOLDER, f"{store.key}.key")
        saved = record.read_text() if record.exists() else None
        if saved == key:
            with self._own_work():
                store.restore(_LABEL)
            _forget_types()
            return executor.loader.project_state()
        files = {sys.modules[type(it).__module__].__file__ or "" for it, _ in plan}
        if (saved and self._host.loader.patch) or any(map(self._may_use_project, files)):
            return run()
        state, is_self_contained = self._observe(executor.connection, files, run)
        if is_self_contained:
            with self._own_work():
                record.unlink(missing_ok=True)
                store.save(_LABEL)
                record.parent.mkdir(exist_ok=True)
                record.write_text(key)
        return state

    def _may_use_project(self, file: str) -> bool:
        root = self._host.root
        if not is_project_file(file, root):
            return False
        if self._host.loader.mutated_file(file) or not file.endswith(".py"):
            return True
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                return True
            for name in filter(None, (getattr(node, it, None) for it in _NAME_FIELDS)):
                is_import = isinstance(node, ast.alias | ast.ImportFrom)
                if name in _GATEWAYS or (is_import and _is_in_project(name, root)):
                    return True
        return False

    def _observe(
        self, connection: Any, files: set[str], run: Callable[[], Any]
    ) -> tuple[Any, bool]:
        """Migrates, and says whether that used only `files` and changed only this database."""
        profiler, usual_init, touched = Profiler(subcalls=False, builtins=False), Query.__init__, []

        def init(query: Any, model: Any, *arguments: Any, **options: Any) -> None:
            if model is not None and model._meta.apps is apps:
                touched.append(model)
            usual_init(query, model, *arguments, **options)

        if sys.getprofile() is not None:
            return run(), False
        try:
            profiler.enable()
        except ValueError:  # From Python 3.12, another profiler shows in this way.
            return run(), False
        others, elsewhere = [it for it in connections.all() if it is not connection], _Statements()
        Query.__init__, effects = init, self._host.effects.pending()
        for other in others:
            other.execute_wrappers.append(elsewhere)
        try:
            state = run()
        finally:
            profiler.disable()
            Query.__init__ = usual_init
            for other in others:
                other.execute_wrappers.remove(elsewhere)
        ran = {getattr(entry.code, "co_filename", "<") for entry in profiler.getstats()} - files
        return state, not (
            touched
            or effects != self._host.effects.pending()
            or elsewhere.digest.digest() != sha256().digest()
            or any(is_project_file(it, self._host.root) for it in ran if not it.startswith("<"))
        )


def _is_in_project(module: str, root: str) -> bool:
    """A function may import what has not been loaded yet."""
    top = module.partition(".")[0]
    if top in sys.modules:
        return is_project_module(sys.modules[top], root)
    paths = (os.path.join(folder, top + end) for folder in sys.path for end in ("", ".py"))
    return any(os.path.exists(it) and is_project_file(it, root) for it in paths)


def _settings() -> object:
    """Their values. Asking for one by name may raise a warning."""

    def describe(value: object) -> str:
        if isinstance(value, Promise):
            # Its text would have Django load the translations.
            value = value.__reduce__()[1][1:3]
        elif " at 0x" in repr(value) and not callable(value):
            value = (type(value), getattr(value, "__dict__", None))
        return re.sub(r" at 0x[0-9a-f]+", "", repr(value))

    found, holder = [], settings._wrapped
    while holder is not None:
        for name, value in vars(holder).items():
            if name.isupper():
                try:
                    found.append((name, json.dumps(value, default=describe)))
                except (TypeError, ValueError):
                    found.append((name, describe(value)))
        holder = vars(holder).get("default_settings")
    return found


def _forget_types() -> None:
    """A migration that adds an extension has Django look up PostgreSQL's types again."""
    signals = sys.modules.get("django.contrib.postgres.signals")
    for value in vars(signals).values() if signals else ():
        getattr(value, "cache_clear", bool)()
