"""Starts the load server: the user's test command, run as the interpreter would run it."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NamedTuple, NoReturn

from . import import_from
from .forks import Channel, Server, ServerError
from .host import Host
from .messages import Start, Unsure
from .suite import UnsureError, describe

CHANNEL = 3


class Command(NamedTuple):
    """The user's test command."""

    framework: str
    # The runner's own script, or nothing for `python -m`.
    script: str
    arguments: list[str]
    isolated: bool


class Launcher:
    """Forks before the mutants are read, since every later fork would pay for their memory."""

    def __init__(self, command: Command) -> None:
        self._channels: list[Channel] = []
        # The second pauses before the framework reads any project file.
        for early in (False, True):
            ours, theirs = Channel.pair()
            self._channels.append(ours)
            if os.fork() == 0:
                try:
                    os.close(CHANNEL)
                    self._close()
                    _run(command, Host(theirs, theirs.receive()), early=early)
                finally:
                    os._exit(1)
            theirs.end.close()

    def start(self, request: Start) -> Server:
        """Gives the first that can serve."""
        while True:
            channel = self._channels.pop(0)
            channel.send(request)
            try:
                server = Server(channel)
            except ServerError:
                if not self._channels:
                    raise
            else:
                self._close()
                return server

    def _close(self) -> None:
        for channel in self._channels:
            channel.end.close()


def _run(command: Command, host: Host, *, early: bool) -> NoReturn:
    try:
        if not command.isolated:
            script = command.script and os.path.dirname(os.path.realpath(command.script))
            sys.path.insert(0, script or os.getcwd())
        _refuse_shadowed_modules(host.root)
        # `multiprocessing` would run the worker again in each process that it spawns.
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__spec__ = ModuleSpec(f"{command.framework}.__main__", None)
        _refuse_imported_modules(host)
        host.install()
        name = command.framework
        framework = import_from(f"{name}/worker", f"{__package__}_{name}.main")
        if early:
            host.pause()
        host.finish(framework.main(host, command))
    except UnsureError as error:
        host.answer(Unsure(str(error)))
    except SystemExit as error:
        host.finish(error.code)
    except BaseException as error:
        host.answer(Unsure(describe(error).output.rpartition("\n")[2]))


def _refuse_imported_modules(host: Host) -> None:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None)
        if isinstance(file, str) and file.startswith(host.root) and host.loader.mutated_file(file):
            raise UnsureError(f"{name} is imported as the interpreter starts")


def _refuse_shadowed_modules(root: str) -> None:
    """The worker has imported standard modules that the real command may take from the project."""
    for folder in sys.path:
        if os.path.isdir(folder) and (folder + os.sep).startswith(root + os.sep):
            for entry in os.listdir(folder):
                name = entry.removesuffix(".py")
                is_module = name != entry or os.path.exists(f"{folder}/{entry}/__init__.py")
                if is_module and name in sys.stdlib_module_names and name in sys.modules:
                    raise UnsureError(f"the project's {entry} hides a standard module")
