"""Notices, through audit events, what tests do outside the interpreter."""

from __future__ import annotations

import _posixsubprocess
import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os.path import abspath, basename, dirname, lexists
from socket import socket
from types import FrameType
from typing import Any
from weakref import ref

FILES = "files"
NETWORK = "network"
PROCESS = "process"

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Programs that the standard library and version helpers call, and that run none of the project.
_INERT = {"file", "gcc", "git", "ld", "ldconfig", "objdump", "uname"}
# Where weakened assertions leave their marks. No test reads it.
_MARKS = "mutgrade-marks"


class Effects:
    """Collects the pieces of outside state that have changed since `drain` was last called."""

    def __init__(
        self,
        root: str,
        before_spawn: Callable[[], None],
        before_read: Callable[[object, FrameType], None],
    ) -> None:
        # Whether the sandbox may differ from how it began.
        self.left_files = False
        self._before_spawn, self._before_read = before_spawn, before_read
        self._root = root + os.sep
        self._pieces: set[str] = set()
        self._existed: dict[str, bool] = {}
        # The paths that `drain` has found changed, in this process and those it is a fork of.
        self.changed: set[str] = set()
        # Files that something else puts back for each fork.
        self.managed: set[str] = set()
        self._listeners: list[ref[socket]] = []
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.chmod": lambda path, _mode, folder: self._touch(path, folder),
            "os.link": lambda _old, new, _from, folder: self._touch(new, folder),
            "os.mkdir": self._mkdir,
            "os.remove": self._touch,
            "os.rename": self._rename,
            "os.rmdir": self._touch,
            "os.symlink": lambda _old, new, folder: self._touch(new, folder),
            "os.truncate": lambda path, _length: self._touch(path),
            "sqlite3.connect": self._touch,
            "socket.bind": self._bind,
            "socket.connect": self._connect,
            "os.exec": self._spawn,
            "os.fork": self._spawn,
            "os.forkpty": self._spawn,
            "os.posix_spawn": self._spawn,
            "os.system": self._spawn,
            "subprocess.Popen": self._spawn,
        }

    def install(self) -> None:
        handlers = self.handlers
        usual_fork_exec = _posixsubprocess.fork_exec

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        # `multiprocessing` starts interpreters through this, which raises no event.
        def fork_exec(*arguments: Any) -> int:
            self._spawn(arguments[0][0])
            return usual_fork_exec(*arguments)

        sys.addaudithook(audit)
        _posixsubprocess.fork_exec = fork_exec

    def drain(self) -> set[str]:
        existed, self._existed = self._existed, {}
        pieces, self._pieces = self._pieces, set()
        for path, before in existed.items():
            if before or lexists(path):
                self.left_files = True
                self.changed.add(path)
                if not self._is_private(path, existed):
                    pieces.add(FILES)
        return pieces

    def pending(self) -> object:
        """A value that is equal for as long as nothing more is touched."""
        return {*self._existed}, {*self._pieces}

    @contextmanager
    def unseen(self) -> Iterator[None]:
        """For the worker's own work."""
        before = self._existed.copy(), self._pieces.copy()
        yield
        self._existed, self._pieces = before

    def _is_private(self, path: str, existed: dict[str, bool]) -> bool:
        """Whether `path` is in a new temporary folder, whose name no other test knows."""
        if path.startswith(self._root):
            return False
        folder = dirname(path)
        if any(basename(up).startswith("pytest-of-") for up in (path, folder, dirname(folder))):
            return True
        while existed.get(folder, True) and folder != dirname(folder):
            folder = dirname(folder)
        return folder in existed or (os.path.isdir(path) and not existed[path])

    def _open(self, path: object, _mode: object, flags: int) -> None:
        if not flags & os.O_WRONLY:
            # The frames are this one, the audit hook and the caller.
            self._before_read(path, sys._getframe(1).f_back or sys._getframe(1))
        # A folder is opened for writing to make a file that has no name.
        if flags & _WRITING and not (isinstance(path, str) and os.path.isdir(path)):
            self._touch(path)

    def _bind(self, end: socket, _address: object) -> None:
        with suppress(TypeError):
            self._listeners = [*(it for it in self._listeners if it()), ref(end)]

    def _connect(self, _end: socket, address: object) -> None:
        """A server in this process holds no state outside it."""
        for listener in filter(None, (it() for it in self._listeners)):
            with suppress(OSError):
                if listener.getsockname() == address:
                    return
        self._pieces.add(NETWORK)

    def _mkdir(self, path: Any, _mode: int, folder: int | None) -> None:
        if not lexists(path):
            self._touch(path, folder)

    def _rename(self, old: object, new: object, old_in: int | None, new_in: int | None) -> None:
        self._touch(old, old_in)
        self._touch(new, new_in)

    def _touch(self, path: object, folder: int | None = None) -> None:
        # A name inside an open folder comes from `rmtree`, which names the top folder too.
        if folder not in (None, -1) or not isinstance(path, str | bytes | os.PathLike):
            return
        try:
            name = abspath(os.fsdecode(path))
        except (OSError, TypeError):
            return  # The call itself is about to fail, in its own words.
        if name in self.managed:
            self.left_files = True
        elif (
            name not in self._existed and not name.startswith("/dev/") and basename(name) != _MARKS
        ):
            self._existed[name] = lexists(name)

    def _spawn(self, program: object = "", *_: object) -> None:
        named = isinstance(program, str | bytes | os.PathLike)
        if named and basename(os.fsdecode(program)) in _INERT:  # type: ignore[arg-type]
            self.left_files = True
            return
        self._pieces.add(PROCESS)
        self.left_files = True
        self._before_spawn()


def resources() -> set[str]:
    """What a fork would lose or share: other threads, and open files, pipes and sockets."""
    found = {"threads"} if threading.active_count() > 1 else set()
    for descriptor in os.listdir("/dev/fd"):
        with suppress(OSError):
            status = os.fstat(int(descriptor))
            if not stat.S_ISCHR(status.st_mode):
                found.add(f"file {status.st_dev}:{status.st_ino}")
    return found
