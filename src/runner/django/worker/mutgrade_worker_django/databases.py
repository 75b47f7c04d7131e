"""Gives each fork the test databases as its server had them, and connections of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import mutgrade_django
from mutgrade_django import after_import
from mutgrade_worker.messages import Unsure

if TYPE_CHECKING:
    from mutgrade_worker.host import Host

    from .migrations import Migrations
    from .stores import Store


def install(host: Host) -> None:
    if mutgrade_django.has_django():
        mutgrade_django.install()
        host.outside = Databases(host)


class Databases:
    """Follows Django as it connects and makes test databases, under any runner."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._connections: WeakSet[Any] = WeakSet()
        # Those that a fork does not copy.
        self._stores: dict[str, Store] = {}
        self._migrations: Migrations | None = None
        base, sqlite = "django.db.backends.base", "django.db.backends.sqlite3"
        after_import(f"{base}.base", lambda it: self._follow(it.BaseDatabaseWrapper))
        after_import(f"{base}.creation", lambda it: self._take_over(it.BaseDatabaseCreation))
        after_import(f"{sqlite}.creation", lambda it: self._take_over(it.DatabaseCreation))

    def release(self) -> None:
        for connection in [it for it in self._connections if not is_in_memory(it)]:
            if connection.connection and not connection.get_autocommit():
                self._host.answer(Unsure("a database transaction is open between tests"))
            with self.own_work():
                from .stores import close

                close(connection)

    def save(self, slot: int) -> None:
        for store in self._stores.values():
            with self.own_work():
                store.save(str(slot))

    def restore(self, slot: int) -> None:
        for store in self._stores.values():
            with self.own_work():
                store.restore(str(slot))
            self._host.effects.left_files = True

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """What it touches is no test's doing, and what fails in it is no mutant's."""
        try:
            with self._host.effects.unseen():
                yield
        except (Exception, SystemExit) as error:
            cause = str(error.__context__ if isinstance(error, SystemExit) else error)
            self._host.answer(Unsure("the test database failed: " + cause.partition("\n")[0]))

    def _follow(self, wrapper: Any) -> None:
        usual = wrapper.connect

        def connect(connection: Any) -> None:
            self._connections.add(connection)
            usual(connection)

        wrapper.connect = connect

    def _take_over(self, creation: Any) -> None:
        usual, usual_destroy = creation._create_test_db, creation._destroy_test_db

        def create(own: Any, *arguments: Any, **options: Any) -> Any:
            # The children of the load server each start with no database.
            self._host.pause()
            with self.own_work():
                self._add(own.connection, own._get_test_db_name())
                return usual(own, *arguments, **options)

        def destroy(own: Any, *arguments: Any) -> None:
            """On a server it is left for the next fork, and goes with the sandbox."""
            if own.connection.vendor == "sqlite":
                usual_destroy(own, *arguments)

        creation._create_test_db, creation._destroy_test_db = create, destroy

    def _add(self, connection: Any, name: str) -> None:
        from . import stores
        from .migrations import Migrations

        store: Store
        if connection.vendor == "postgresql":
            store = self._stores[connection.alias] = stores.PostgreSQL(connection, name)
        elif connection.vendor != "sqlite":
            self._host.answer(Unsure(f"test databases on {connection.vendor} are not supported"))
        elif connection.creation.is_in_memory_db(name):
            store = stores.Memory(connection, name)
        else:
            store = self._stores[connection.alias] = file = stores.File(connection, name)
            self._host.effects.managed.add(file.path)
            self._host.effects.left_files = True
        self._migrations = self._migrations or Migrations(self._host, self.own_work)
        self._migrations.expect(connection, store)


def is_in_memory(connection: Any) -> bool:
    return connection.vendor == "sqlite" and bool(connection.is_in_memory_db())
