"""One `mutgrade run` on a project, as a new user would start it, and what came of it."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

import truth
from projects import Project

SAMPLE = 20
_TESTED = ("killed", "survived", "timeout")


@dataclass
class Result:
    score: float | None = None
    error: str = ""
    # How many tested verdicts each engine gave.
    engines: dict[str, int] = field(default_factory=dict)
    no_verdict: int = 0
    checked: int = 0
    wrong: list[str] = field(default_factory=list)

    @property
    def fast_share(self) -> float:
        tested = sum(self.engines.values())
        return (tested - self.engines.get("plain", 0)) / tested if tested else 0

    @property
    def fast(self) -> bool:
        return self.score is not None and self.fast_share >= 0.8

    def store(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def stored(file: Path) -> Result:
        return Result(**json.loads(file.read_text()))


@dataclass(frozen=True)
class Trial:
    program: Path
    jobs: int | None
    time_limit: float
    check: bool

    def run(self, project: Project, folder: Path) -> Result:
        root, report = folder / "project", folder / "report.json"
        shutil.rmtree(root / ".mutgrade", ignore_errors=True)
        report.unlink(missing_ok=True)
        error = self._error(project, root, folder / "mutgrade.log")
        result = Result(error=error)
        if error:
            return result
        (root / ".mutgrade/report.json").rename(report)
        reported = json.loads(report.read_text())
        mutants = reported["mutants"]
        result.score = reported["summary"]["score"]
        result.engines = dict(Counter(it["engine"] for it in mutants if it["status"] in _TESTED))
        result.no_verdict = sum(it["status"] == "error" for it in mutants)
        if self.check:
            judged = [it for it in mutants if it["status"] in truth.OUTCOMES]
            result.checked, result.wrong = (
                len(judged),
                truth.wrong_verdicts(project, folder, judged),
            )
        return result

    def _error(self, project: Project, root: Path, log: Path) -> str:
        """Runs mutgrade, and says why it failed if it did."""
        command = [str(self.program), "run", "--sample", str(SAMPLE)]
        command += ["--jobs", str(self.jobs)] if self.jobs else []
        env = project.environment(root)
        with (
            log.open("wb") as output,
            subprocess.Popen(
                command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as process,
        ):
            try:
                if process.wait(self.time_limit) == 0:
                    return ""
            except subprocess.TimeoutExpired:
                process.terminate()
                return f"no result in {self.time_limit:.0f} s"
        lines = log.read_text(errors="replace").splitlines()
        errors = (line for line in lines if line.startswith("error"))
        return next(errors, f"exit code {process.returncode}")
