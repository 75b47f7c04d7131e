"""Copies and drops databases through the project's driver, where none of its code can see it.

As a script it drops those of one sandbox, and reads which from its input.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, NamedTuple

_SESSIONS = "FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND usename = session_user AND "
# How long a session may take to end.
_PATIENCE_SECONDS = 5


class Server(NamedTuple):
    """How to reach it."""

    driver: str
    parameters: dict[str, Any]
    # The application name of these connections, by which those of an ended process are found.
    session: str

    def connect(self, database: str | None) -> Session:
        parameters = {**self.parameters, "application_name": self.session}
        if database:
            parameters.pop("database", None)
            parameters["dbname"] = database
        connection = import_module(self.driver).connect(**parameters)
        connection.autocommit = True
        return Session(connection)

    @contextmanager
    def administration(self) -> Iterator[Administration]:
        driver = import_module(self.driver)
        try:
            session = self.connect("postgres")
        except driver.OperationalError:
            # Django too falls back to the project's database, only to make the others from it.
            session = self.connect(None)
        with closing(session):
            admin = Administration(session, driver.Error)
            admin.end_sessions("application_name", self.session)
            yield admin


class Session:
    """A connection in which each statement commits."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall()) if cursor.description else []

    def close(self) -> None:
        self._connection.close()


class Administration:
    """What is done to whole databases. Only mutgrade's own are ever dropped."""

    def __init__(self, session: Session, error: type[Exception]) -> None:
        self._run, self.error = session.run, error

    def databases(self) -> list[str]:
        return [name for (name,) in self._run("SELECT datname::text FROM pg_database")]

    def end_sessions(self, column: str, value: str) -> None:
        """A server does not notice that a client has gone until its statement ends."""
        statement = f"SELECT pg_terminate_backend(pid) {_SESSIONS}{column} = %s"
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._run(statement, value) and time.monotonic() < deadline:
            time.sleep(0.002)

    def drop(self, names: list[str]) -> None:
        for name in names:
            self.end_sessions("datname", name)
            self._run(f"DROP DATABASE IF EXISTS {_quoted(name)}")

    def copy(self, source: str, name: str) -> None:
        self.drop([name])
        self._run(f"CREATE DATABASE {_quoted(name)} TEMPLATE {_quoted(source)}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _clean_up() -> None:
    sys.path[:], variables, driver, parameters, prefix = json.load(sys.stdin)
    os.environ.update(variables)
    with Server(driver, parameters, prefix).administration() as admin:
        # One of these may be about to add a database.
        admin.end_sessions(f"left(application_name, {len(prefix)})", prefix)
        admin.drop([it for it in admin.databases() if it.startswith(prefix)])


if __name__ == "__main__":
    _clean_up()
