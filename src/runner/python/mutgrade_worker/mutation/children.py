"""Follows a survey into the processes that tests start.

Once one starts, each mutated file gets cached bytecode with probes. An interpreter like this one
runs that without opening the source, whatever its flags and its environment. A process that does
read the source, as a script or for any other reason, counts as reaching all of it.
"""

from __future__ import annotations

import builtins
import mmap
import os
import struct
from importlib.util import MAGIC_NUMBER, cache_from_source

from ..messages import Survey
from ..state.effects import Effects
from . import probes, trace

_SETUP = """
import builtins
if not hasattr(builtins, {reached!r}):
    import mmap, os
    file = os.open({file!r}, os.O_RDWR)
    builtins.{reached}, builtins.{ran} = mmap.mmap(file, 0), {{}}
    os.close(file)
"""
# An access time that no file gets by being read.
_UNREAD = 0


def prepare(file: str, probe_count: int) -> str:
    """Makes the file of marks, and gives the statement with which a module finds it."""
    with open(file, "wb") as out:
        out.write(bytes(probe_count + 1))
    setup = _SETUP.format(file=file, reached=probes.NAME, ran=trace.NAME)
    return f"__import__('builtins').exec({setup!r}, {{}})"


class Children:
    """What other processes have reached."""

    def __init__(self, job: Survey, effects: Effects) -> None:
        self._job, self._effects = job, effects
        self._is_following = False
        # The files whose readers cannot be seen.
        self._unseen: set[str] = set()
        with effects.unseen():
            descriptor = os.open(job.children, os.O_RDWR)
        self._marks = mmap.mmap(descriptor, 0)
        os.close(descriptor)
        os.register_at_fork(after_in_child=lambda: setattr(builtins, probes.NAME, self._marks))

    def follow(self) -> None:
        """To be called before a process starts."""
        if self._is_following:
            return
        self._is_following = True
        with self._effects.unseen():
            for path, code in self._job.probed.items():
                try:
                    _plant(path, code)
                except OSError:
                    self._unseen.add(path)

    def drain(self, *, with_readers: bool) -> set[int]:
        """The probes reached since the last call. Looking for readers costs a call a file."""
        found: set[int] = set()
        if not self._is_following:
            return found
        at = -1
        while (at := self._marks.find(b"\1", at + 1)) >= 0:
            self._marks[at] = 0
            found.add(at)
        for path in self._job.probed if with_readers else ():
            if path in self._unseen or _was_read(path):
                found.update(number for _, number in self._job.lines[path])
        return found


def _plant(path: str, code: bytes) -> None:
    status, cache = os.stat(path), cache_from_source(path)
    header = struct.pack("<III", 0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)
    os.makedirs(os.path.dirname(cache), exist_ok=True)
    # A test may have replaced `open`.
    descriptor = os.open(cache, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    os.write(descriptor, MAGIC_NUMBER + header + code)
    os.close(descriptor)
    _was_read(path)
    descriptor = os.open(path, os.O_RDONLY)
    os.read(descriptor, 1)
    os.close(descriptor)
    if not _was_read(path):
        raise OSError("the file system keeps no access times")


def _was_read(path: str) -> bool:
    """Whether it was read since the last call."""
    try:
        status = os.stat(path)
        if status.st_atime_ns == _UNREAD:
            return False
        os.utime(path, ns=(_UNREAD, status.st_mtime_ns))
    except OSError:
        pass  # A test has removed it, or has replaced what `os` does.
    return True
