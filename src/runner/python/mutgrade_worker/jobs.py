"""Runs tests against a mutant, in a child of either server."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from .dependence import assignments
from .dependence.tracer import Dependence
from .endless.stall import Stopwatch
from .messages import (
    Dependent,
    Diverged,
    Ending,
    Failed,
    Job,
    Passed,
    Patch,
    Run,
    Search,
    Span,
    Step,
    Unsettled,
    Unswappable,
)
from .mutation.swap import LiveFunctions, Swap, UnswappableError
from .suite import Suite, UnsureError

if TYPE_CHECKING:
    from .host import Host


class Jobs:
    """With `live` functions the mutant is swapped in. Without, it was there from the import."""

    def __init__(self, host: Host, suite: Suite, live: LiveFunctions | None) -> None:
        self._host, self._suite, self._live = host, suite, live
        self._swaps: list[Swap] = []
        self._has_passed: set[str] = set()
        # Whether the state was as recorded when the last test had run. A check is costly.
        self._is_clean = False
        # Whether a test has changed something outside the process, which no reset can undo.
        self._is_spoiled = False
        self._stopwatch = Stopwatch(host, on_stall=self._on_stall)
        self._static_checks = set(host.prepared.static_checks if host.prepared else ())
        # The running test, what it may depend on, and what it has been seen to.
        self._current, self._allowed = "", Dependence.LIBRARY
        self._dependence = Dependence.NONE
        self._has_stalled = self._is_traced = False

    def do(self, job: Job) -> None:
        """Answers jobs for as long as it can. Returns if the framework must end the last."""
        host = self._host
        while isinstance(job, Search | Run | Span):
            outcome: Ending
            proven = False
            try:
                self._find_swaps(job)
            except UnswappableError:
                job = host.answer_and_wait(Unswappable())
                continue
            self._switch(job.patch)
            if isinstance(job, Search):
                outcome, proven = self._search_alone(job) if job.alone else self._search(job)
            else:
                outcome = self._run(job) if isinstance(job, Run) else self._run_span(job)
                if isinstance(outcome, Passed) and (isinstance(job, Span) or job.final):
                    if self._suite.must_finish:
                        return
                    if isinstance(job, Span) or job.writers != frozenset():
                        host.end_tests()
            # A run that stopped midway has fixtures that were never torn down.
            is_whole = isinstance(job, Search) or isinstance(outcome, Passed)
            if not (is_whole and self._reset()):
                host.answer(outcome, proven=proven)
            self._switch(None)
            job = host.answer_and_wait(outcome, proven=proven)
        raise UnsureError(f"a child was given {type(job).__name__} out of turn")

    def _find_swaps(self, job: Search | Run | Span) -> None:
        others = job.others if isinstance(job, Run) else ()
        self._swaps, self._host.only_swapped = [], {it.path for it in others}
        for patch in (job.patch, *others):
            for swap in self._live.swaps(patch) if self._live and patch else ():
                self._host.trace.add_code(patch.path if patch else "", swap.function.__code__)
                self._swaps.append(swap)
        if len({(it.function, it.attribute) for it in self._swaps}) < len(self._swaps):
            raise UnswappableError

    def _search_alone(self, job: Search) -> tuple[Ending, bool]:
        # The survey has seen only the assignments of the original.
        codes = [(it.original, it.mutated) for it in self._swaps if it.attribute == "__code__"]
        if any(assignments.count(new) > assignments.count(old) for old, new in codes):
            return Passed(), False
        for name in job.tests:
            failure = self._test(name, None, final=job.waits, allowed=Dependence.NONE)
            if self._dependence > Dependence.NONE:
                return Dependent(name, by_library=False), False
            if failure:
                # Such tests hardly ever leave state, and a check costs in proportion to the
                # project. So one check follows them all.
                is_proven = job.proves and self._prove(job, [], name, failure)
                return failure, is_proven and self._is_unchanged()
            self._has_passed.add(name)
            if not (job.proves or self._reset()):
                self._host.answer(Passed())
        return Passed(), False

    def _search(self, job: Search) -> tuple[Ending, bool]:
        host, prelude = self._host, []
        for name, following in _with_following(job.tests):
            failure = self._test(name, following, final=False, allowed=Dependence.WATCHED_STATE)
            if name not in job.reaching:
                prelude.append(name)
            if failure:
                if following and not self._suite.tear_down():
                    host.answer(failure)
                return failure, job.proves and self._prove(job, prelude, name, failure)
            if name in job.reaching:
                self._has_passed.add(name)
                # The tests that are left out might undo what the mutant has left, or add to it.
                if not self._is_unchanged():
                    if following and not self._suite.tear_down():
                        host.answer(Passed())
                    break
        return Passed(), False

    def _prove(self, job: Search, prelude: list[str], name: str, failure: Failed) -> bool:
        """Shows that the mutant is to blame, and not chance or an earlier mutant."""
        # A test that has passed here before cannot have failed just for being run the first time.
        for wanted in (None,) if name in self._has_passed else (None, job.patch):
            if not (job.alone or self._reset()):
                self._host.answer(failure)
            self._switch(wanted)
            for test, following in _with_following([*prelude, name]):
                again = self._test(test, following, final=False)
            if bool(again) != bool(wanted):
                self._host.answer(failure)
            self._has_passed.add(name)
        return True

    def _run(self, job: Run) -> Ending:
        names = job.tests
        if names is None:
            names = self._suite.names[self._host.position :]
            names = names[: names.index(job.last) + 1] if job.last in names else names
        elif not self._live:
            # At load, a mutant can change which tests there are.
            names = [*filter(set(self._suite.names).__contains__, names)]
        allowed = Dependence.LIBRARY if job.writers is None else Dependence.WATCHED_STATE
        watch, prelude = self._host.watch, (job.tests or [])[: job.prelude]
        failure = None
        for name, following in _with_following(self._without_checks(names)):
            if job.keep_going:
                self._host.report_step(Step(name, failure))
            # The whole suite would have to wait too, and here a hang rests on fewer functions.
            final = not job.keep_going and (job.final or job.writers is not None)
            failure = self._test(name, following, final=final, allowed=allowed)
            if failure and name not in prelude and not job.keep_going:
                return failure
            if watch and job.writers is not None:
                if name in job.writers:
                    self._absorb()
                elif not self._is_unchanged():
                    return Diverged()
        if job.keep_going:
            self._host.report_step(Step(None, failure))
        return Passed()

    def _run_span(self, job: Span) -> Ending:
        host, left = self._host, {*job.reaching}
        left_state, is_traced = False, job.is_traced
        follows_reaching, names = False, self._suite.names
        # To copy the rest of the suite's names would cost more than a short span.
        rest = (names[at] for at in range(host.position, len(names)))
        for name, following in _with_following(self._without_checks(rest)):
            is_reaching = name in left
            if is_reaching and not (follows_reaching or left_state):
                self._absorb()
            failure = self._test(name, following, final=True, is_traced=is_reaching and is_traced)
            if failure:
                return failure
            follows_reaching = is_reaching
            if is_reaching:
                left.remove(name)
                is_traced &= self._dependence < Dependence.LIBRARY and not self._has_stalled
                if following not in left and not left_state:
                    left_state = not self._is_unchanged()
            if not left:
                break
        if left or left_state or not is_traced:
            return Unsettled(left_state or bool(left))
        return Passed() if self._suite.tear_down() else Diverged()

    def _without_checks(self, names: Iterable[str]) -> Iterator[str]:
        return (name for name in names if name not in self._static_checks)

    def _test(
        self,
        name: str,
        following: str | None,
        *,
        final: bool,
        allowed: Dependence = Dependence.LIBRARY,
        is_traced: bool = False,
    ) -> Failed | None:
        self._is_clean = self._has_stalled = False
        self._current, self._allowed = name, allowed
        self._dependence = Dependence.LIBRARY
        self._is_traced = is_traced or allowed < Dependence.LIBRARY
        if self._is_traced and self._host.tracer and not self._suite.is_run_by_library(name):
            self._host.tracer.start()
        elif allowed < Dependence.LIBRARY:
            self._host.answer(Dependent(name, by_library=True))
        else:
            self._is_traced = False
        self._stopwatch.start(name, self._host.test_ms.get(name, 0), final=final)
        failure = self._suite.run(name, following)
        self._stopwatch.stop()
        self._stop_tracing()
        if allowed < Dependence.LIBRARY and self._has_stalled:
            self._host.answer(Diverged())
        if name in self._host.distrusted:
            return None
        return failure and failure._replace(test=failure.test or name)

    def _on_stall(self) -> None:
        """The search for an endless loop needs the profiler, so the rest goes unseen."""
        self._stop_tracing()
        self._has_stalled = True
        if self._allowed < self._dependence:
            self._host.answer(Dependent(self._current, by_library=False))

    def _stop_tracing(self) -> None:
        if self._is_traced and self._host.tracer:
            self._dependence = self._host.tracer.stop()
            if self._allowed < self._dependence is Dependence.LIBRARY:
                self._host.answer(Dependent(self._current, by_library=True))

    def _switch(self, patch: Patch | None) -> None:
        self._host.loader.patch = patch
        for function, attribute, original, mutated in self._swaps:
            setattr(function, attribute, mutated if patch else original)

    def _absorb(self) -> None:
        """Makes the present state the one to compare with."""
        assert self._host.watch
        self._host.watch.absorb()
        self._host.effects.drain()

    def _is_unchanged(self) -> bool:
        assert self._host.watch
        self._is_spoiled |= bool(self._host.effects.drain())
        self._is_clean = not (self._is_spoiled or self._host.watch.changes())
        return self._is_clean

    def _reset(self) -> bool:
        watch = self._host.watch
        if self._is_spoiled or self._host.effects.drain() or watch is None:
            return False
        self._is_clean = self._is_clean or watch.restore()
        return self._is_clean


def _with_following(names: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    return ((name, following or None) for name, following in pairwise(chain(names, [""])))
