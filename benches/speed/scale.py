"""The rows that show how memory and a mutant's cost behave on a project ten times the size."""

from __future__ import annotations

import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import generate
import installs
import sides

HEADINGS = [
    "Row",
    "Mutants",
    "Time",
    "Peak memory, third quarter",
    "Last quarter",
    "A mutant, 250 tests",
    "2,500 tests",
]
# A function has four mutants and one test, so the large project has 10,000 and 2,500.
_SMALL, _LARGE = 5, 50
# A sample walks every page of every process, which would slow a large run.
_PAUSE_FACTOR = 50
_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Row:
    """A generated project under one runner."""

    runner: str

    @property
    def name(self) -> str:
        return f"scale-{self.runner}"

    def install(self) -> Path:
        return installs.tool_set(generate.DIALECTS[self.runner].tool_set)

    def measure(self, program: Path) -> list[str]:
        dialect, tools = generate.DIALECTS[self.runner], self.install()
        common = [dialect.source_file.format(m=module) for module in range(_SMALL)]
        costs, memory = [], Memory()
        with tempfile.TemporaryDirectory() as scratch:
            for modules in (_SMALL, _LARGE):
                folder = Path(scratch, str(modules))
                folder.mkdir()
                generate.write(folder, dialect, modules, tools)
                costs.append(f"{_marginal_ms(program, folder, common):.2f} ms")
            whole = sides.mutgrade(program, folder, [], memory.follow)
        peaks = [f"{peak:.0f} MB" for peak in memory.quarterly_peaks()[2:]]
        return [self.name, str(whole.tested), f"{whole.seconds:.1f} s", *peaks, *costs]


def _marginal_ms(program: Path, folder: Path, files: list[str]) -> float:
    """What one more mutant of these files adds to a run: a sample's time is taken off."""
    few = sides.mutgrade(program, folder, [*files, "--sample", "20"])
    many = sides.mutgrade(program, folder, files)
    return 1000 * (many.seconds - few.seconds) / (many.tested - few.tested)


class Memory:
    """Samples the memory of a process and its descendants, counting shared pages once."""

    def __init__(self) -> None:
        self._megabytes: list[float] = []

    def follow(self, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            started = time.perf_counter()
            self._megabytes.append(kilobytes(str(process.pid)) / 1024)
            pause = max(_SAMPLE_SECONDS, _PAUSE_FACTOR * (time.perf_counter() - started))
            with suppress(subprocess.TimeoutExpired):
                process.wait(pause)

    def quarterly_peaks(self) -> list[float]:
        count = len(self._megabytes)
        parts = (self._megabytes[count * n // 4 : count * (n + 1) // 4] for n in range(4))
        return [max(part, default=0) for part in parts]


def kilobytes(pid: str) -> int:
    total = 0
    with suppress(OSError):  # Processes come and go.
        lines = Path("/proc", pid, "smaps_rollup").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        for children in Path("/proc", pid, "task").glob("*/children"):
            total += sum(map(kilobytes, children.read_text().split()))
    return total


def rows() -> list[Row]:
    return [Row(runner) for runner in generate.DIALECTS]
