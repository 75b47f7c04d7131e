"""Decides which tests to run for a mutant, and when an outcome can be believed.

Tests always run in the suite's order, up to the first failure. Those that do not reach the mutant
are left out for as long as that can change nothing: while the mutant has left no state, and no test
that ran has used a library. The first few tests run as a hunt, in a child that is used again, and
the rest in a new one. Whatever is in doubt is settled by the whole suite.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Generator
from itertools import accumulate
from time import monotonic
from typing import TypeVar

from .checkpoints import Checkpoints
from .forks import Server, ServerError
from .messages import (
    BecomeWarm,
    Endless,
    Failed,
    Hunt,
    Job,
    Outcome,
    Passed,
    Patch,
    Report,
    Run,
    Unsure,
    Unswappable,
    UsedLibrary,
)
from .mutants import Mutants
from .notes import Notes

T = TypeVar("T")
# Work that pauses wherever the sandbox's files must be reset before it goes on.
Steps = Generator[None, None, T]

# A hunt may take this long, or this share of the time of the tests that reach the mutant.
_HUNT_MS = 6.0
_HUNT_SHARE = 0.25
# A test, or shared fixtures, this slow are not worth running again as proof.
_SLOW_MS = 50.0
# Shared fixtures count as that slow once this many more hunts have been slow than quick.
_SLOW_HUNTS = 3
# A test that is run out of turn is followed and checked, and takes this many times as long.
_OUT_OF_TURN = 2.5


class Judge:
    """Judges mutants one at a time."""

    def __init__(self, mutants: Mutants, notes: Notes, load: Server) -> None:
        self._mutants, self._notes, self._load = mutants, notes, load
        self.indexes = {name: index for index, name in enumerate(notes.names)}
        self._at_load, self._on_disk = set(notes.at_load), set(notes.on_disk)
        self._read = set(notes.read)
        self._writers, self._shared = set(notes.writers), set(notes.shared)
        self._suite_ms, self._slowest_ms = sum(notes.ms), max(notes.ms, default=0)
        # Each test with its prelude, and what the two cost.
        trials = [[*prelude, test] for test, prelude in enumerate(notes.preludes)]
        self._trials = [[notes.names[test] for test in trial] for trial in trials]
        self._ms_alone = [sum(notes.ms[test] for test in trial) for trial in trials]
        self._warm: Server | None = None
        self._checkpoints: Checkpoints | None = None
        # The tests that have been seen to use a library, and are no longer tried out of turn.
        self._library_users: set[int] = set()
        self._controls: dict[tuple[Server, int | None], bool] = {}
        self._left_files = False
        self._slow_hunts = 0
        load.prepare(notes.prepare())

    def judge(self, mutant: int | None, tests: list[int]) -> Steps[Outcome]:
        """Raises `SyntaxError` for a mutant that does not compile."""
        self._left_files = False
        if mutant is None:
            return (yield from self._control(tests))
        is_read = mutant in self._read
        if mutant not in self._at_load:
            compiled = self._mutants.compile(mutant)
            if compiled.same_as_original and not is_read:
                return Passed()
            if not compiled.acts_from_afar:
                outcome = yield from self._swapped(mutant, compiled.patch, sorted(tests))
                if not isinstance(outcome, Unswappable):
                    return outcome
        compiled = self._mutants.compile(mutant, whole=True)
        if compiled.same_as_original and not is_read:
            return Passed()
        patch = compiled.patch._replace(on_disk=mutant in self._on_disk)
        return (yield from self._loaded(patch, tests))

    def _control(self, tests: list[int]) -> Steps[Outcome]:
        server = self._warm or self._load
        if tests and server is self._warm:
            # Only the passes matter here, and to watch the state would cost a scan a test.
            job = self._partial_run(None, sorted(tests))._replace(writers=None)
            report = yield from self._ask(server, job)
            if isinstance(report.outcome, Passed):
                return report.outcome
        return (yield from self._ask(server, Run(None, None, final=True))).outcome

    def _swapped(self, mutant: int, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        server = self._warm_server()
        leading = self._leading(mutant, tests)
        if found := (yield from self._hunt(server, patch, leading, tests)):
            return found
        if job := self._worthwhile(patch, leading, is_all=self._suffice(mutant, tests)):
            outcome = (yield from self._ask(server, job)).outcome
            if isinstance(outcome, Unswappable) or (isinstance(outcome, Passed) and job.final):
                return outcome
            if (yield from self._is_credible(server, outcome)):
                return outcome
        return (yield from self._rest_of_suite(server, patch, min(tests, default=0)))

    def _rest_of_suite(self, warm: Server, patch: Patch, first: int) -> Steps[Outcome]:
        """The whole suite, where no test before the `first` reaches the mutant."""
        checkpoints = self._checkpoints
        assert checkpoints
        if checkpoints.is_due(first):
            yield
            checkpoints.add(first)
            self._left_files = True
        position, server = checkpoints.nearest(first)
        if position:
            outcome = yield from self._whole_suite(server, patch)
            if not isinstance(outcome, Unsure | Unswappable):
                return outcome
            if not (yield from self._passes_alone(server, None)):
                checkpoints.discard(position)
        return (yield from self._whole_suite(warm, patch))

    def _leading(self, mutant: int, tests: list[int]) -> list[int]:
        """These tests, up to the first in which the mutant can leave state for those left out."""
        if self._mutants.probe(mutant) in self._shared:
            return tests[:1]
        count = next((at + 1 for at, test in enumerate(tests) if test in self._writers), None)
        return tests[:count]

    def _suffice(self, mutant: int, tests: list[int]) -> bool:
        """Whether the whole suite passes if these tests do, and leave no state."""
        return self._mutants.probe(mutant) not in self._shared and self._writers.isdisjoint(tests)

    def _worthwhile(self, patch: Patch, tests: list[int], *, is_all: bool) -> Run | None:
        """A run of these tests alone, if it saves time. With `is_all`, a pass is the verdict."""
        order = self._order(tests)
        usable = self._before_library_user(order)
        is_all = is_all and usable == order
        tests = tests[: bisect_right(tests, usable[-1])] if usable else []
        if not tests:
            return None
        assert self._checkpoints
        last = len(self._notes.ms) - 1 if is_all else tests[-1]
        ms = _OUT_OF_TURN * sum(map(self._notes.ms.__getitem__, usable))
        if ms >= self._checkpoints.ms_until(tests[0], last):
            return None
        return self._partial_run(patch, tests)._replace(final=is_all)

    def _warm_server(self) -> Server:
        if self._warm is None:
            try:
                self._warm = self._load.branch(BecomeWarm(self._notes.libraries))
            except ServerError:
                self._warm = self._load.branch(BecomeWarm([]))
            self._checkpoints = Checkpoints(self._warm, self._notes.ms)
        return self._warm

    def _loaded(self, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        return (yield from self._whole_suite(self._load, patch))

    def _hunt(
        self, server: Server, patch: Patch, leading: list[int], tests: list[int]
    ) -> Steps[Outcome | None]:
        """Looks for a kill among the first of the `leading` tests."""
        ms, names = self._notes.ms, self._notes.names
        budget = max(_HUNT_MS, _HUNT_SHARE * sum(map(ms.__getitem__, tests)))
        count = bisect_right([*accumulate(map(ms.__getitem__, leading))], budget)
        reaching = leading[: max(count, 1)]
        order = self._before_library_user(self._order(reaching))
        hunt_ms = sum(map(ms.__getitem__, order))
        is_slow = self._slow_hunts >= _SLOW_HUNTS or hunt_ms > budget + _SLOW_MS
        if is_slow or not order or order[-1] < reaching[0] or ms[reaching[0]] > _SLOW_MS:
            return None
        job = Hunt(patch, [names[test] for test in order], frozenset(names[it] for it in reaching))
        started = monotonic()
        report = yield from self._ask(server, job, fresh=False, seconds=self._patience(order))
        self._time_hunt(1000 * (monotonic() - started))
        outcome = report.outcome
        if report.proven or isinstance(outcome, Unswappable):
            return outcome
        if not (isinstance(outcome, Failed | Endless) and outcome.test):
            return None
        # It could not be proved in that child, so a new one must show the same.
        suspects = reaching[: bisect_right(reaching, self.indexes[outcome.test])]
        rerun = self._partial_run(patch, suspects)._replace(final=False)
        outcome = (yield from self._ask(server, rerun, seconds=self._patience(order))).outcome
        return outcome if (yield from self._is_credible(server, outcome)) else None

    def _time_hunt(self, ms: float) -> None:
        """The survey timed the fixtures of the whole suite, of which one test may need few."""
        # A hunt runs its test at least twice.
        is_slow = min(self._notes.shared_ms, ms / 2) > _SLOW_MS
        self._slow_hunts = max(0, self._slow_hunts + (1 if is_slow else -1))

    def _whole_suite(self, server: Server, patch: Patch) -> Steps[Outcome]:
        outcome = (yield from self._ask(server, Run(patch, None, final=True))).outcome
        if isinstance(outcome, Failed) and not (yield from self._passes_alone(server, None)):
            return Unsure("the unmutated tests do not pass in the worker")
        return outcome

    def _is_credible(self, server: Server, outcome: Outcome) -> Steps[bool]:
        """Whether a failure among some of the tests, in order, holds for the whole suite."""
        if isinstance(outcome, Failed | Endless) and outcome.test:
            return (yield from self._passes_alone(server, self.indexes[outcome.test]))
        return False

    def _passes_alone(self, server: Server, test: int | None) -> Steps[bool]:
        """Whether a test, or with `None` the whole suite, passes without a mutant."""
        if (server, test) not in self._controls:
            if test is None:
                report = yield from self._ask(server, Run(None, None, final=True))
            else:
                job = Run(None, self._trials[test], prelude=len(self._notes.preludes[test]))
                report = yield from self._ask(server, job, seconds=self._patience([test]))
            self._controls[server, test] = isinstance(report.outcome, Passed)
        return self._controls[server, test]

    def _order(self, tests: list[int]) -> list[int]:
        """These tests, which are in order, with the earlier ones whose state they may meet."""
        spreaders = self._notes.spreaders
        chosen = {*tests, *spreaders[: bisect_left(spreaders, tests[-1])]} if tests else set()
        added = chosen
        while added:
            added = set().union(*map(self._notes.preludes.__getitem__, added)) - chosen
            chosen |= added
        return sorted(chosen)

    def _before_library_user(self, order: list[int]) -> list[int]:
        users = self._library_users
        return order[: next((at for at, test in enumerate(order) if test in users), None)]

    def _partial_run(self, patch: Patch | None, tests: list[int]) -> Run:
        names, order = self._notes.names, self._order(tests)
        allowed = frozenset(names[test] for test in self._writers.intersection(order))
        return Run(patch, [names[test] for test in order], allowed, final=True)

    def _patience(self, tests: list[int]) -> float:
        """Seconds to wait for a run that is not the last word, where a test may block."""
        ms = sum(map(self._ms_alone.__getitem__, tests))
        return 1 + 4 * (min(ms, self._suite_ms) + self._notes.shared_ms) / 1000

    def _ask(
        self, server: Server, job: Job, *, fresh: bool = True, seconds: float | None = None
    ) -> Steps[Report]:
        if self._left_files:
            yield
        if seconds is not None:
            seconds += self._seconds_to_load(server)
        report = server.ask(job, fresh=fresh, seconds=seconds)
        self._take_note(report)
        return report

    def _take_note(self, report: Report) -> None:
        self._left_files = report.left_files
        if isinstance(report.outcome, UsedLibrary):
            self._library_users.add(self.indexes[report.outcome.test])

    def _seconds_to_load(self, server: Server) -> float:
        """What a child of this server may take before its first test."""
        return 1.5 * self._notes.load_ms / 1000 if server is self._load else 0
