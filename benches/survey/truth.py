"""What happens when a mutant is written to disk and the project's own commands run.

Nothing here uses mutgrade. The commands run in a copy that takes the project's path for a while, so
that editable installs and other absolute paths lead to the mutated files.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from projects import Project, SurveyError

Mutant = dict[str, Any]

OUTCOMES = {
    "killed": "detected",
    "timeout": "detected",
    "survived": "missed",
    "no-coverage": "missed",
    "equivalent": "missed",
    "invalid": "invalid",
}
_NOT_RESET = {".git", ".venv", ".tox", "node_modules", ".mutgrade"}
_COMPILERS = ("cc", "gcc", "clang", "c++", "g++", "clang++")
_COMPILE_ERROR = re.compile(rb"(?m)^\S+:\d+:\d+: (fatal )?error: |^collect2: error: ")
_MEMORY = 4 << 30
_LONG = 1800


class _Copy:
    """A disposable copy, built, whose unmutated tests pass."""

    def __init__(self, project: Project, folder: Path) -> None:
        self.project, self.root, self.log = project, folder / "project", folder / "truth.log"
        self.env = project.environment(self.root) | {"PYTHONDONTWRITEBYTECODE": "1"}
        self._silence_warnings(folder / "compilers")
        if not self._passes(project.configure, _LONG):
            raise SurveyError(f"`configure` fails: see {self.log}")
        self.seconds = self.control()
        self.clean = self._files()

    def _silence_warnings(self, shims: Path) -> None:
        """A warning does not make a mutant invalid, even under -Werror."""
        shims.mkdir(exist_ok=True)
        for name in _COMPILERS:
            if real := shutil.which(name, path=self.env["PATH"]):
                (shims / name).write_text(f'#!/bin/sh\nexec "{real}" "$@" -w\n')
                (shims / name).chmod(0o755)
        self.env["PATH"] = f"{shims}{os.pathsep}{self.env['PATH']}"

    def control(self) -> float:
        """Proves that the unmutated tests pass, and gives the time that they take."""
        built = self._passes(self.project.build, _LONG)
        started = time.monotonic()
        if not (built and self._passes(self.project.test, _LONG)):
            raise SurveyError(f"the unmutated project fails: see {self.log}")
        return time.monotonic() - started

    def outcome(self, mutant: Mutant) -> str:
        path = self.root / mutant["file"]
        original = path.read_bytes()
        # A slow machine must not turn a passing run into a detection.
        limit = 5 + 5 * self.seconds if mutant["status"] == "timeout" else 60 + 20 * self.seconds
        try:
            _write(path, _mutated(original, mutant))
            if not self._passes(self.project.build, _LONG):
                # Some builds run the tests too.
                return "invalid" if _COMPILE_ERROR.search(self.log.read_bytes()) else "detected"
            return "missed" if self._passes(self.project.test, limit) else "detected"
        finally:
            _write(path, original)
            for leftover in self._files() - self.clean:
                leftover.unlink()

    def _passes(self, line: str, limit: float) -> bool:
        with self.log.open("wb") as log:
            child = subprocess.Popen(
                line,
                shell=True,
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_limit_resources,
            )
        try:
            return child.wait(limit) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()

    def _files(self) -> set[Path]:
        found: set[Path] = set()
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in _NOT_RESET]
            found.update(Path(folder, name) for name in names)
        return found


def _limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30))


def _write(path: Path, content: bytes) -> None:
    # Build tools need a time later than that of their last output.
    time.sleep(0.02)
    path.write_bytes(content)
    for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
        stale.unlink()


def _mutated(source: bytes, mutant: Mutant) -> bytes:
    exact = mutant.get("replacement_base64")
    replacement: bytes = base64.b64decode(exact) if exact else mutant["replacement"].encode()
    return source[: mutant["start_byte"]] + replacement + source[mutant["end_byte"] :]


def restore(folder: Path) -> None:
    """Puts the project back in its place, if a copy has it."""
    if (folder / "original").exists():
        shutil.rmtree(folder / "project", ignore_errors=True)
        (folder / "original").rename(folder / "project")


@contextlib.contextmanager
def _copy(project: Project, folder: Path) -> Iterator[_Copy]:
    root, original, built = folder / "project", folder / "original", folder / "built"
    root.rename(original)
    try:
        if built.exists():
            built.rename(root)
        else:
            subprocess.run(["cp", "-a", "--reflink=auto", original, root], check=True)
        yield _Copy(project, folder)
        if project.build:
            root.rename(built)
    finally:
        restore(folder)


def prove_passing(project: Project, folder: Path) -> float:
    """The time that the project's own tests take."""
    with _copy(project, folder) as copy:
        return copy.seconds


def wrong_verdicts(project: Project, folder: Path, mutants: list[Mutant]) -> list[str]:
    """A line for each verdict that is not the truth. Each truth is found once and stored."""

    def key(mutant: Mutant) -> str:
        change = [mutant[it] for it in ("file", "start_byte", "end_byte", "replacement")]
        commands = [project.configure, project.build, project.test]
        return hashlib.sha256(json.dumps([change, commands]).encode()).hexdigest()

    store = folder / "truths.json"
    truths: dict[str, str] = json.loads(store.read_text()) if store.exists() else {}
    if unknown := [mutant for mutant in mutants if key(mutant) not in truths]:
        with _copy(project, folder) as copy:
            truths |= {key(mutant): copy.outcome(mutant) for mutant in unknown}
            # The outcomes count only if no mutant has spoilt the copy.
            copy.control()
        store.write_text(json.dumps(truths, indent=1))

    def agrees(mutant: Mutant) -> bool:
        claimed, truth = OUTCOMES[mutant["status"]], truths[key(mutant)]
        # Without a build of its own, a mutant that does not compile fails the test command.
        return claimed == truth or (claimed, truth, project.build) == ("invalid", "detected", "")

    return [
        f"{it['file']}:{it['line']} {it['id']} is {it['status']}, but {truths[key(it)]} on disk"
        for it in mutants
        if not agrees(it)
    ]
