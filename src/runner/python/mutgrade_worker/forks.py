"""Fork servers, as seen from inside and from the controller."""

from __future__ import annotations

import gc
import os
import pickle
import random
import select
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .messages import Advance, BecomeWarm, Failed, Fork, Job, Prepare, Report, Stalled, Step, Unsure

_HEADER = 4
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)


class Channel:
    """One end of a socket that carries pickled messages between the worker's own processes."""

    def __init__(self, end: socket.socket) -> None:
        self.end = end

    @staticmethod
    def pair() -> tuple[Channel, Channel]:
        near, far = socket.socketpair()
        return Channel(near), Channel(far)

    def send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.end.sendall(len(data).to_bytes(_HEADER, "big") + data)

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(_HEADER), "big")))

    def hand_over(self, other: Channel) -> None:
        socket.send_fds(self.end, [b"."], [other.end.fileno()])
        other.end.close()

    def take_over(self) -> Channel:
        (descriptor,) = socket.recv_fds(self.end, 1, 1)[1]
        os.set_inheritable(descriptor, False)
        end = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
        end.settimeout(None)  # The project may have set a default.
        return Channel(end)

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            part = self.end.recv(size - len(data), socket.MSG_WAITALL)
            if not part:
                raise EOFError
            data += part
        return data


def serve_forks(channel: Channel, prepare: Callable[[Prepare], None] | None = None) -> Channel:
    """Forks on request. Returns only in a child, with that child's channel."""
    # A fork seeds `random` anew, which would undo a seed that was set at import.
    random_state = random.getstate()
    # The children that have become servers, and end when they are closed.
    servers: list[int] = []
    channel.send(None)
    while True:
        gc.freeze()  # A collection in the child would copy every page.
        try:
            request = channel.receive()
        except (EOFError, ConnectionError):
            os._exit(0)
        if prepare and isinstance(request, Prepare):
            prepare(request)
            continue
        servers = [it for it in servers if not os.waitpid(it, os.WNOHANG)[0]]
        theirs = channel.take_over()
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            channel.end.close()
            random.setstate(random_state)
            return theirs
        theirs.end.close()
        channel.send(pid)
        if request.wait:
            channel.send(_reap(pid))
        else:
            servers.append(pid)


def _reap(pid: int) -> int:
    """Waits for a child and ends what it left running. Its id is in use until then."""
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class ServerError(Exception):
    """A server did not start. The text says why."""


class Server:
    """The controller's handle on a fork server, which has one child at a time."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._child: tuple[int, Channel] | None = None
        try:
            refusal = channel.receive()
        except EOFError:
            raise ServerError("the test framework ended before it collected tests") from None
        if refusal is not None:
            outcome = refusal.outcome
            raise ServerError(outcome.output if isinstance(outcome, Failed) else outcome.reason)

    def prepare(self, request: Prepare) -> None:
        self.retire()
        self._channel.send(request)

    def branch(self, job: BecomeWarm | Advance) -> Server:
        """Has a child go further, and become a server itself."""
        self.retire()
        _, channel = self._fork(Fork(wait=False))
        channel.send(job)
        return Server(channel)

    def has_child(self) -> bool:
        return self._child is not None

    def close(self) -> None:
        self.retire()
        self._channel.end.close()

    def ask(
        self,
        job: Job,
        *,
        fresh: bool = True,
        seconds: float | None = None,
        on_step: Callable[[Step], None] = lambda _: None,
    ) -> Report:
        """Gives `job` to a child: unless `fresh`, to the last one if it is still of use."""
        if fresh:
            self.retire()
        _, channel = self._child = self._child or self._fork(Fork())
        with suppress(ConnectionError):
            channel.send(job)
        while isinstance(received := self._listen(channel, seconds), Step):
            on_step(received)
        return received

    def _listen(self, channel: Channel, seconds: float | None) -> Report | Step:
        ready = select.select([channel.end, self._channel.end], [], [], seconds)[0]
        if not ready:
            self.retire()
            return Report(Stalled(None), left_files=True)
        try:
            if channel.end not in ready:
                raise EOFError
            report: Report | Step = channel.receive()
        except (EOFError, ConnectionError):
            return Report(_death(self._wait()), left_files=True)
        if isinstance(report, Report) and not report.reusable:
            self.retire()
        return report

    def retire(self) -> None:
        if self._child:
            if not select.select([self._channel.end], [], [], 0)[0]:
                with suppress(ProcessLookupError):
                    os.kill(self._child[0], signal.SIGKILL)
            self._wait()

    def _wait(self) -> int:
        assert self._child
        self._child[1].end.close()
        self._child = None
        status: int = self._channel.receive()
        return status

    def _fork(self, request: Fork) -> tuple[int, Channel]:
        ours, theirs = Channel.pair()
        self._channel.send(request)
        self._channel.hand_over(theirs)
        return self._channel.receive(), ours


def _death(status: int) -> Failed | Unsure:
    if -status in _CRASHES:
        return Failed("crash", f"The interpreter died of {signal.Signals(-status).name}.")
    return Unsure(f"the test process ended abruptly, with status {status}")
