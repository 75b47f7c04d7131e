"""Decides which tests to run for a mutant, and when an outcome can be believed.

First comes a hunt for a kill among the likeliest tests, where only a test that depends on no other
counts. Then tests run in the suite's order, up to the first failure. Those that do not reach the
mutant are left out for as long as that can change nothing: while the mutant has left no state, and
no test that ran has used a library. Whatever is in doubt is settled by the whole suite.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Generator
from itertools import filterfalse
from time import monotonic
from typing import TypeVar

from .checkpoints import Checkpoints
from .forks import Server, ServerError
from .messages import (
    BecomeWarm,
    Dependent,
    Diverged,
    Endless,
    Failed,
    Hunt,
    Job,
    Outcome,
    Passed,
    Patch,
    Report,
    Run,
    Stalled,
    Unsure,
    Unswappable,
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
# How long to go on hunting among tests that stall.
_STALLS_SECONDS = 1.0
# A test that is run out of turn is followed and checked, and takes this many times as long.
_OUT_OF_TURN = 2.5
# What it costs to find out that a test uses a library, which ends the child.
_MISS_MS = 5.0
# After this many such misses in a row, tries are spaced further and further apart.
_FREE_MISSES = 8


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
        # The tests that were seen to depend on others, and those that do so through a library.
        self._dependent: set[int] = set()
        self._library_users: set[int] = set()
        # How many library users were met since a shortcut last gave a verdict, and how much time
        # must be lost for want of shortcuts before the next is tried.
        self._misses, self._pause_ms = 0, 0.0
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
                outcome = yield from self._swapped(mutant, compiled.patch, tests)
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
        server, first = self._warm_server(), min(tests, default=0)
        assert self._checkpoints
        self._pause_ms -= self._checkpoints.ms_until(first, tests[0]) if tests else 0
        if self._pause_ms <= 0:
            found = yield from self._shortcut(mutant, patch, tests)
            if found is not None:
                self._misses = 0
                return found
        return (yield from self._rest_of_suite(server, patch, first))

    def _shortcut(self, mutant: int, patch: Patch, tests: list[int]) -> Steps[Outcome | None]:
        """The verdict, if fewer tests than the whole suite can give it."""
        server = self._warm_server()
        budget = max(_HUNT_MS, _HUNT_SHARE * sum(map(self._notes.ms.__getitem__, tests)))
        # An outcome with no fields is an empty tuple, and so is false.
        if (found := (yield from self._hunt_alone(server, patch, tests, budget))) is not None:
            return found
        leading = self._leading(mutant, sorted(tests))
        if (found := (yield from self._hunt_in_order(server, patch, leading, budget))) is not None:
            return found
        if job := self._worthwhile(patch, leading, is_all=self._suffice(mutant, tests)):
            outcome = (yield from self._ask(server, job)).outcome
            if isinstance(outcome, Unswappable) or (isinstance(outcome, Passed) and job.final):
                return outcome
            if (yield from self._is_credible(server, outcome)):
                return outcome
        return None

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

    def _hunt_alone(
        self, server: Server, patch: Patch, tests: list[int], budget: float
    ) -> Steps[Outcome | None]:
        """A test that stalls is passed over, since another may fail at once."""
        hunted = self._affordable([*filterfalse(self._dependent.__contains__, tests)], budget)
        if len(tests) == 1 and self._is_slow(tests[0]):
            return None
        give_up = monotonic() + _STALLS_SECONDS
        while hunted and monotonic() < give_up:
            names = [self._notes.names[test] for test in hunted]
            outcome = yield from self._hunt(server, Hunt(patch, names, frozenset(), alone=True))
            if not (isinstance(outcome, Stalled | Dependent) and outcome.test):
                return outcome if isinstance(outcome, Failed | Endless | Unswappable) else None
            if isinstance(outcome, Dependent):
                break
            # The clock would cost seconds, so now every test is worth a try.
            rest = tests[tests.index(self.indexes[outcome.test]) + 1 :]
            hunted = [*filterfalse(self._dependent.__contains__, rest)]
        return None

    def _hunt_in_order(
        self, server: Server, patch: Patch, leading: list[int], budget: float
    ) -> Steps[Outcome | None]:
        ms, names = self._notes.ms, self._notes.names
        reaching = self._affordable(leading, budget)
        order = self._before_library_user(self._order(reaching))
        if not order or order[-1] < reaching[0] or self._dependent.isdisjoint(reaching):
            return None
        if self._is_slow(reaching[0]) or sum(map(ms.__getitem__, order)) > budget + _SLOW_MS:
            return None
        job = Hunt(patch, [names[test] for test in order], frozenset(names[it] for it in reaching))
        outcome = yield from self._hunt(server, job)
        return outcome if isinstance(outcome, Failed | Endless | Unswappable) else None

    def _hunt(self, server: Server, job: Hunt) -> Steps[Outcome]:
        """A failure is given only if it is proved."""
        tests = [self.indexes[name] for name in job.tests]
        seconds, started = self._patience(tests), monotonic()
        is_slow = self._is_slow(tests[0])
        is_new = is_slow or not server.has_child()
        job = job._replace(proves=not is_slow)
        report = yield from self._ask(server, job, fresh=is_slow, seconds=seconds)
        if not is_slow:
            self._time_hunt(1000 * (monotonic() - started))
        outcome = report.outcome
        if report.proven or not isinstance(outcome, Failed | Endless):
            return outcome
        # A failure that is not proved may have come and gone, which an endless loop cannot.
        is_first = is_new and outcome.test == job.tests[0] and isinstance(outcome, Endless)
        if outcome.test and not (is_slow or is_first):
            # The child was not new, so one that is must show the same.
            at = job.tests.index(outcome.test)
            job = job._replace(tests=job.tests[at if job.alone else 0 : at + 1], proves=False)
            outcome = (yield from self._ask(server, job, seconds=seconds)).outcome
        return outcome if (yield from self._is_credible(server, outcome)) else Diverged()

    def _is_slow(self, test: int) -> bool:
        return self._slow_hunts >= _SLOW_HUNTS or self._notes.ms[test] > _SLOW_MS

    def _affordable(self, tests: list[int], budget: float) -> list[int]:
        """The first of these tests, for as long as a hunt may take."""
        for count, test in enumerate(tests):
            budget -= self._notes.ms[test]
            if budget < 0:
                return tests[: max(count, 1)]
        return tests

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
        if isinstance(report.outcome, Dependent):
            test = self.indexes[report.outcome.test]
            self._dependent.add(test)
            if report.outcome.by_library:
                self._library_users.add(test)
                self._misses += 1
                self._pause_ms = _MISS_MS * max(0, self._misses - _FREE_MISSES) ** 2

    def _seconds_to_load(self, server: Server) -> float:
        """What a child of this server may take before its first test."""
        return 1.5 * self._notes.load_ms / 1000 if server is self._load else 0
