"""Finds every test that fails on a mutant, by running them in order, past any failure."""

from __future__ import annotations

from time import monotonic

from .forks import Server
from .judge import Judge, Steps
from .messages import (
    Doubt,
    Endless,
    Failed,
    Outcome,
    Passed,
    Patch,
    Run,
    Stalled,
    Step,
    Tally,
    Unsure,
    Unswappable,
)

# How long to go on starting new children after tests that hang or crash.
_RESUMING_SECONDS = 4.0
_IMPORT_SECONDS = 4.0


class _Sheet:
    """What one child reported, up to its end."""

    def __init__(self) -> None:
        self.failures: list[Failed | Endless] = []
        self.current: str | None = None
        self.outcome: Outcome = Passed()

    def note(self, step: Step) -> None:
        self.current = step.test
        if step.failure:
            self.failures.append(step.failure)


class Tallier(Judge):
    """A judge that can also name all the tests that a mutant fails."""

    _is_tallying = False

    def tally(self, mutant: int | None, tests: list[int]) -> Steps[Outcome]:
        self._is_tallying = True
        try:
            return (yield from self.judge(mutant, sorted(tests)))
        finally:
            self._is_tallying = False

    def _swapped(self, mutant: int, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        if not self._is_tallying:
            return (yield from super()._swapped(mutant, patch, tests))
        server = self._warm_server()
        job = self._worthwhile(patch, tests, is_all=self._suffice(mutant, tests))
        if job and job.final:
            sheet = yield from self._follow(server, job)
            if (yield from self._holds_for_the_suite(server, sheet)):
                return (yield from self._complete(server, patch, tests, sheet))
        return (yield from self._tally_suite(server, patch, tests))

    def _loaded(self, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        if not self._is_tallying:
            return (yield from super()._loaded(patch, tests))
        return (yield from self._tally_suite(self._load, patch, tests))

    def _tally_suite(self, server: Server, patch: Patch, tests: list[int]) -> Steps[Outcome]:
        sheet = yield from self._follow(server, Run(patch, None, final=True))
        has_failed = sheet.failures or isinstance(sheet.outcome, Failed)
        if has_failed and not (yield from self._passes_alone(server, None)):
            return Unsure("the unmutated tests do not pass in the worker")
        return (yield from self._complete(server, patch, tests, sheet))

    def _follow(self, server: Server, job: Run) -> Steps[_Sheet]:
        if self._left_files:
            yield
        sheet = _Sheet()
        seconds = 1 + 4 * (self._slowest_ms + self._notes.shared_ms) / 1000
        seconds += _IMPORT_SECONDS if server is self._load else 0
        seconds += self._seconds_to_load(server)
        report = server.ask(job._replace(tally=True), seconds=seconds, on_step=sheet.note)
        sheet.outcome = report.outcome
        self._take_note(report)
        return sheet

    def _holds_for_the_suite(self, server: Server, sheet: _Sheet) -> Steps[bool]:
        for failure in sheet.failures:
            if not (yield from self._is_credible(server, failure)):
                return False
        return not isinstance(sheet.outcome, Doubt)

    def _complete(
        self, server: Server, patch: Patch, tests: list[int], sheet: _Sheet
    ) -> Steps[Outcome]:
        """Runs the tests that come after one that ended its child."""
        names = self._notes.names
        if isinstance(sheet.outcome, Passed) and not sheet.failures:
            return sheet.outcome
        tally, stalled = Tally(sheet.failures, []), []
        give_up = monotonic() + _RESUMING_SECONDS
        while not isinstance(ending := sheet.outcome, Passed):
            if not isinstance(ending, Failed | Endless | Stalled):
                return ending if isinstance(ending, Unswappable | Unsure) else Unsure("no tally")
            if not isinstance(ending, Stalled):
                tally.failures.append(ending._replace(test=sheet.current))
            if sheet.current not in self.indexes:
                # What fails outside the tests keeps them from running in the real command too.
                tally.unknown.extend(tests if isinstance(ending, Stalled) or sheet.current else [])
                break
            culprit = self.indexes[sheet.current]
            stalled += [culprit] if isinstance(ending, Stalled) else []
            tests = [test for test in tests if test > culprit]
            if not tests or monotonic() > give_up:
                tally.unknown.extend(tests)
                break
            job = Run(patch, [names[test] for test in tests])
            sheet = yield from self._follow(server, job)
            yield from self._add_resumed(server, job, sheet, tally)
        yield from self._wait_for(server, patch, stalled, tally)
        return tally

    def _add_resumed(self, server: Server, job: Run, sheet: _Sheet, tally: Tally) -> Steps[None]:
        """Without its predecessors a test may fail on the original too, which tells nothing."""
        if not sheet.failures:
            return
        control = yield from self._follow(server, job._replace(patch=None))
        misled = {failure.test for failure in control.failures}
        for failure in sheet.failures:
            if isinstance(control.outcome, Passed) and failure.test not in misled:
                tally.failures.append(failure)
            elif failure.test in self.indexes:
                tally.unknown.append(self.indexes[failure.test])

    def _wait_for(
        self, server: Server, patch: Patch, stalled: list[int], tally: Tally
    ) -> Steps[None]:
        """A test that stalled may only be slow. Each gets more time, until one uses it all."""
        for count, test in enumerate(stalled):
            job = Run(patch, self._trials[test], final=True, prelude=len(self._trials[test]) - 1)
            outcome = (yield from self._ask(server, job, seconds=self._patience([test]))).outcome
            if isinstance(outcome, Failed | Endless) and outcome.test == self._notes.names[test]:
                if (yield from self._passes_alone(server, test)):
                    tally.failures.append(outcome)
                    continue
            elif isinstance(outcome, Passed):
                continue
            tally.unknown.extend(stalled[count:])
            return
