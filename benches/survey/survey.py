#!/usr/bin/env python3
"""Tries `mutgrade run` with no configuration on real projects, and prints Markdown tables."""

from __future__ import annotations

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "speed"))

import installs  # noqa: E402
import table  # noqa: E402
import truth  # noqa: E402
from projects import Project, SurveyError, listed  # noqa: E402
from trial import Result, Trial  # noqa: E402


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside any repository, kept for reuse")
    parser.add_argument("names", nargs="*", help="projects, globs or languages; default: all")
    parser.add_argument("--mutgrade", type=Path, help="default: a release build, made now")
    parser.add_argument("--jobs", type=int, help="passed to mutgrade")
    parser.add_argument("--time-limit", type=float, default=600, help="seconds for one run")
    parser.add_argument("--fresh", action="store_true", help="include the fresh projects")
    parser.add_argument("--no-check", action="store_true", help="check no verdict on disk")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--install", action="store_true", help="only set up and run the own tests")
    only.add_argument("--stored", action="store_true", help="only print the last results")
    return parser.parse_intermixed_args()


def _chosen(names: list[str], fresh: bool) -> list[Project]:
    def matches(project: Project, name: str) -> bool:
        return fnmatch(project.name, name) or project.language == name

    projects = [it for it in listed() if fresh or not it.fresh]
    for name in names:
        if not any(matches(it, name) for it in projects):
            raise SurveyError(f"no project is called {name}; a fresh one needs --fresh")
    return [it for it in projects if any(matches(it, name) for name in names or ["*"])]


def main() -> int:
    options = _options()
    work = options.work.resolve()
    (work / "results").mkdir(parents=True, exist_ok=True)
    projects = _chosen(options.names, options.fresh)
    trial = None
    if not (options.install or options.stored):
        program = options.mutgrade.resolve() if options.mutgrade else installs.release_build()
        trial = Trial(program, options.jobs, options.time_limit, not options.no_check)
    rows, faults = [], []
    for project in projects:
        stored = work / "results" / f"{project.name}.json"
        try:
            if not options.stored:
                folder = project.install(work)
                truth.restore(folder)
                if not trial:
                    seconds = truth.prove_passing(project, folder)
                    print(f"{project.name}: its tests pass in {seconds:.1f} s", file=sys.stderr)
                    continue
                print(f"trying {folder}", file=sys.stderr)
                stored.unlink(missing_ok=True)
                trial.run(project, folder).store(stored)
            if not stored.exists():
                raise SurveyError("it has no stored result")
            result = Result.stored(stored)
            rows.append((project, result))
            faults += [f"{project.name}: {line}" for line in result.wrong]
        except SurveyError as error:
            faults.append(f"{project.name}: {error}")
    if rows:
        print(table.markdown(rows))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SurveyError as error:
        sys.exit(str(error))
