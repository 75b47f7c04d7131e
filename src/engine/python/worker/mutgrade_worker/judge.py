"""Decides which tests to run for a mutant, and when an outcome can be believed.

First comes a hunt for a kill among the likeliest tests. If it finds none, the tests that matter
run in the suite's order in a new process. Whatever is in doubt is settled by the whole suite.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Generator
from time import monotonic
from typing import NamedTuple, TypeVar

from .forks import Server, ServerError
from .messages import (
    Endless,
    Failed,
    Findings,
    Hunt,
    Job,
    Outcome,
    Passed,
    Patch,
    Report,
    Run,
    Stalled,
    Survey,
    Unsure,
    Unswappable,
)
from .mutants import Mutants
from .notes import Notes, tests_by_probe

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
# With a suite this quick, a second import costs more than a hunt saves.
_NO_HUNT_MS = 60.0
# Leaving out tests that take less than this is not worth the risk of state that cannot be seen.
_SPARED_MS = 25.0
# How long to go on hunting among tests that stall.
_STALLS_SECONDS = 1.0
# How many tests that fail out of order are looked into one by one.
_DEPENDENTS = 50


class _Hidden(NamedTuple):
    """What running the suite backwards showed of state that the watch cannot see."""

    # The last test that needs something unknown from the tests before it.
    horizon: int
    # The tests that reached each probe, or `None` if the run told nothing.
    reach: dict[int, set[int]] | None


class Judge:
    """Judges mutants one at a time."""

    def __init__(self, mutants: Mutants, notes: Notes, load: Server) -> None:
        self._mutants, self._notes, self._load = mutants, notes, load
        self.indexes = {name: index for index, name in enumerate(notes.names)}
        self._at_load, self._on_disk = set(notes.at_load), set(notes.on_disk)
        self._writers, self._shared = set(notes.writers), set(notes.shared)
        self._suite_ms, self._slowest_ms = sum(notes.ms), max(notes.ms, default=0)
        # Each test with its prelude, and what the two cost.
        trials = [[*prelude, test] for test, prelude in enumerate(notes.preludes)]
        self._trials = [[notes.names[test] for test in trial] for trial in trials]
        self._ms_alone = [sum(notes.ms[test] for test in trial) for trial in trials]
        self._warm: Server | None = None
        self._hidden: _Hidden | None = None
        self._controls: dict[tuple[Server, int | None], bool] = {}
        self._left_files = False
        self._slow_hunts = 0
        # Survivors come in runs, and a hunt that fails at load has wasted a whole import.
        self._last_loaded_survived = False
        load.prepare(notes.prepare())

    def judge(self, mutant: int | None, tests: list[int]) -> Steps[Outcome]:
        """Raises `SyntaxError` for a mutant that does not compile."""
        self._left_files = False
        if mutant is None:
            return (yield from self._control(tests))
        if mutant not in self._at_load:
            compiled = self._mutants.compile(mutant)
            if compiled.same_as_original:
                return Passed()
            if not compiled.acts_from_afar:
                outcome = yield from self._swapped(mutant, compiled.patch, tests)
                if not isinstance(outcome, Unswappable):
                    return outcome
        compiled = self._mutants.compile(mutant, whole=True)
        if compiled.same_as_original:
            return Passed()
        patch = compiled.patch._replace(on_disk=mutant in self._on_disk)
        return (yield from self._loaded(patch, tests))

    def _control(self, tests: list[int]) -> Steps[Outcome]:
        server = self._warm or self._load
        if tests and server is self._warm:
            # Only the passes matter here, and to watch the state would cost a scan a test.
            job = self._in_order(None, tests, horizon=-1)._replace(writers=None)
            report = yield from self._ask(server, job)
            if isinstance(report.outcome, Passed):
                return report.outcome
        return (yield from self._ask(server, Run(None, None, final=True))).outcome

    def _swapped(self, mutant: int, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        server = self._warm = self._warm or self._warm_up()
        if found := (yield from self._hunt(server, patch, tests)):
            return found
        if job := (yield from self._sufficient(server, mutant, patch, tests)):
            outcome = (yield from self._ask(server, job)).outcome
            if isinstance(outcome, Passed | Unswappable):
                return outcome
            if (yield from self._is_credible(server, outcome)):
                return outcome
        return (yield from self._whole_suite(server, patch))

    def _sufficient(
        self, server: Server, mutant: int, patch: Patch, tests: list[int]
    ) -> Steps[Run | None]:
        """A run of fewer tests that passes only if the whole suite would, if there is one."""
        probe = self._mutants.probe(mutant)
        spared = self._suite_ms - sum(map(self._notes.ms.__getitem__, tests))
        if spared > _SPARED_MS and probe not in self._shared and self._writers.isdisjoint(tests):
            horizon, reach = yield from self._hidden_state(server)
            if reach is not None and reach.get(probe or 0, set()).issubset(tests):
                return self._in_order(patch, tests, horizon)
        return None

    def _warm_up(self) -> Server:
        try:
            return self._load.warm_up(self._notes.libraries)
        except ServerError:
            return self._load.warm_up([])

    def _loaded(self, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        is_slow = self._suite_ms > _NO_HUNT_MS or not self._notes.layout
        if is_slow and not self._last_loaded_survived:
            hunted = self._affordable(tests)[:4]
            if found := (yield from self._try_in_new_child(self._load, patch, hunted)):
                return found
        outcome = yield from self._whole_suite(self._load, patch)
        self._last_loaded_survived = isinstance(outcome, Passed)
        return outcome

    def _hunt(self, server: Server, patch: Patch, tests: list[int]) -> Steps[Outcome | None]:
        """Looks for a kill. A test that stalls is passed over, since another may fail at once."""
        ms = self._notes.ms
        hunted = self._affordable(tests)
        if self._slow_hunts >= _SLOW_HUNTS or (hunted and ms[hunted[0]] > _SLOW_MS):
            worthwhile = hunted if len(tests) > 1 or self._writers else []
            return (yield from self._try_in_new_child(server, patch, worthwhile))
        give_up = monotonic() + _STALLS_SECONDS
        while hunted and monotonic() < give_up:
            job = Hunt(patch, [self._trials[test] for test in hunted])
            started = monotonic()
            report = yield from self._ask(server, job, fresh=False, seconds=self._patience(hunted))
            self._time_hunt(1000 * (monotonic() - started))
            outcome = report.outcome
            if report.proven or isinstance(outcome, Unswappable):
                return outcome
            if not (isinstance(outcome, Failed | Endless | Stalled) and outcome.test):
                break
            suspect = self.indexes[outcome.test]
            if not isinstance(outcome, Stalled):
                return (yield from self._try_in_new_child(server, patch, [suspect]))
            # The clock would cost seconds, so now every test is worth a try.
            stalled = suspect if suspect in hunted else hunted[0]
            hunted = tests[tests.index(stalled) + 1 :]
        return None

    def _time_hunt(self, ms: float) -> None:
        """The survey timed the fixtures of the whole suite, of which one test may need few."""
        # A hunt runs its test at least twice.
        is_slow = min(self._notes.shared_ms, ms / 2) > _SLOW_MS
        self._slow_hunts = max(0, self._slow_hunts + (1 if is_slow else -1))

    def _try_in_new_child(
        self, server: Server, patch: Patch, tests: list[int]
    ) -> Steps[Outcome | None]:
        if not tests:
            return None
        first = self._trials[tests[0]]
        others = [name for test in tests[1:] if (name := self._notes.names[test]) not in first]
        job = Run(patch, first + others, prelude=len(first) - 1)
        outcome = (yield from self._ask(server, job, seconds=self._patience(tests))).outcome
        if isinstance(outcome, Unswappable):
            return outcome
        if not isinstance(outcome, Failed | Endless):
            return None
        if outcome.test in first[:-1]:
            return None
        if outcome.test and outcome.test != first[-1]:
            suspect = self.indexes[outcome.test]
            return (yield from self._try_in_new_child(server, patch, [suspect]))
        return outcome if (yield from self._passes_alone(server, tests[0])) else None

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

    def _hidden_state(self, server: Server) -> Steps[_Hidden]:
        """Runs the suite backwards, once, before any test is left out of a verdict."""
        if self._hidden is None:
            job = Survey(self._mutants.probed(), backwards=True)
            seconds = 2 + 2 * self._suite_ms / 1000
            findings = (yield from self._ask(self._load, job, seconds=seconds)).outcome
            hidden = _Hidden(-1, None)
            if isinstance(findings, Findings):
                failed = [self.indexes.get(one.name, -1) for one in findings.tests if one.failure]
                horizon = yield from self._horizon(server, failed)
                hidden = _Hidden(horizon, tests_by_probe(findings, self.indexes))
            self._hidden = hidden
        return self._hidden

    def _horizon(self, server: Server, dependents: list[int]) -> Steps[int]:
        """The last of these tests that its prelude is not enough for."""
        for count, test in enumerate(sorted(dependents, reverse=True)):
            if count >= _DEPENDENTS or not (yield from self._passes_alone(server, test)):
                return test
        return -1

    def _in_order(self, patch: Patch | None, tests: list[int], horizon: int) -> Run:
        """These tests in the suite's order, with the earlier ones whose state they may meet."""
        names, spreaders = self._notes.names, self._notes.spreaders
        chosen = {*tests, *range(horizon + 1)}
        chosen.update(spreaders[: bisect_left(spreaders, max(chosen))])
        chosen.update(*(self._notes.preludes[test] for test in tests))
        allowed = frozenset(names[test] for test in chosen & self._writers)
        return Run(patch, [names[test] for test in sorted(chosen)], allowed, final=True)

    def _affordable(self, tests: list[int]) -> list[int]:
        """The first of these tests, for as long as a hunt may take."""
        ms = self._notes.ms
        budget = max(_HUNT_MS, _HUNT_SHARE * sum(map(ms.__getitem__, tests)))
        for count, test in enumerate(tests):
            budget -= self._ms_alone[test]
            if budget < 0:
                return tests[: max(count, 1)]
        return tests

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
        self._left_files = report.left_files
        return report

    def _seconds_to_load(self, server: Server) -> float:
        """What a child of this server may take before its first test."""
        return 1.5 * self._notes.load_ms / 1000 if server is self._load else 0
