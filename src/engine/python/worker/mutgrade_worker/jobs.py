"""Runs tests against a mutant, in a child of either server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .messages import (
    Diverged,
    Failed,
    Hunt,
    Job,
    Outcome,
    Passed,
    Patch,
    Run,
    Step,
    Unswappable,
    UsedLibrary,
)
from .stall import Stopwatch
from .suite import Suite, UnsureError
from .swap import LiveFunctions, Swap, UnswappableError

if TYPE_CHECKING:
    from .host import Host


class Jobs:
    """With `live` functions the mutant is swapped in. Without, it was there from the import."""

    def __init__(self, host: Host, suite: Suite, live: LiveFunctions | None) -> None:
        self._host, self._suite, self._live = host, suite, live
        self._swaps: list[Swap] = []
        self._has_passed: set[str] = set()
        # Whether the state was as recorded when the last test had run. A check is dear.
        self._is_clean = False
        self._stopwatch = Stopwatch(host, on_stall=self._on_stall)
        self._test_ms = host.prepared.test_ms if host.prepared else {}
        self._static_checks = set(host.prepared.static_checks if host.prepared else ())
        # The running test, if it is run out of turn and so must use no library.
        self._out_of_turn: str | None = None
        self._has_stalled = False

    def do(self, job: Job) -> None:
        """Answers jobs until the child is spent. Returns if the framework must end the last."""
        host = self._host
        while isinstance(job, Hunt | Run):
            outcome: Outcome
            proven = False
            try:
                self._swaps = self._live.swaps(job.patch) if self._live and job.patch else []
            except UnswappableError:
                job = host.answer_and_wait(Unswappable())
                continue
            self._switch(job.patch)
            if isinstance(job, Hunt):
                outcome, proven = self._hunt(job)
            else:
                outcome = self._run(job)
                if job.final and isinstance(outcome, Passed):
                    if self._suite.must_finish:
                        return
                    if job.writers != frozenset():
                        host.end_tests()
            # A run that stopped midway has fixtures that were never torn down.
            is_whole = isinstance(job, Hunt) or isinstance(outcome, Passed)
            if not (is_whole and self._reset()):
                host.answer(outcome, proven=proven)
            self._switch(None)
            job = host.answer_and_wait(outcome, proven=proven)
        raise UnsureError(f"a child was given {type(job).__name__} out of turn")

    def _hunt(self, job: Hunt) -> tuple[Outcome, bool]:
        host, prelude = self._host, []
        assert host.watch
        for name, following in _with_following(job.tests):
            failure = self._test(name, following, final=False, is_out_of_turn=True)
            if name not in job.reaching:
                prelude.append(name)
            if failure:
                if following and not self._suite.tear_down():
                    host.answer(failure)
                return failure, self._prove(job.patch, prelude, name, failure)
            if name in job.reaching:
                self._has_passed.add(name)
                # The tests that are left out might undo what the mutant has left, or add to it.
                if host.effects.drain():
                    host.answer(Passed())
                self._is_clean = not host.watch.changes()
                if not self._is_clean:
                    if following and not self._suite.tear_down():
                        host.answer(Passed())
                    break
        return Passed(), False

    def _prove(self, patch: Patch, prelude: list[str], name: str, failure: Failed) -> bool:
        """Shows that the mutant is to blame, and not chance or an earlier mutant."""
        # A test that has passed here before cannot have failed just for being run the first time.
        for wanted in (None,) if name in self._has_passed else (None, patch):
            if not self._reset():
                self._host.answer(failure)
            self._switch(wanted)
            for test, following in _with_following([*prelude, name]):
                again = self._test(test, following, final=False)
            if bool(again) != bool(wanted):
                self._host.answer(failure)
            self._has_passed.add(name)
        return True

    def _run(self, job: Run) -> Outcome:
        names = self._suite.names[self._host.position :]
        if job.tests is not None:
            # At load, a mutant can change which tests there are.
            names = job.tests if self._live else [*filter(set(names).__contains__, job.tests)]
        names = [name for name in names if name not in self._static_checks]
        is_out_of_turn = job.writers is not None
        watch, prelude = self._host.watch, (job.tests or [])[: job.prelude]
        failure = None
        for name, following in _with_following(names):
            if job.tally:
                self._host.report_step(Step(name, failure))
            final = job.final and not job.tally
            failure = self._test(name, following, final=final, is_out_of_turn=is_out_of_turn)
            if failure and name not in prelude and not job.tally:
                return failure
            if watch and job.writers is not None:
                outside = self._host.effects.drain()
                if name in job.writers:
                    watch.absorb()
                elif outside or watch.changes():
                    return Diverged()
                else:
                    self._is_clean = True
        if job.tally:
            self._host.report_step(Step(None, failure))
        return Passed()

    def _test(
        self, name: str, following: str | None, *, final: bool, is_out_of_turn: bool = False
    ) -> Failed | None:
        self._is_clean = self._has_stalled = False
        self._out_of_turn = name if is_out_of_turn else None
        if is_out_of_turn:
            if self._suite.is_run_by_library(name) or not self._host.library_use:
                self._host.answer(UsedLibrary(name))
            self._host.library_use.start()
        self._stopwatch.start(name, self._test_ms.get(name, 0), final=final)
        failure = self._suite.run(name, following)
        self._stopwatch.stop()
        self._check_library_use()
        if is_out_of_turn and self._has_stalled:
            self._host.answer(Diverged())
        if name in self._host.excused:
            return None
        return failure and failure._replace(test=failure.test or name)

    def _on_stall(self) -> None:
        """The search for an endless loop needs the profiler, so the rest goes unseen."""
        self._check_library_use()
        self._has_stalled = True

    def _check_library_use(self) -> None:
        use = self._host.library_use
        if self._out_of_turn and use and use.stop():
            self._host.answer(UsedLibrary(self._out_of_turn))

    def _switch(self, patch: Patch | None) -> None:
        self._host.loader.patch = patch
        for function, original, mutated in self._swaps:
            function.__code__ = mutated if patch else original

    def _reset(self) -> bool:
        watch = self._host.watch
        if self._host.effects.drain() or watch is None:
            return False
        self._is_clean = self._is_clean or watch.restore()
        return self._is_clean


def _with_following(names: list[str]) -> Iterator[tuple[str, str | None]]:
    return zip(names, [*names[1:], None], strict=False)
