"""Turns a survey's findings into the reply that mutgrade needs and the notes that workers share."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from .messages import Findings, Prepare, TestRecord
from .mutation.mutants import Mutants
from .state.effects import NETWORK, PROCESS
from .state.watch import EVERYTHING, MEMO, OWN

# A test that runs alone is first given the shared state that this many earlier tests left.
_PRELUDE = 4
# Running a test for these would change nothing that a control does not check.
_NOT_IN_PRELUDE = {EVERYTHING, MEMO, NETWORK, PROCESS}


class Notes(NamedTuple):
    """What every worker must know of the survey. As JSON, it is a list of these fields."""

    prepare: Prepare
    # Modules from outside the project that tests import as they run.
    libraries: list[str]
    # The mutants that must be on disk from the import.
    on_disk: list[int]
    # Mutants whose text is read, which may matter even if they compile to the original.
    read: list[int]

    @staticmethod
    def from_json(fields: list[Any]) -> Notes:
        return Notes(Prepare(*fields[0]), *fields[1:])


def _tests_by_probe(findings: Findings) -> dict[int, set[int]]:
    reach: dict[int, set[int]] = defaultdict(set)
    for index, record in enumerate(findings.tests):
        for probe in record.probes:
            reach[probe].add(index)
    return reach


def digest(findings: Findings, mutants: Mutants) -> tuple[Notes, dict[str, Any]]:
    """Gives the notes, and the other fields of the survey's reply."""
    by_probe = _tests_by_probe(findings)
    has_children = any(PROCESS in record.pieces for record in findings.tests)
    loaded, executed = set(findings.at_load), set(findings.executed)
    imported, read = set(findings.imported), executed.union(findings.read)
    at_load, on_disk, unreadable = [], [], []
    by_statement: dict[int, list[int]] = defaultdict(list)
    for index, patch in enumerate(mutants.patches):
        probe = mutants.probe(index)
        if not mutants.source(patch.path):
            unreadable.append(index)
        elif patch.path in executed or PROCESS in findings.load_pieces:
            on_disk.append(index)
        elif probe is None or probe in loaded:
            at_load.append(index)
        elif probe in by_probe:
            # Forks would share what loading opened, and would lose its threads.
            (at_load if findings.load_pieces else by_statement[probe]).append(index)
        elif (has_children or patch.path in imported) and _acts_from_afar(mutants, index):
            at_load.append(index)
        else:
            by_statement[probe].append(index)
    spreaders = [
        index
        for index, record in enumerate(findings.tests)
        if any(_concerns(piece, "") for piece in record.pieces)
    ]
    shared, spreading = set(findings.shared), set(spreaders)
    reach = [
        {
            "mutants": group,
            "tests": sorted(by_probe.get(probe, ())),
            "in_shared_fixture": probe in shared,
            "spills": probe in shared or not spreading.isdisjoint(by_probe.get(probe, ())),
        }
        for probe, group in by_statement.items()
    ]
    all_tests = [*range(len(findings.tests))]
    everywhere = {"mutants": at_load + on_disk, "tests": all_tests, "at_load": True}
    declined = {"mutants": unreadable, "declined": "the interpreter cannot read the file as Python"}
    isolation = {
        "model": "fork",
        "writers": [index for index, record in enumerate(findings.tests) if record.pieces],
        "spreaders": spreaders,
        "preludes": _preludes(findings),
        "shared_ms": findings.shared_ms,
        "load_ms": findings.load_ms,
    }
    tests = [
        {"name": it.name, "ms": it.ms, "spreads": _spreads(it), "examines": it.examines}
        for it in findings.tests
    ]
    survey = {
        "tests": tests,
        "reach": [*reach, everywhere, declined],
        "isolation": isolation,
        "shared": findings.shared_functions,
    }
    are_read = [index for index, patch in enumerate(mutants.patches) if patch.path in read]
    return Notes(findings.prepare, findings.libraries, on_disk, are_read), survey


def _spreads(record: TestRecord) -> bool:
    """Whether a later test may do otherwise for it. A memo gives what would have been computed."""
    return any(_concerns(piece, "") for piece in set(record.pieces) - {MEMO, PROCESS})


def _acts_from_afar(mutants: Mutants, index: int) -> bool:
    try:
        return mutants.compile(index).acts_from_afar
    except SyntaxError:
        return True


def _preludes(findings: Findings) -> list[list[int]]:
    """For each test, the last test before it to change each piece of state."""
    last_writer: dict[str, int] = {}
    preludes = []
    for index, record in enumerate(findings.tests):
        last_writer = {
            piece: writer for piece, writer in last_writer.items() if _concerns(piece, record.name)
        }
        own = {writer for piece, writer in last_writer.items() if not _concerns(piece, "")}
        preludes.append(sorted(own.union(sorted(set(last_writer.values()))[-_PRELUDE:])))
        last_writer |= dict.fromkeys(set(record.pieces) - _NOT_IN_PRELUDE, index)
    return preludes


def _concerns(piece: str, test: str) -> bool:
    return not piece.startswith(OWN) or piece.rpartition(":")[2] in test
