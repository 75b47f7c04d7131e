"""The controller's side of the conversation with mutgrade."""

from __future__ import annotations

import json
import os
from typing import Any

from .forks import ServerError
from .judge import Steps
from .launch import DRIVER, Command, Launcher
from .messages import Endless, Failed, Findings, Outcome, Passed, Survey, Tally, Unsure
from .mutants import Mutants
from .notes import Notes, digest, spreads
from .tally import Tallier

Message = dict[str, Any]


class Session:
    """Answers the requests that follow `start`."""

    def __init__(self, launcher: Launcher, start: Message) -> None:
        self._scratch = start["scratch"]
        self._mutants = Mutants(start["mutants"])
        self._judge: Tallier | None = None
        self._steps: Steps[Outcome] | None = None
        self._load = launcher.start(self._mutants.originals, set(start["excused"]))

    def survey(self) -> Message:
        code_cache = os.path.join(self._scratch, "code.marshal")
        job = Survey(self._mutants.probed(), self._mutants.probe_lines(), code_cache)
        findings = self._load.ask(job).outcome
        if not isinstance(findings, Findings):
            return {"is": "unfit", "reason": _reason(findings)}
        notes, reach = digest(findings, self._mutants, code_cache)
        self._judge = Tallier(self._mutants, notes, self._load)
        tests = [{"name": it.name, "ms": it.ms, "spreads": spreads(it)} for it in findings.tests]
        return {"is": "survey", "tests": tests, "reach": reach, "notes": notes._asdict()}

    def adopt(self, notes: Message) -> Message:
        self._judge = Tallier(self._mutants, Notes(**notes), self._load)
        return {"is": "ready"}

    def judge(self, mutant: int | None, tests: list[int], *, tally: bool) -> Message:
        assert self._judge
        begin = self._judge.tally if tally else self._judge.judge
        steps, self._steps = self._steps or begin(mutant, tests), None
        try:
            next(steps)
        except StopIteration as stop:
            return _verdict(stop.value, self._judge.indexes)
        except SyntaxError as error:
            return {"is": "invalid", "output": str(error)}
        except ServerError as error:
            return {"is": "declined", "reason": str(error)}
        self._steps = steps
        return {"is": "again"}


def _verdict(outcome: Outcome, indexes: dict[str, int]) -> Message:
    if isinstance(outcome, Passed):
        return {"is": "passed"}
    if isinstance(outcome, Tally):
        failures = [_verdict(failure, indexes) for failure in outcome.failures]
        return {"is": "tally", "failures": failures, "unknown": outcome.unknown}
    if isinstance(outcome, Endless):
        return {"is": "endless", "test": indexes.get(outcome.test or "")}
    if isinstance(outcome, Failed):
        test = indexes.get(outcome.test or "")
        # A test that exists only with the mutant has no index.
        heading = f"{outcome.test}\n" if outcome.test and test is None else ""
        output = (heading + outcome.output).encode(errors="replace").decode()
        return {"is": "failed", "cause": outcome.cause, "test": test, "output": output}
    return {"is": "declined", "reason": _reason(outcome)}


def _reason(outcome: Outcome) -> str:
    if isinstance(outcome, Failed):
        return outcome.output.rpartition("\n")[2]
    return outcome.reason if isinstance(outcome, Unsure) else "the worker could not run the tests"


def serve(command: Command) -> None:
    os.set_inheritable(DRIVER, False)
    launcher, session = Launcher(command), None
    with open(DRIVER, "rb", closefd=False) as requests, open(DRIVER, "wb") as replies:
        for line in requests:
            request = json.loads(line)
            if session is None:
                try:
                    session, reply = Session(launcher, request), {"is": "ready"}
                except ServerError as error:
                    reply = {"is": "unfit", "reason": str(error).rpartition("\n")[2]}
            elif request["do"] == "survey":
                reply = session.survey()
            elif request["do"] == "adopt":
                reply = session.adopt(request["notes"])
            else:
                reply = session.judge(request["mutant"], request["tests"], tally=request["tally"])
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
