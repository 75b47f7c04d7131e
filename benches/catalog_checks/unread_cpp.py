"""Count the C and C++ functions that are left out for their syntax. Exit 1 if they are 1% or more.

usage: unread_cpp.py MUTGRADE [--show] FOLDER...

Each folder holds one package's sources. Universal Ctags finds the functions, so those that
mutgrade's parser never sees are counted too. One is read if an operator that takes every
function's body gives a mutant that ends where Ctags says that the function does.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

GOAL_PERCENT = 1
EXTENSIONS = ".c .cpp .cc .cxx .c++ .hpp .hh .hxx .h++ .h .ipp .inl .tpp"
OPERATOR = """
version = 1
summary = "Marks a function as read."
instruction = "None."

[[rule]]
query = "(function_definition) @node"
at = "node.*"
when = ["site is compound_statement try_statement"]
replace = ["{ read; }"]

[examples]
"void f() {}" = ["void f() { read; }"]
"void f();" = []
"""

Place = tuple[str, int]


def output(command: list[str], root: Path, given: str = "") -> str:
    """Run a command that must succeed."""
    ran = subprocess.run(command, cwd=root, input=given.encode(), capture_output=True, check=False)
    if ran.returncode:
        sys.exit(ran.stderr.decode(errors="replace"))
    return ran.stdout.decode(errors="replace")


def read_by_mutgrade(mutgrade: Path, root: Path) -> tuple[list[str], set[Place]]:
    """Give the files that mutgrade takes by default, and where each function that it reads ends."""
    for language in ("c", "cpp"):
        (root / "custom" / language).mkdir(parents=True, exist_ok=True)
        (root / "custom" / language / "body.toml").write_text(OPERATOR)
    (root / "mutgrade.toml").write_text('custom_operators = ["custom"]\nno_filter = ["all"]\n')
    command = [str(mutgrade), "list", "--operators", "body", "--explain", "--format", "json"]
    listing = json.loads(output(command, root))
    skipped = tuple(it["path"] for it in listing["skipped"]["files"])
    paths = (it.relative_to(root) for it in root.rglob("*") if it.suffix in EXTENSIONS.split())
    files = [str(it) for it in paths if not any(part.startswith(".") for part in it.parts)]
    filtered = [it for it in listing["skipped"]["mutants"] if it["filter"] != "syntax-error"]
    bodies = listing["mutants"] + filtered
    ends = {(it["file"], it["line"] + it["original"].count("\n")) for it in bodies}
    return sorted(it for it in files if not it.startswith(skipped)), ends


def found_by_ctags(root: Path, files: list[str]) -> dict[Place, int]:
    """Give the first line of each function that has a body, by where it ends."""
    command = [
        "ctags",
        "--languages=C,C++",
        "--map-C++=+.ipp",
        "--map-C++=+.tpp",
        "--kinds-C=f",
        "--kinds-C++=f",
        "--fields=+ne",
        "--extras=-{anonymous}",
    ]
    printed = output([*command, "--output-format=json", "-L", "-"], root, "\n".join(files))
    tags = map(json.loads, printed.splitlines())
    return {(it["path"], it["end"]): it["line"] for it in tags if "end" in it and "path" in it}


def main() -> int:
    """Print a line for each package, and one for all."""
    mutgrade, *folders = (Path(it).resolve() for it in sys.argv[1:] if it != "--show")
    total = unread = 0
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "package")
            shutil.copytree(folder, root, symlinks=True, ignore=shutil.ignore_patterns(".*"))
            files, read = read_by_mutgrade(mutgrade, root)
            functions = found_by_ctags(root, files)
        missing = sorted((it[0], line) for it, line in functions.items() if it not in read)
        print(f"{folder.name}: {len(missing)} of {len(functions)}")
        for file, line in missing if "--show" in sys.argv else []:
            print(f"  {folder / file}:{line}")
        total, unread = total + len(functions), unread + len(missing)
    print(f"{unread} of {total} functions are left out ({unread / total:.2%})")
    return int(100 * unread >= GOAL_PERCENT * total)


if __name__ == "__main__":
    sys.exit(main())
