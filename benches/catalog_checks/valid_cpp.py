"""Compile a sample of one C or C++ file's `default` mutants. Exit 1 if under 95% compile.

usage: valid_cpp.py MUTGRADE FOLDER FILE SAMPLE [COMPILER_FLAG...]

The sample is `mutgrade list --sample`'s, so it is the same on every run.
"""

import os
import subprocess
import sys
from pathlib import Path

from listing import list_mutants

GOAL_PERCENT = 95
# Older compilers only warn of these, though C forbids them.
C_ERRORS = ["implicit-function-declaration", "int-conversion", "incompatible-pointer-types"]


def refusal(code: bytes, path: Path, flags: list[str]) -> str | None:
    """Give the compiler's first error, if it has one."""
    compiler = [os.environ.get("CXX", "c++"), "-w", "-x", "c++"]
    if path.suffix == ".c":
        compiler = [os.environ.get("CC", "cc"), *(f"-Werror={it}" for it in C_ERRORS), "-x", "c"]
    command = [*compiler, "-fsyntax-only", *flags, "-"]
    ran = subprocess.run(command, cwd=path.parent, input=code, capture_output=True, check=False)
    errors = [it for it in ran.stderr.decode(errors="replace").splitlines() if "error:" in it]
    return next(iter(errors), "no message") if ran.returncode else None


def main() -> int:
    """Check the unmutated file, then each mutant alone."""
    mutgrade, root, file, sample, *flags = sys.argv[1:]
    path = Path(root, file)
    source = path.read_bytes()
    if cause := refusal(source, path, flags):
        sys.exit(f"{file} does not compile unmutated: {cause}")
    mutants = list_mutants(Path(mutgrade), Path(root), file, "--sample", sample)
    compiled = 0
    for mutant in mutants:
        if cause := refusal(mutant.apply(source), path, flags):
            print(f"{mutant}: {cause}")
        else:
            compiled += 1
    print(f"{compiled} of {len(mutants)} mutants compile ({compiled / len(mutants):.1%})")
    return int(100 * compiled < GOAL_PERCENT * len(mutants))


if __name__ == "__main__":
    sys.exit(main())
