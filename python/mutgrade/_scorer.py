"""Scores candidate tests through one `mutgrade score` process."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import textwrap
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from mutgrade._binary import find_binary

# The text of each file, by its path from the project's root.
Files = Mapping[str, str]
# A model's answer: its text, or a conversation that ends in it.
Answer = str | Sequence[Mapping[str, Any]]

_THOUGHT = re.compile(r"\A.*</think>", re.DOTALL)
_CODE_BLOCK = re.compile(
    r"^[ \t]*(`{3,})[ \t]*([^`\s]*)[^`\n]*\n(.*?)(?:^[ \t]*\1\s*$|\Z)", re.DOTALL | re.MULTILINE
)
# Blocks with these labels say how to run the tests, or what they print.
_NOT_CODE = {"bash", "console", "output", "plaintext", "sh", "shell", "text", "txt", "zsh"}


class ScorerError(Exception):
    """The program has ended. The text is what it wrote to standard error."""


@dataclass(frozen=True)
class Score:
    """The result of one candidate, with the fields that `mutgrade score` prints."""

    status: str
    # Percentages, or `None` unless `status` is "scored".
    score: float | None
    score_on_reached: float | None
    pass_rate: float | None
    passed: int
    failed: int
    adds: int | None
    detected: tuple[str, ...]
    # The tests that earn nothing, each with the cause.
    set_apart: Mapping[str, str]
    reason: str | None

    @property
    def reward(self) -> float:
        """From 0 to 1: the score, times the share of the tests that pass."""
        return (self.score or 0) * (self.pass_rate or 0) / 10_000

    @staticmethod
    def _of(line: dict[str, Any]) -> Score:
        names = ("status", "score", "score_on_reached", "pass_rate", "adds", "set_apart")
        fields = {name: line[name] for name in names} | line["tests"]
        return Score(**fields, detected=tuple(line["detected"]), reason=line.get("reason"))


class Scorer:
    """Scores candidates on the project at `root`. Its process starts with the first, and stays.

    `arguments` go to `mutgrade score`, such as the paths to mutate. `test_file` is the path from
    `root` at which the code of a model's answer is put. It can be pickled, and shared by threads.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] = ".",
        arguments: Sequence[str] = (),
        *,
        test_file: str | None = None,
    ) -> None:
        if isinstance(arguments, str):
            raise TypeError("give the arguments as a list of words")
        self.root, self.arguments = os.path.abspath(root), tuple(arguments)
        self.test_file = test_file
        # Trainers log a reward function under its name.
        self.__name__ = "mutation_score"
        self._lock = threading.Lock()
        self._process: _Process | None = None

    def score(self, candidates: Iterable[Files | Answer]) -> list[Score]:
        """One result for each candidate, in order. Raises `ScorerError` if the program ends."""
        requests = [{"id": at, "files": self.files_of(it)} for at, it in enumerate(candidates)]
        lines = [json.dumps(request).encode() + b"\n" for request in requests]
        with self._lock:
            process, self._process = self._process or _Process(self.root, self.arguments), None
            try:
                results = process.exchange(lines)
            except BaseException:
                # The next call must not get the results of this one.
                process.stop()
                raise
            self._process = process
        return [Score._of(result) for result in results]

    def __call__(self, completions: Iterable[Files | Answer], **_: object) -> list[float]:
        """The reward of each, as a trainer asks for it."""
        return [result.reward for result in self.score(completions)]

    def files_of(self, candidate: Files | Answer) -> dict[str, str]:
        """An answer gives its last block of code or, if it has none, all of its text."""
        if isinstance(candidate, Mapping):
            return dict(candidate)
        if self.test_file is None:
            raise ValueError("give the scorer a `test_file`, or each candidate as {path: text}")
        text = candidate if isinstance(candidate, str) else candidate[-1]["content"]
        text = _THOUGHT.sub("", text)
        blocks = [it[1:] for it in _CODE_BLOCK.findall(text) if it[1].lower() not in _NOT_CODE]
        blocks = [it for it in blocks if it[0]] or blocks
        return {self.test_file: textwrap.dedent(blocks[-1][1]) if blocks else text}

    def close(self) -> None:
        """Ends the process. A later call starts another, which sees the project as it is then."""
        with self._lock:
            if self._process:
                self._process.stop()
            self._process = None

    def __enter__(self) -> Scorer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        return Scorer, (self.root, self.arguments), {"test_file": self.test_file}


class _Process:
    """It also ends when its input does, so even an owner that is killed leaves none behind."""

    def __init__(self, root: str, arguments: Sequence[str]) -> None:
        self._notes = tempfile.TemporaryFile()  # noqa: SIM115
        command = [str(find_binary()), "score", "-", *arguments]
        self._child = subprocess.Popen(
            command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._notes
        )
        self.stop = weakref.finalize(self, _stop, self._child, self._notes)

    def exchange(self, lines: list[bytes]) -> list[dict[str, Any]]:
        assert self._child.stdout
        # The program takes a line only when it has room, so this thread must be free to read.
        threading.Thread(target=self._send, args=(lines,), daemon=True).start()
        results = []
        for _ in lines:
            if not (line := self._child.stdout.readline()).endswith(b"\n"):
                code = self._child.wait()
                self._notes.seek(0)
                notes = self._notes.read().decode(errors="replace").strip()
                raise ScorerError(f"mutgrade ended with exit {code}:\n{notes}")
            results.append(json.loads(line))
        return sorted(results, key=lambda result: result["line"])

    def _send(self, lines: list[bytes]) -> None:
        assert self._child.stdin
        # The reader reports a program that has ended.
        with suppress(OSError, ValueError):
            self._child.stdin.writelines(lines)
            self._child.stdin.flush()


def _stop(child: subprocess.Popen[bytes], notes: IO[bytes]) -> None:
    with suppress(OSError), notes, child:
        child.terminate()
