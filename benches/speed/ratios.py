"""The rows that compare mutgrade with a peer on a real library."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import installs
import sides
import tomllib
from sides import Timing

HEADINGS = ["Row", "Runner", "Peer", "Peer's run", "mutgrade's run", "Its limit"]
HEADINGS += ["Ratio", "Must", "Aim"]


@dataclass(frozen=True)
class Row:
    """One table of rows.toml."""

    name: str
    project: str
    runner: str
    must: int | None = None
    aim: int | None = None
    paths: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    mutmut: dict[str, Any] | None = None
    stryker: dict[str, Any] | None = None
    plain: int = 0
    sample: int = 0

    def install(self) -> tuple[Path, Path]:
        """The folders of mutgrade's side and of the peer's."""
        ours = installs.project(self.project, self.files)
        if self.mutmut:
            return ours, sides.install_mutmut(self.project, self.files, self.mutmut)
        if self.stryker:
            return ours, sides.install_stryker(self.project, self.files, self.stryker)
        return ours, ours

    def measure(self, program: Path) -> list[str]:
        our_folder, their_folder = self.install()
        sampling = ["--sample", str(self.sample)] if self.sample else []
        ours = sides.mutgrade(program, our_folder, [*self.paths, *sampling])
        if self.mutmut:
            peer, theirs = sides.MUTMUT.replace("==", " "), sides.mutmut(their_folder)
        elif self.stryker:
            version = self.stryker["packages"][0].rpartition("@")[2]
            peer, theirs = f"StrykerJS {version}", sides.stryker(their_folder)
        else:
            peer = f"`plain`, extrapolated from {self.plain}"
            theirs = sides.plain(program, our_folder, self.paths, self.plain, ours.tested)
        if not (ours.tested and theirs.tested):
            raise sides.RunError("one side tested no mutant")
        ratio = ours.rate / theirs.rate
        verdict = " (short)" if self.must and ratio < self.must else ""
        targets = [f"{target}x" if target else "" for target in (self.must, self.aim)]
        runs = [_describe(theirs), _describe(ours), f"{ours.limit:.1f} s"]
        return [self.name, self.runner, peer, *runs, f"**{ratio:.1f}x**{verdict}", *targets]


def _describe(timing: Timing) -> str:
    fallback = f", {timing.by_plain} by `plain`" if timing.by_plain else ""
    return f"{timing.tested} in {timing.seconds:.1f} s ({timing.rate:.1f}/s){fallback}"


def rows() -> list[Row]:
    tables = tomllib.loads((installs.HERE / "rows.toml").read_text())
    return [Row(name=name, **{"project": name, **table}) for name, table in tables.items()]
