"""Servers that are paused partway through the unmutated suite.

The tests before the first to reach a mutant do the same without it, whatever state they keep. So a
run of the whole suite can start from a fork of a process that has already run them.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate

from .forks import Server, ServerError
from .messages import Advance

# The suite's time is cut into this many parts, each of which may start with a checkpoint.
_PARTS = 16
# A checkpoint costs about one run of the suite, and this much more.
_COST_MS = 50.0


class Checkpoints:
    """Makes one only once the lack of it has cost as much as it will."""

    def __init__(self, warm: Server, ms: list[float]) -> None:
        # The time that the suite takes before each test, and last in all.
        self._elapsed_ms = [0.0, *accumulate(ms)]
        self._servers = {0: warm}
        self._lost_ms: dict[int, float] = defaultdict(float)
        self._refused: set[int] = set()

    def nearest(self, test: int) -> tuple[int, Server]:
        """The last checkpoint at or before this test, and how many tests it has run."""
        position = max(one for one in self._servers if one <= test)
        return position, self._servers[position]

    def ms_until(self, first: int, last: int) -> float:
        """What the suite takes up to the end of `last`, if it is needed only from `first` on."""
        return self._elapsed_ms[last + 1] - self._elapsed_ms[self.nearest(first)[0]]

    def is_due(self, test: int) -> bool:
        """Notes a run that is needed only from this test on."""
        wanted, (position, _) = self._start_of_part(test), self.nearest(test)
        if wanted <= position or wanted in self._refused:
            return False
        self._lost_ms[wanted] += self._elapsed_ms[wanted] - self._elapsed_ms[position]
        return self._lost_ms[wanted] > self._elapsed_ms[-1] + _COST_MS

    def add(self, test: int) -> None:
        wanted = self._start_of_part(test)
        try:
            self._servers[wanted] = self.nearest(wanted)[1].branch(Advance(wanted))
        except ServerError:
            self._refused.add(wanted)

    def discard(self, position: int) -> None:
        self._refused.add(position)
        self._servers.pop(position).close()

    def _start_of_part(self, test: int) -> int:
        part_ms = self._elapsed_ms[-1] / _PARTS or 1
        start_ms = self._elapsed_ms[test] // part_ms * part_ms
        return min(test, bisect_left(self._elapsed_ms, start_ms))
