"""Compile every mutant of a folder with this Python. Exit 1 if one is refused.

usage: valid_python.py MUTGRADE [FOLDER [PATH...]]     FOLDER defaults to the standard library

Only the function or statement around a mutant is compiled, which decides the matter and takes a
hundredth of the time. Where that piece does not compile alone, the whole file is used.
"""

import ast
import bisect
import itertools
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from listing import Mutant, list_mutants


def refusal(code: bytes) -> str | None:
    """Say why Python refuses this code, if it does."""
    try:
        compile(code, "mutant", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return str(error)
    return None


def pieces(body: list[ast.stmt]) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each statement, looking inside classes."""
    for statement in body:
        if isinstance(statement, ast.ClassDef):
            yield from pieces(statement.body)
        else:
            decorators = getattr(statement, "decorator_list", [])
            first = min(it.lineno for it in [statement, *decorators])
            yield first, statement.end_lineno or first


def refusals(source: bytes, mutants: list[Mutant]) -> Iterator[str]:
    """Yield a line for each of one file's mutants that does not compile."""
    starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    spans = [(starts[first - 1], starts[last]) for first, last in pieces(ast.parse(source).body)]
    for mutant in mutants:
        start, end = spans[bisect.bisect(spans, (mutant.start, len(source))) - 1]
        if start <= mutant.start and mutant.end <= end:
            piece = mutant.apply(source[start:end], start)
            if not refusal(b"class C:\n" + piece if piece[:1].isspace() else piece):
                continue
        if cause := refusal(mutant.apply(source)):
            yield f"{mutant}: {cause}"


def main() -> int:
    """Check each file that compiles unmutated."""
    warnings.simplefilter("ignore")
    root = Path(sys.argv[2] if len(sys.argv) > 2 else sysconfig.get_path("stdlib"))
    everything = ("--operators", "all", "--no-filter", "all", *sys.argv[3:])
    checked = refused = 0
    listed = list_mutants(Path(sys.argv[1]), root, *everything)
    for file, group in itertools.groupby(listed, key=lambda it: it.file):
        if not file.endswith(".py") or refusal(source := (root / file).read_bytes()):
            continue
        mutants = list(group)
        checked += len(mutants)
        for line in refusals(source, mutants):
            refused += 1
            print(line)
    print(f"{checked - refused} of {checked} mutants compile")
    return int(refused > 0 or checked == 0)


if __name__ == "__main__":
    sys.exit(main())
