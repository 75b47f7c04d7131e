"""The survey's results as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from projects import Project
from trial import Result

Row = tuple[Project, Result]


def markdown(rows: Sequence[Row]) -> str:
    headings = ["Project", "Kind", "Score", "Engine", "Fast", "Wrong verdicts"]
    projects = _table(headings, (_cells(*row) for row in rows))
    return f"{projects}\n\n{_table(['With no configuration', 'Result'], _rates(rows))}"


def _cells(project: Project, result: Result) -> list[str]:
    start = [f"{project.name}{' (fresh)' if project.fresh else ''}", project.about]
    if result.score is None:
        return [*start, "none", result.error or "no mutant counts", "", ""]
    wrong = f"{len(result.wrong)} of {result.checked}" if result.checked else "not checked"
    wrong += f"; {result.no_verdict} with no verdict" if result.no_verdict else ""
    engines = ", ".join(sorted(result.engines)) or "no mutant is reached"
    return [*start, f"{result.score:.0f}%", engines, f"{result.fast_share:.0%}", wrong]


def _rates(rows: Sequence[Row]) -> list[list[str]]:
    tried = [result for project, result in rows if not project.fresh]
    scored = [result for result in tried if result.score is not None]
    fresh = [result for project, result in rows if project.fresh]
    wrong, checked = sum(len(it.wrong) for _, it in rows), sum(it.checked for _, it in rows)
    return [
        ["Projects that get a score", _share(len(scored), len(tried))],
        ["Of those, on a fast engine", _share(sum(it.fast for it in scored), len(scored))],
        ["Fresh projects with both", _share(sum(it.fast for it in fresh), len(fresh))],
        ["Wrong verdicts", f"{wrong} of {checked}" if checked else "not checked"],
    ]


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none tried"


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    escaped = (" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {line} |" for line in escaped)
