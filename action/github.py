"""Speaks with the runner of GitHub Actions: inputs, outputs, the log and the job summary."""

from __future__ import annotations

import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# What a step appends to, to steer the job.
_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


class InputError(Exception):
    """The workflow gave something that cannot be used."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\nfix: {fix}")


def given(name: str) -> str:
    """An input. A block of YAML ends with a newline, which nobody means."""
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def base() -> str:
    """The revision that this event's change is to be merged into, if there is one."""
    if branch := os.environ.get("GITHUB_BASE_REF"):
        # The event's own `base.sha` can be older than the commit that the checkout is merged onto.
        return f"origin/{branch}"
    if os.environ.get("GITHUB_EVENT_NAME") == "merge_group":
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["merge_group"]["base_sha"])
    return ""


def temp() -> Path:
    """A folder outside the workspace, at the same place in every job."""
    folder = Path(os.environ["RUNNER_TEMP"], "mutgrade")
    folder.mkdir(exist_ok=True)
    return folder


def environment_for_tests() -> dict[str, str]:
    """Tests run once for each mutant, and what they write to the runner's files must go nowhere."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}
    return kept | dict.fromkeys(_FILES, os.devnull)


def set_outputs(outputs: Mapping[str, object]) -> None:
    end = secrets.token_hex()
    lines = (f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())
    _append("GITHUB_OUTPUT", os.fsencode("".join(lines)))


def summarise(markdown: bytes) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def log(text: bytes) -> None:
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def fail(message: str) -> None:
    """Shows the message, as text, in an annotation and in the summary."""
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    log(f"::error title=mutgrade::{escaped}\n".encode(errors="replace"))
    block = "".join(f"    {line}\n" for line in message.splitlines())
    summarise(f"\n**mutgrade failed**\n\n{block}\n".encode(errors="replace"))


@contextmanager
def commands_off() -> Iterator[None]:
    """Keeps a line of source or of a test's output from being taken for a workflow command."""
    token = secrets.token_hex()
    log(f"::stop-commands::{token}\n".encode())
    try:
        yield
    finally:
        log(f"\n::{token}::\n".encode())


def _append(variable: str, content: bytes) -> None:
    with open(os.environ[variable], "ab") as file:
        file.write(content)
