#!/usr/bin/env python3
"""Times whole C++ runs, set-up included, against `--engine plain`, and prints a Markdown table."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "speed"))

import installs  # noqa: E402
import sides  # noqa: E402

HEADINGS = ["Row", "Mutants", "Rebuilt", "Set-up", "Run", "Limit"]
HEADINGS += ["`plain`, extrapolated", "Ratio", "Must"]


@dataclass(frozen=True)
class Row:
    must: int | None
    # How many mutants `plain` judges.
    plain_sample: int
    # How many the fast engine judges, where all would take many minutes.
    sample: int | None = None


ROWS = {
    "tinyxml2": Row(must=12, plain_sample=30),
    "pugixml": Row(must=12, plain_sample=20, sample=500),
    "yaml-cpp": Row(must=15, plain_sample=10),
    "cli11": Row(must=40, plain_sample=4),
    "tinyobjloader": Row(must=None, plain_sample=8, sample=500),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    # The time before the first mutant could be judged.
    setup: float
    judged: int
    by_plain: int
    limit: float


def install(name: str) -> Path:
    script = HERE / "projects" / f"{name}.sh"

    def make(folder: Path) -> None:
        subprocess.run([script, folder], stdout=sys.stderr, check=True)

    return installs.once(name, script.read_text(), make)


def run(program: Path, folder: Path, arguments: list[str], ready: str) -> Run:
    """`ready` starts the note with which set-up ends."""
    command = [str(program), "run", "-v", "--no-cache", "--jobs", sides.WORKERS, *arguments]
    started, setup, notes = time.perf_counter(), 0.0, []
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for note in process.stderr or []:
            notes.append(note)
            if note.startswith(ready):
                setup = time.perf_counter() - started
    seconds = time.perf_counter() - started
    if process.returncode or not setup:
        raise sides.RunError("".join(notes[-30:]))
    mutants = json.loads((folder / ".mutgrade/report.json").read_text())["mutants"]
    engines = [mutant["engine"] for mutant in mutants if "engine" in mutant]
    return Run(seconds, setup, len(engines), engines.count("plain"), sides.limit("".join(notes)))


def measure(program: Path, name: str, sample: int | None) -> list[str]:
    row, folder = ROWS[name], install(name)
    sample = sample or row.sample
    few = ["--engine", "plain", "--sample", str(row.plain_sample)]
    plain = run(program, folder, few, "baseline: passed")
    # This run comes last, so that its report is the one left in the folder.
    ours = run(program, folder, ["--sample", str(sample)] if sample else [], "one build holds")
    whole = plain.setup + (plain.seconds - plain.setup) / plain.judged * ours.judged
    ratio = whole / ours.seconds
    return [
        name,
        f"{ours.judged}{' sampled' if sample else ''}",
        str(ours.by_plain),
        f"{ours.setup:.0f} s",
        f"{ours.seconds:.0f} s",
        f"{ours.limit:.0f} s",
        f"{whole:.0f} s, from {plain.judged}",
        f"**{ratio:.1f}x**{' (short)' if row.must and ratio < row.must else ''}",
        f"{row.must}x" if row.must else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--mutgrade", type=Path, help="default: a release build, made now")
    parser.add_argument("--sample", type=int, help="judge only this many mutants of each row")
    options = parser.parse_args()
    for name in set(options.rows) - set(ROWS):
        parser.error(f"no row is called {name}; the rows are {', '.join(ROWS)}")
    program = options.mutgrade.resolve() if options.mutgrade else installs.release_build()
    for cells in HEADINGS, ["---"] * len(HEADINGS):
        print(f"| {' | '.join(cells)} |")
    for name in options.rows or ROWS:
        try:
            print(f"| {' | '.join(measure(program, name, options.sample))} |", flush=True)
        except sides.RunError as error:
            sys.exit(f"{name}: {error}")


if __name__ == "__main__":
    main()
