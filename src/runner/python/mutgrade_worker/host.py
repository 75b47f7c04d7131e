"""The part of the worker that is inside the runner's process, where it pauses and answers."""

from __future__ import annotations

import atexit
import os
import random
import threading
from os import getpid
from typing import NoReturn

from . import preload
from .dependence.names import StateNames
from .dependence.tracer import Tracer
from .forks import Channel, serve_forks
from .jobs import Jobs
from .messages import (
    Advance,
    BecomeWarm,
    Ending,
    Job,
    Passed,
    Patch,
    Prepare,
    Rehearse,
    Report,
    Run,
    Start,
    Step,
    Survey,
    Unsure,
    Unswappable,
)
from .mutation.loader import Loader
from .mutation.readers import Readers
from .mutation.swap import LiveFunctions
from .mutation.trace import Trace
from .state.effects import NETWORK, PROCESS, Effects, resources
from .state.snapshot import Snapshot
from .state.watch import Watch
from .suite import Outside, Suite, UnsureError, name_files_from
from .survey import Surveyor


class Host:
    """A framework calls `pause` before it collects, `collected` after, and `finish` at its end."""

    def __init__(self, channel: Channel, start: Start) -> None:
        root = start.root
        # The tests whose failures count for nothing.
        self.distrusted = start.distrusted
        self.is_candidate = start.is_candidate
        # The sandbox's root. The runner may start in a folder below it.
        self.root = root
        name_files_from(root)
        self.trace = Trace(start.scratch, start.numbers)
        self.loader = Loader(root, start.originals, start.numbers, self._before_import)
        self._readers = Readers(self)
        self.effects = Effects(root, self._before_spawn, before_read=self._readers.before_open)
        self.prepared: Prepare | None = None
        self.test_ms: dict[str, float] = {}
        self.job: Job | None = None
        self.watch: Watch | None = None
        self.surveyor: Surveyor | None = None
        # How many of the suite's tests a checkpoint has run.
        self.position = 0
        self._slot = 0
        self.tracer: Tracer | None = None
        self.outside: Outside | None = None
        # Whether the project's own code decides what a failed test does to the exit status.
        self.needs_rehearsal = False
        self.has_read_text = False
        # The files with a mutant that is swapped in, but that the loader would leave out.
        self.only_swapped: set[str] = set()
        self._channel = channel
        self._written: Patch | None = None
        self._pid = getpid()
        self._ran_tests = False
        self._random_state = random.getstate()

    def install(self) -> None:
        self.loader.install()
        self.effects.install()
        self._readers.install()

    def pause(self) -> None:
        """Becomes the load server, the first time. Returns in a child that has a job."""
        if self.job is not None:
            return
        self._release()
        if self.effects.drain() or threading.active_count() > 1:
            self.answer(
                Unsure("a thread, a process or a file is in use before tests are collected")
            )
        self.job = job = self._serve()
        if isinstance(job, Survey):
            self.surveyor = Surveyor(self, job)
        elif isinstance(job, Run) and job.patch:
            self.loader.patch = job.patch
            if job.patch.on_disk:
                self.write_mutant()

    def collected(self, suite: Suite) -> None:
        """Does the job. Returns only if the framework is to go through its own ending."""
        self.pause()
        self._release()
        job, live = self.job, None
        assert job is not None
        if self.surveyor:
            self.surveyor.run(suite)
        else:
            if isinstance(job, BecomeWarm):
                self._import_libraries(job.libraries)
                live = LiveFunctions(self.loader.imported)
                self.start_watch(suite)
                job = self._serve()
                while isinstance(job, Advance):
                    self._slot = job.slot
                    snapshot = self._advance(suite, job.position)
                    live = LiveFunctions(self.loader.imported)
                    job = self._serve()
                    snapshot.restore()
            Jobs(self, suite, live).do(job)
        self._ran_tests = True

    def start_watch(self, suite: Suite) -> None:
        self.watch = Watch(self.root, is_seeded=random.getstate() != self._random_state)
        self.watch.hold("framework", suite.state)

    def finish(self, exit_code: object) -> NoReturn:
        """Ends as the interpreter would, where a thread or an exit handler may yet hang."""
        if isinstance(self.job, Rehearse):
            self.answer(Passed() if exit_code else Unsure("the command passes though a test fails"))
        if exit_code and not self._ran_tests:
            self.answer(Unsure(f"the test framework ended early, with status {exit_code}"))
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        if self.surveyor:
            self.answer(self.surveyor.findings(exit_code))
        if exit_code:
            self.answer(Unsure(f"no test failed, but the exit status is {exit_code}"))
        self.answer(Passed() if self._ran_tests else Unsure("the test framework ran no tests"))

    def end_tests(self) -> NoReturn:
        """Finishes without the framework's ending."""
        self._ran_tests = True
        self.finish(0)

    def answer(self, outcome: Ending, *, proven: bool = False) -> NoReturn:
        self._send(outcome, proven=proven, reusable=False)
        os._exit(0)

    def answer_and_wait(self, outcome: Ending, *, proven: bool = False) -> Job:
        self._send(outcome, proven=proven, reusable=True)
        return self._receive()

    def report_step(self, step: Step) -> None:
        self._write(step)

    def shared_fixture_began(self) -> None:
        if self.surveyor:
            self.surveyor.enter_shared()

    def shared_fixture_ended(self) -> None:
        if self.surveyor:
            self.surveyor.leave_shared()

    def _send(self, outcome: Ending, *, proven: bool, reusable: bool) -> None:
        self.effects.drain()
        self._write(Report(outcome, proven, reusable, self.effects.left_files, self.has_read_text))
        self.effects.left_files = self.has_read_text = False

    def _write(self, message: Report | Step) -> None:
        if getpid() != self._pid:
            os._exit(1)  # A test forked, and its child came back into the framework.
        self._channel.send(message)

    def _receive(self) -> Job:
        try:
            job: Job = self._channel.receive()
        except (EOFError, ConnectionError):
            os._exit(0)
        self.trace.restart()
        return job

    def _release(self) -> None:
        if self.outside:
            self.outside.release()

    def _serve(self) -> Job:
        if self.outside:
            self.outside.save(self._slot)
        self.effects.drain()
        self.effects.left_files = False
        self.effects.changed.clear()
        self.trace.hand_down()
        on_fork = self.effects.handlers.pop("os.fork")
        self._channel = serve_forks(self._channel, self._prepare)
        self.effects.handlers["os.fork"] = on_fork
        self._pid = getpid()
        if self.outside:
            self.outside.restore(self._slot)
        return self._receive()

    def _prepare(self, prepared: Prepare) -> None:
        self.prepared, self.test_ms = prepared, dict(prepared.test_ms)
        self.tracer = Tracer(self.root, StateNames(*prepared.state_names))
        self.loader.load_cache(prepared.code_cache)
        preload.load(prepared.modules, prepared.patterns)

    def _advance(self, suite: Suite, position: int) -> Snapshot:
        """Runs tests up to this one, and gives the files that they leave."""
        assert self.prepared
        assert self.watch
        in_use = resources()
        position = max(self.position, suite.resting_place(position))
        skipped = set(self.prepared.static_checks)
        names = [name for name in suite.names[self.position : position] if name not in skipped]
        upcoming = next((name for name in suite.names[position:] if name not in skipped), None)
        for name, following in zip(names, [*names[1:], upcoming], strict=False):
            if suite.run(name, following) and name not in self.distrusted:
                raise UnsureError(f"{name} fails without a mutant")
        self._release()
        if self.effects.drain() & {NETWORK, PROCESS} or resources() - in_use:
            raise UnsureError("the tests leave something that a fork would lose or share")
        self.position = position
        self.watch.absorb()
        return Snapshot([*self.effects.changed], self.root)

    def _import_libraries(self, libraries: list[str]) -> None:
        in_use, imported = resources(), len(self.loader.imported)
        self.effects.drain()
        preload.load(libraries, [])
        if self.effects.drain() or resources() - in_use or len(self.loader.imported) > imported:
            self.answer(Unsure("importing a library has side effects"))

    def _before_import(self, path: str) -> None:
        self.pause()
        if path in self.only_swapped:
            self.answer(Unswappable())

    def _before_spawn(self) -> None:
        self.trace.add_all()
        self.write_mutant()
        if self.surveyor:
            self.surveyor.children.follow()

    def has_mutant_on_disk(self) -> bool:
        return self._written is not None

    def write_mutant(self) -> None:
        """Another interpreter, or whoever opens its file, can only find the mutant on disk."""
        if (patch := self.loader.patch) and patch is not self._written:
            self._written = patch
            data = self.loader.mutated_source(patch)
            # A test may have replaced `open`, and a running process may be reading the file.
            draft = f"{patch.path}.{getpid()}.mutant"
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.fchmod(descriptor, os.stat(patch.path).st_mode)
            os.write(descriptor, data)
            os.close(descriptor)
            os.replace(draft, patch.path)
