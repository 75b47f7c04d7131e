"""Runs or merges, and hands the result to GitHub."""

from __future__ import annotations

import glob
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import github
from github import InputError, given
from preparing import CACHE, project

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
# An annotation is cut at 4096 characters.
_MAX_ERROR_BYTES = 4000


def judge() -> int:
    os.chdir(project())
    # In a new folder, no earlier report can pass for this one.
    folder, shard = Path(tempfile.mkdtemp(dir=github.temp())), given("shard")
    report = folder / (f"shard-{shard.partition('/')[0]}.json" if shard else "report.json")
    code, errors = _mutgrade(_arguments(report))
    github.set_outputs({"exit-code": code, "has-cache": json.dumps(os.path.exists(CACHE))})
    is_shown = True
    if report.exists():
        summary = json.loads(report.read_bytes())["summary"]
        score = "" if summary["score"] is None else summary["score"]
        missed = summary["survived"] + summary["no-coverage"]
        github.set_outputs({"report": report, "score": score, "missed": missed})
        is_shown = bool(shard) or _show(report)
    if code != 0:
        github.fail(errors or f"mutgrade ended with exit code {code}")
    return code or int(not is_shown)


def _arguments(report: Path) -> list[str]:
    flags = {name: given(name) for name in ("min-score", "against", "shard")}
    if pattern := given("merge"):
        shards = sorted(map(os.path.abspath, glob.glob(pattern, recursive=True)))
        if not shards:
            fix = "download the shards' reports first; the glob starts from `working-directory`"
            raise InputError(f"merge: no file matches `{pattern}`", fix)
        command = ["merge", *shards]
    else:
        command = ["run"]
        flags["since"] = github.base() if given("since") == "auto" else given("since")
    try:
        more = shlex.split(given("arguments").replace("\\\n", ""))
    except ValueError as cause:
        raise InputError(f"arguments: {cause}", "quote them as in a shell") from None
    chosen = (f"--{name}={value}" for name, value in flags.items() if value)
    return [*command, f"--report={report}", *chosen, *more]


def _mutgrade(arguments: list[str]) -> tuple[int, str]:
    """Copies the output to the log. Returns the exit code, and all from the first error on."""
    errors = b""
    with github.commands_off():
        github.log(os.fsencode(f"$ mutgrade {shlex.join(arguments)}\n"))
        child = subprocess.Popen(
            [given("binary"), *arguments],
            env=github.environment_for_tests(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        # The runner cancels a step by signalling only its first process.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: child.send_signal(number))
        for line in child.stdout or ():
            github.log(line)
            plain = _COLOUR.sub(b"", line)
            if errors or plain.startswith(b"error:"):
                errors = (errors + plain)[:_MAX_ERROR_BYTES]
        code = child.wait()
    return code if code >= 0 else 128 - code, errors.decode(errors="replace").strip()


def _show(report: Path) -> bool:
    """Writes the summary, the annotations and the page. False if one of them failed."""
    files = {kind: report.with_suffix(f".{kind}") for kind in ("markdown", "github", "html")}
    for kind, file in files.items():
        arguments = ["report", f"--report={report}", f"--format={kind}", f"--output={file}"]
        code, errors = _mutgrade(arguments)
        if code != 0:
            github.fail(errors or f"cannot write the report as {kind}")
            return False
    github.summarise(files["markdown"].read_bytes())
    github.log(files["github"].read_bytes())
    github.set_outputs({"html": files["html"]})
    return True
