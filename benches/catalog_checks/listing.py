"""What the checks share: a project's mutants, as `mutgrade list` gives them."""

import base64
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Mutant:
    """One replacement of bytes in one file."""

    file: str
    line: int
    operator: str
    scope: str
    start: int
    end: int
    replacement: bytes

    def apply(self, source: bytes, offset: int = 0) -> bytes:
        """Mutate `source`, which is the file from byte `offset` on."""
        return source[: self.start - offset] + self.replacement + source[self.end - offset :]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.operator} to {self.replacement[:60]!r}"


def list_mutants(mutgrade: Path, root: Path, *arguments: str) -> list[Mutant]:
    """Run `mutgrade list` in `root`."""
    command = [str(mutgrade.resolve()), "list", "--format", "json", *arguments]
    printed = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    return [
        Mutant(
            file=it["file"],
            line=it["line"],
            operator=it["operator"],
            scope=it["scope"],
            start=it["start_byte"],
            end=it["end_byte"],
            replacement=base64.b64decode(it["replacement_base64"])
            if "replacement_base64" in it
            else it["replacement"].encode(),
        )
        for it in json.loads(printed)["mutants"]
    ]
