"""Keeps the files that tests have left, to put them back once the sandbox has been reset."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress

from ..suite import UnsureError

# Past these, writing the files again for each mutant may cost more than running the tests.
_MAX_FILES = 1000
_MAX_BYTES = 16 << 20


class Snapshot:
    """Of the paths that were written, and whatever is in those that are folders."""

    def __init__(self, paths: Iterable[str], root: str) -> None:
        own = tuple(os.path.realpath(it) + os.sep for it in (root, os.environ.get("TMPDIR", root)))
        self._missing: list[str] = []
        self._files: dict[str, tuple[os.stat_result, bytes]] = {}
        self._bytes = 0
        for path in paths:
            if not (os.path.realpath(os.path.dirname(path)) + os.sep).startswith(own):
                raise UnsureError("the tests write outside the sandbox")
            if os.path.lexists(path):
                self._add(path)
            else:
                self._missing.append(path)

    def _add(self, path: str) -> None:
        if path in self._files:
            return
        status, data = os.lstat(path), b""
        self._bytes += status.st_size
        if len(self._files) >= _MAX_FILES or self._bytes > _MAX_BYTES:
            raise UnsureError("the tests leave too many files")
        if stat.S_ISLNK(status.st_mode):
            data = os.readlink(os.fsencode(path))
        elif stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
            with open(path, "rb") as file:
                data = file.read()
        elif not stat.S_ISDIR(status.st_mode):
            raise UnsureError("the tests leave a file that cannot be copied")
        self._files[path] = status, data
        for name in os.listdir(path) if stat.S_ISDIR(status.st_mode) else ():
            self._add(os.path.join(path, name))

    def restore(self) -> None:
        for path in self._missing:
            _remove(path)
        # A folder sorts before what it holds.
        files = sorted(self._files.items())
        for path, (status, data) in files:
            if stat.S_ISDIR(status.st_mode):
                os.makedirs(path, exist_ok=True)
                continue
            _remove(path)
            if stat.S_ISLNK(status.st_mode):
                os.symlink(data, path)
            else:
                with open(path, "wb") as file:
                    file.write(data)
        for path, (status, _) in reversed(files):
            if not stat.S_ISLNK(status.st_mode):
                os.chmod(path, stat.S_IMODE(status.st_mode))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            os.remove(path)
