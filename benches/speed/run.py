#!/usr/bin/env python3
"""Compares mutgrade's speed with its peers', and prints Markdown tables. Needs Python 3.11."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Protocol

import audits
import edits
import general
import installs
import ratios
import scale
import scoring
import series
import shards
from sides import RunError


class _Row(Protocol):
    @property
    def name(self) -> str: ...

    def install(self) -> object: ...

    def measure(self, program: Path) -> list[str]: ...


def main() -> int:
    tables: list[tuple[list[str], Sequence[_Row]]]
    tables = [(ratios.HEADINGS, ratios.rows()), (scale.HEADINGS, scale.rows())]
    tables += [(audits.HEADINGS, audits.rows()), (shards.HEADINGS, shards.rows())]
    tables += [(general.HEADINGS, general.rows()), (scoring.HEADINGS, scoring.rows())]
    tables += [(edits.HEADINGS, edits.rows()), (series.HEADINGS, series.rows())]
    names = [row.name for _, rows in tables for row in rows]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or globs; default: all")
    parser.add_argument("--mutgrade", type=Path, help="default: a release build, made now")
    parser.add_argument("--install", action="store_true", help="set up, and measure nothing")
    options = parser.parse_args()
    for pattern in options.rows:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no row is called {pattern}; the rows are {', '.join(names)}")

    def is_chosen(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in options.rows)

    chosen = [(head, [row for row in rows if is_chosen(row.name)]) for head, rows in tables]
    for _, rows in chosen:
        for row in rows:
            row.install()
    if options.install:
        return 0
    program = options.mutgrade.resolve() if options.mutgrade else installs.release_build()
    failures = 0
    for headings, rows in chosen:
        if rows:
            print(f"\n{_line(headings)}\n{_line(['---'] * len(headings))}")
        for row in rows:
            try:
                print(_line(row.measure(program)), flush=True)
            except RunError as error:
                failures += 1
                print(_line([row.name, "failed"]), flush=True)
                print(f"{row.name}: {error}", file=sys.stderr)
    return 1 if failures else 0


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
