"""Carries out mutgrade's `run` requests on the fork servers, and reports what happened.

The requests are described in `engine/warm/planners/fork/scope.rs`, and the replies in
`engine/judging/trial.rs`.
"""

from __future__ import annotations

from itertools import count
from time import monotonic
from typing import Any, NamedTuple

from .forks import Server, ServerError
from .messages import (
    Advance,
    BecomeWarm,
    Dependent,
    Ending,
    Endless,
    Failed,
    Passed,
    Patch,
    Run,
    Search,
    Span,
    Stalled,
    Step,
    Unsettled,
    Unsure,
    Unswappable,
)
from .mutation.mutants import Mutants
from .notes import Notes

Message = dict[str, Any]


class _Checkpoint(NamedTuple):
    server: Server
    # Where it keeps a copy of what is outside its process, such as a database.
    slot: int


class Trials:
    """Holds the load server, and the checkpoints by the number of tests that each has run."""

    def __init__(self, mutants: Mutants, notes: Notes, load: Server) -> None:
        self._mutants, self._notes, self._load = mutants, notes, load
        self._names = [name for name, _ in notes.prepare.test_ms]
        self._indexes = {name: index for index, name in enumerate(self._names)}
        self._on_disk, self._read = set(notes.on_disk), set(notes.read)
        self._checkpoints: dict[int, _Checkpoint] = {}
        # The last mutant that was compiled, and whether that was for an import.
        self._compiled: tuple[tuple[int, bool], Patch | Message] | None = None
        load.prepare(notes.prepare)

    def run(self, request: Message) -> Message:
        """Raises `SyntaxError` for a mutant that does not compile."""
        mutant, checkpoint = request["mutant"], request["checkpoint"]
        patch = None if mutant is None else self._patch(mutant, whole=checkpoint is None)
        if isinstance(patch, dict):
            return {"ending": patch}
        patch = patch and patch._replace(shows_text=request["shows_text"])
        server = self._server(checkpoint)
        if request["job"] == "checkpoint":
            return self._add_checkpoint(server, request["position"], request["replaces"])
        job, patience = self._job(request, patch), request["patience_ms"]
        fresh = request["shows_text"] or not request.get("prove")
        process = "new" if fresh or not server.has_child() else "reset"
        steps: list[Step] = []
        started = monotonic()
        seconds = patience and patience / 1000
        report = server.ask(job, fresh=fresh, seconds=seconds, on_step=steps.append)
        return {
            **self._facts(report.outcome, steps if request["keep_going"] else None),
            "process": process,
            "is_proven": report.proven,
            "left_files": report.left_files,
            "left_state": self._cannot_share(mutant, report.outcome),
            "read_text": report.read_text,
            "ms": 1000 * (monotonic() - started),
        }

    def _cannot_share(self, mutant: int | None, outcome: Ending) -> bool:
        """In a shared run, whoever reads the mutant's file would get the original."""
        return isinstance(outcome, Unsettled) and (outcome.left_state or mutant in self._read)

    def _patch(self, mutant: int, *, whole: bool) -> Patch | Message:
        """The mutant's code, or else the ending that says why no test is run."""
        if self._compiled is None or self._compiled[0] != (mutant, whole):
            compiled = self._mutants.compile(mutant, whole=whole)
            patch: Patch | Message = compiled.patch._replace(on_disk=mutant in self._on_disk)
            is_needed = mutant in self._read or self._mutants.is_decoy(mutant)
            if compiled.same_as_original and not is_needed:
                patch = {"is": "equivalent"}
            elif compiled.acts_from_afar and not whole:
                patch = {"is": "needs-import"}
            self._compiled = (mutant, whole), patch
        return self._compiled[1]

    def _server(self, checkpoint: int | None) -> Server:
        if checkpoint is None:
            return self._load
        if not self._checkpoints:
            try:
                server = self._load.branch(BecomeWarm(self._notes.libraries))
            except ServerError:
                server = self._load.branch(BecomeWarm([]))
            self._checkpoints[0] = _Checkpoint(server, 0)
        return self._checkpoints[checkpoint].server

    def _add_checkpoint(self, server: Server, position: int, replaced: list[int]) -> Message:
        for old in replaced:
            self._checkpoints.pop(old).server.close()
        taken = {it.slot for it in self._checkpoints.values()}
        slot, started = next(it for it in count() if it not in taken), monotonic()
        try:
            self._checkpoints[position] = _Checkpoint(server.branch(Advance(position, slot)), slot)
        except ServerError as error:
            return {"ending": {"is": "doubt", "reason": str(error)}, "left_files": True}
        return {"left_files": True, "ms": 1000 * (monotonic() - started)}

    def _job(self, request: Message, patch: Patch | None) -> Search | Run | Span:
        def names(field: str) -> list[str]:
            return [self._names[test] for test in request.get(field, ())]

        job, tests, keep_going = request["job"], names("tests"), request["keep_going"]
        if job in ("each-alone", "in-order"):
            assert patch
            reaching = frozenset(names("reaching"))
            return Search(patch, tests, reaching, job == "each-alone", request["prove"])
        if job == "await":
            assert patch
            name = self._names[request["test"]]
            return Search(patch, [name], frozenset(), alone=True, proves=False, waits=True)
        if job == "subset":
            writers = None if request["writers"] is None else frozenset(names("writers"))
            return Run(patch, tests, writers, request["is_final"], keep_going=keep_going)
        if job == "single":
            return Run(patch, tests, final=patch is not None, prelude=len(tests) - 1)
        if job == "resume":
            return Run(patch, tests, keep_going=keep_going)
        if job == "span":
            assert patch
            return Span(patch, frozenset(names("reaching")), request["is_traced"])
        if job == "until":
            return Run(patch, None, final=True, last=self._names[request["last"]])
        others = (self._mutants.compile(it).patch for it in request["others"])
        return Run(patch, None, final=True, keep_going=keep_going, others=(*others,))

    def _facts(self, outcome: Ending, steps: list[Step] | None) -> Message:
        """A run that keeps going has `steps`, of which the last names the test that it ended in."""
        failures: list[Failed | Endless] = [it.failure for it in steps or () if it.failure]
        ending: Message = {"is": "finished"}
        if isinstance(outcome, Failed | Endless | Stalled):
            name = outcome.test if steps is None else steps[-1].test if steps else None
            test = self._indexes.get(name or "")
            if isinstance(outcome, Stalled):
                ending = {"is": "stalled", "test": test}
            else:
                failures.append(outcome._replace(test=name))
                # What fails outside the tests keeps them from running in the real command too.
                if steps and name:
                    ending = {"is": "interrupted", "test": test}
        elif isinstance(outcome, Dependent):
            test = self._indexes[outcome.test]
            ending = {"is": "dependent", "test": test, "through_library": outcome.by_library}
        elif isinstance(outcome, Unsettled):
            ending = {"is": "unsettled"}
        elif isinstance(outcome, Unswappable):
            ending = {"is": "needs-import"}
        elif not isinstance(outcome, Passed):
            ending = {"is": "doubt", "reason": reason_of(outcome)}
        return {"ending": ending, "failures": [*map(self._failure, failures)]}

    def _failure(self, failure: Failed | Endless) -> Message:
        test = self._indexes.get(failure.test or "")
        if isinstance(failure, Endless):
            return {"is": "endless", "test": test}
        # A test that exists only with the mutant has no index.
        heading = f"{failure.test}\n" if failure.test and test is None else ""
        output = (heading + failure.output).encode(errors="replace").decode()
        return {"is": "failed", "cause": failure.cause, "test": test, "output": output}


def reason_of(outcome: Ending) -> str:
    """In one line, why the tests gave no clear result."""
    if isinstance(outcome, Failed):
        return outcome.output.rpartition("\n")[2]
    return outcome.reason if isinstance(outcome, Unsure) else "the worker could not run the tests"
