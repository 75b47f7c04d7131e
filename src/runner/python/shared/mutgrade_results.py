"""Writes the results of a real run: a line of JSON as each test starts and ends."""

from __future__ import annotations

import os
from json import dumps
from os import getpid, write

_FILE = os.path.abspath(os.path.join(__file__, "../../../test-results.jsonl"))


class Results:
    """Opened before any test can replace what it writes with."""

    def __init__(self) -> None:
        self._descriptor = os.open(_FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._pid = getpid()

    def add(self, state: str, **fields: object) -> None:
        if getpid() == self._pid:
            write(self._descriptor, f"{dumps({'is': state, **fields})}\n".encode())
