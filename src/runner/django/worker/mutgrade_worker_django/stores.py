"""Saves a test database under a label, and puts it back as it was."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from typing import Any, Protocol

from mutgrade_django import private
from mutgrade_django.postgresql import Session
from mutgrade_worker import RUNNERS_FOLDER

FOLDER = os.path.join(RUNNERS_FOLDER, "databases")
# Every table that a test could change, the catalog included.
_TABLES = """
    SELECT oid::regclass::text, relkind::text FROM pg_class
    WHERE relkind IN ('r', 'm', 'S') AND relispopulated AND NOT relisshared
    AND relpersistence <> 't' AND relname !~ '^pg_statistic'
    AND (relnamespace <> 'pg_catalog'::regnamespace OR has_table_privilege(oid, 'SELECT'))
"""


class Store(Protocol):
    """One test database."""

    # It is the same in each process of a worker.
    key: str

    def save(self, label: str) -> None: ...

    def restore(self, label: str) -> None: ...


class Memory:
    """SQLite in memory. A fork has a copy of it, so only another load needs it saved."""

    def __init__(self, connection: Any, name: str) -> None:
        self._connection, self.key = connection, private.digest(name)

    def save(self, label: str) -> None:
        _remove(path := _path(self.key, label))
        with closing(sqlite3.connect(path)) as saved:
            self._connection.connection.backup(saved)

    def restore(self, label: str) -> None:
        with closing(sqlite3.connect(_path(self.key, label))) as saved:
            saved.backup(self._connection.connection)


class File:
    """SQLite in a file of the sandbox."""

    def __init__(self, connection: Any, name: str) -> None:
        self._connection, self.path = connection, os.path.abspath(name)
        self.key = private.digest(self.path)

    def save(self, label: str) -> None:
        self._connection.close()
        _remove(path := _path(self.key, label))
        with closing(sqlite3.connect(self.path)) as live, closing(sqlite3.connect(path)) as saved:
            live.backup(saved)

    def restore(self, label: str) -> None:
        self._connection.close()
        _remove(self.path)
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        shutil.copyfile(_path(self.key, label), self.path)


class PostgreSQL:
    """To copy a database is slow, and most tests roll back all but its sequences."""

    def __init__(self, connection: Any, name: str) -> None:
        self._connection, self._name = connection, name
        self._server = private.server_of(connection, name)
        self.key = private.digest(self._server.parameters, name)
        # For the label that this process saved last: a query, its answer, and what sets sequences.
        self._label = self._survey = self._rewind = ""
        self._rows: list[Any] = []

    def save(self, label: str) -> None:
        close(self._connection)
        with self._server.administration() as admin:
            self._label = ""
            with suppress(admin.error), closing(self._server.connect(self._name)) as session:
                self._take_stock(session)
                self._label = label
            admin.copy(self._name, self._copy(label))

    def restore(self, label: str) -> None:
        close(self._connection)
        with self._server.administration() as admin:
            admin.end_sessions("datname", self._name)
            if label == self._label:
                with suppress(admin.error), closing(self._server.connect(self._name)) as session:
                    if self._rows_now(session) == self._rows:
                        session.run(self._rewind)
                        return
            admin.copy(self._copy(label), self._name)

    def _copy(self, label: str) -> str:
        return f"{private.PREFIX}s{self.key}{label}"

    def _take_stock(self, session: Session) -> None:
        """Each row names the transaction that wrote it, so no write keeps both count and sum."""
        relations = session.run(_TABLES)
        self._survey = " UNION ALL ".join(
            f"SELECT {at}, count(*), sum(xmin::text::bigint) FROM ONLY {name}"
            for at, (name, kind) in enumerate(relations)
            if kind != "S"
        )
        self._rows = self._rows_now(session)
        self._rewind = "SET synchronous_commit = off;"
        for name in (name for name, kind in relations if kind == "S"):
            state = f"SELECT tableoid::bigint, last_value, is_called FROM {name}"
            ((sequence, value, is_called),) = session.run(state)
            self._rewind += f"SELECT setval({sequence}::oid::regclass, {value}, {is_called});"

    def _rows_now(self, session: Session) -> list[Any]:
        # A table that hides rows then fails the query.
        session.run("SET row_security = off; SET jit = off")
        return sorted(session.run(self._survey))


def close(connection: Any) -> None:
    connection.close()
    if connection.alias in getattr(connection, "_connection_pools", ()):
        connection.close_pool()


def _path(key: str, label: str) -> str:
    os.makedirs(FOLDER, exist_ok=True)
    return os.path.join(FOLDER, f"{key}-{label}.sqlite3")


def _remove(database: str) -> None:
    for ending in ("", "-journal", "-shm", "-wal"):
        with suppress(FileNotFoundError):
            os.remove(database + ending)
