"""Names and makes the test databases that belong to one sandbox.

On PostgreSQL a name is `test_mutgrade_PLACE_SANDBOX_DATABASE`, where each part is a digest. PLACE
stands for the folder that holds the sandboxes, so any run can tell which names have lost theirs.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from contextlib import suppress
from hashlib import sha256
from typing import Any

from . import postgresql
from .postgresql import Server

SANDBOX = os.path.realpath(os.path.join(__file__, "../../../../.."))
_PLACE, _FOLDER = os.path.split(SANDBOX)


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:10]


_STATUS = os.stat(_PLACE)
_FAMILY = f"test_mutgrade_{digest(os.uname().nodename, _PLACE, _STATUS.st_dev, _STATUS.st_ino)}_"
PREFIX = f"{_FAMILY}{digest(_FOLDER)}_"


def server_of(connection: Any, name: str) -> Server:
    """The server of a connection that does not yet lead to its test database `name`."""
    given = connection.get_connection_params()
    plain = {key: it for key, it in given.items() if isinstance(it, (str, int))}  # noqa: UP038
    return Server(connection.Database.__name__, plain, session=name)


def patch_servers(creation: Any) -> None:
    usual_name, usual_create = creation._get_test_db_name, creation._create_test_db

    def get_name(self: Any) -> Any:
        name = usual_name(self)
        return PREFIX + digest(name) if self.connection.vendor == "postgresql" else name

    def create(self: Any, verbosity: int, autoclobber: bool, keepdb: bool = False) -> Any:
        if self.connection.vendor != "postgresql":
            return usual_create(self, verbosity, autoclobber, keepdb)
        name, kept = self._get_test_db_name(), usual_name(self)
        server = server_of(self.connection, name)
        with server.administration() as admin:
            _arrange_cleanup(server, admin)
            # A run that was ended has left its database, and those of `--parallel`.
            admin.drop([it for it in admin.databases() if it.startswith(name)])
            # The user's kept database may hold what no migration makes, so its copy is the start.
            if keepdb and kept in admin.databases():
                admin.copy(kept, name)
                return name
        return usual_create(self, verbosity, True, False)

    creation._get_test_db_name, creation._create_test_db = get_name, create


def patch_sqlite(creation: Any) -> None:
    """A file in the sandbox is private as it is, and goes when the sandbox is reset."""
    usual_name, usual_create = creation._get_test_db_name, creation._create_test_db

    def get_name(self: Any) -> Any:
        name = usual_name(self)
        if self.is_in_memory_db(name) or os.path.realpath(name).startswith(SANDBOX + os.sep):
            return name
        return os.path.join(SANDBOX, "live/tmp", f"{digest(name)}-{os.path.basename(name)}")

    def create(self: Any, verbosity: int, _autoclobber: bool, keepdb: bool = False) -> Any:
        name, kept = self._get_test_db_name(), usual_name(self)
        if keepdb and name != kept and os.path.isfile(kept):
            shutil.copyfile(kept, name)
        return usual_create(self, verbosity, True, keepdb)

    creation._get_test_db_name, creation._create_test_db = get_name, create


def _arrange_cleanup(server: Server, admin: postgresql.Administration) -> None:
    """Leaves a script that mutgrade runs as it removes the sandbox."""
    script = os.path.join(SANDBOX, "cleanup", digest(server.parameters) + ".sh")
    if os.path.exists(script):
        return
    variables = {key: it for key, it in os.environ.items() if key.startswith("PG")}
    order = json.dumps([sys.path, variables, server.driver, server.parameters, PREFIX])
    program = " ".join(map(shlex.quote, [sys.executable, postgresql.__file__]))
    os.makedirs(os.path.dirname(script), mode=0o700, exist_ok=True)
    draft = f"{script}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(os.fsencode(f"exec {program} <<'END'\n{order}\nEND\n"))
    os.replace(draft, script)
    # These are listed before the folders, so a new sandbox cannot pass for one that is gone.
    names = [it for it in admin.databases() if it.startswith(_FAMILY)]
    with suppress(OSError, admin.error):
        live = tuple(f"{_FAMILY}{digest(folder)}_" for folder in os.listdir(_PLACE))
        admin.drop([it for it in names if not it.startswith(live)])
