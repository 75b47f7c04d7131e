"""What the controller asks of its servers and their children, and what they answer."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from .mutation.trace import Numbers

Cause = Literal["assertion", "exception", "load", "crash", "memory", "exit"]


class Start(NamedTuple):
    """Has a process run the user's command, up to where it becomes the load server."""

    root: str
    scratch: str
    # The bytes and the functions of each mutated file.
    originals: dict[str, bytes]
    numbers: dict[str, Numbers]
    distrusted: set[str]
    # Whether the tests may have been written to earn a score by any means.
    is_candidate: bool


class Function(NamedTuple):
    """The mutated code of an outermost function."""

    name: str
    line: int
    marshalled: bytes


class Default(NamedTuple):
    """The mutated default value of a parameter of an outermost function."""

    name: str
    line: int
    # Its place among the defaults, or the name of a keyword-only parameter.
    key: int | str
    original: object
    mutated: object


class Patch(NamedTuple):
    """A mutant, ready to be put in place."""

    path: str
    start: int
    end: int
    replacement: bytes
    function: Function | Default | None = None
    # The whole mutated file, where the controller has compiled it.
    module: bytes | None = None
    on_disk: bool = False
    # Whether the project's own code gets the mutated text if it reads the file, or the original.
    shows_text: bool = False

    def applied(self, data: bytes, start: int = 0, end: int | None = None) -> bytes:
        """The mutated form of this part of the original file."""
        return data[start : self.start] + self.replacement + data[self.end : end]


class Prepare(NamedTuple):
    """Has the load server do once what each of its children would repeat."""

    code_cache: str
    modules: list[str]
    patterns: list[tuple[str, int]]
    # The name and the time of each test, in order.
    test_ms: list[tuple[str, float]]
    # What the framework's suite kept of the survey, to find its tests without collecting.
    layout: Any
    state_names: Any
    # The items that only check the source's text, and are not run.
    static_checks: list[str]


class Fork(NamedTuple):
    """Asks a server for a child. The child's socket comes with it."""

    wait: bool = True


class BecomeWarm(NamedTuple):
    """Has a child of the load server collect the tests, and then serve."""

    # Modules from outside the project that tests import as they run.
    libraries: list[str]


class Advance(NamedTuple):
    """Has a child of the warm server, or of a checkpoint, run unmutated tests and then serve."""

    # The index of the test to stop before.
    position: int
    # A number above 0 that no other checkpoint has.
    slot: int


class Survey(NamedTuple):
    """Runs every test with probes in the mutated files."""

    probed: dict[str, bytes]
    # For each file, the line and the number of each probe.
    lines: dict[str, list[tuple[int, int]]]
    # By the file and the first line of a function, the probes of the mutants in its defaults.
    defaults: dict[tuple[str, int], list[int]]
    code_cache: str
    # The file in which other processes mark the probes that they reach.
    children: str


class Rehearse(NamedTuple):
    """Has the framework report a failure without running a test, to see that the command fails."""


class Search(NamedTuple):
    """Runs a few tests in a child that is used again and again."""

    patch: Patch
    tests: list[str]
    # Those of them that reach the mutant. The others leave the state which these start from.
    reaching: frozenset[str]
    # Whether each runs by itself, and its failure counts only if it depends on no other test.
    alone: bool = False
    # Whether the child is to show that the mutant is to blame, which a new child need not.
    proves: bool = True
    # Whether a test that stalls may go on.
    waits: bool = False


class Run(NamedTuple):
    """Runs tests in one go in a new child. With `tests` absent, the whole suite."""

    patch: Patch | None
    tests: list[str] | None
    # Where given, only these tests may leave state behind, and none may use a library.
    writers: frozenset[str] | None = None
    # Whether a pass will be the verdict. If not, a slow test is given up.
    final: bool = False
    # How many of the first tests are a prelude, whose failures do not count.
    prelude: int = 0
    # Whether to go on after a failure, and report each `Step`.
    keep_going: bool = False
    # With `tests` absent, the test at which the suite ends early.
    last: str | None = None
    # More mutants to swap in, none of which a test reaches together with another.
    others: tuple[Patch, ...] = ()


class Span(NamedTuple):
    """Runs the suite in a new child, as far as the last test that reaches the mutant."""

    patch: Patch
    reaching: frozenset[str]
    # Whether to look for the use of a library. If not, it is taken for granted.
    is_traced: bool


class Passed(NamedTuple):
    """No test failed."""


class Failed(NamedTuple):
    """A test failed, or with `test` absent something else did."""

    cause: Cause
    output: str
    test: str | None = None


class Stalled(NamedTuple):
    """A test took far longer than in the survey, and was given up."""

    test: str | None


class Endless(NamedTuple):
    """A loop will not end."""

    test: str | None


class Step(NamedTuple):
    """A run that keeps going has come to this test, or with `None` past the last."""

    test: str | None
    # Of the test before it.
    failure: Failed | None


class Diverged(NamedTuple):
    """A test left state behind that it does not leave without the mutant."""


class Dependent(NamedTuple):
    """A test may depend on the tests that were left out, or they on it."""

    test: str
    # Whether that is through a library, where no state can be seen.
    by_library: bool


class Unsettled(NamedTuple):
    """The tests of a `Span` have passed, but may have left something for later ones."""

    # Whether they were seen to. If not, it could only be in a library.
    left_state: bool


class Unswappable(NamedTuple):
    """The mutant cannot be put into the loaded project."""


class Unsure(NamedTuple):
    """Something happened that the worker does not understand."""

    reason: str


class TestRecord(NamedTuple):
    """What one test did in a survey."""

    name: str
    ms: float
    probes: list[int]
    # The pieces of state that it left changed.
    pieces: list[str]
    # Whether its own code read a mutated file's text, or a function's bytecode.
    examines: bool


class Findings(NamedTuple):
    """What a survey saw."""

    tests: list[TestRecord]
    # Probes reached outside the tests: at import, during collection or at exit.
    at_load: list[int]
    # Probes reached by a fixture that several tests share, and the time spent in those.
    shared: list[int]
    shared_ms: float
    # The functions that ran outside the tests, or in a test that left state behind.
    shared_functions: list[int]
    # How long it took to import the project and collect its tests.
    load_ms: float
    # Pieces of state outside the interpreter that loading changed.
    load_pieces: list[str]
    imported: list[str]
    # Mutated files that were run by some other way than an import.
    executed: list[str]
    # Mutated files whose text was read.
    read: list[str]
    libraries: list[str]
    prepare: Prepare
    needs_rehearsal: bool


Job = BecomeWarm | Advance | Survey | Rehearse | Search | Run | Span
Ending = (
    Passed
    | Failed
    | Stalled
    | Endless
    | Diverged
    | Dependent
    | Unsettled
    | Unsure
    | Unswappable
    | Findings
)


class Report(NamedTuple):
    """A child's answer to a job."""

    outcome: Ending
    # The failure came with the mutant, went without it and came back with it.
    proven: bool = False
    # The child is as it was before the job, and waits for another.
    reusable: bool = False
    left_files: bool = False
    # The project's own code has read the mutant's file.
    read_text: bool = False
