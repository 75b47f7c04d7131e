"""The projects of the survey, as the TOML files beside this one list them, and their set-up."""

from __future__ import annotations

import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import installs
import tomllib

HERE = Path(__file__).resolve().parent
# The function of `lib.sh` that fetches each kind of source.
_FETCHERS = {
    "npm": "from_npm",
    "pypi": "from_sdist",
    "debian": "from_debian",
    "debian-upstream": "from_debian_upstream",
}


class SurveyError(Exception):
    """A project could not be set up or checked, which says nothing about mutgrade."""


@dataclass(frozen=True)
class Project:
    """One table of a list. README.md explains the fields."""

    name: str
    language: str
    about: str
    source: str
    test: str
    sha256: str = ""
    release: str = "bookworm"
    setup: str = ""
    env: dict[str, str] = field(default_factory=dict)
    configure: str = ""
    build: str = ""
    fresh: bool = False

    def environment(self, root: Path) -> dict[str, str]:
        usual = {**installs.environment(), "PWD": str(root)}
        return usual | {name: Template(it).safe_substitute(usual) for name, it in self.env.items()}

    def install(self, work: Path) -> Path:
        """Sets the project up once, and gives the folder that holds it as `project`."""
        kind, _, package = self.source.partition(":")
        library = shlex.quote(str(installs.HERE / "projects/lib.sh"))
        fetch = f". {library}; {shlex.join([_FETCHERS[kind], package, self.sha256])}"
        apt = {"APT_STATE": str(work / "apt"), "DEBIAN_RELEASE": self.release}

        def make(folder: Path) -> None:
            root = folder / "project"
            _bash(["-c", fetch, "fetch", str(root)], folder, installs.environment() | apt)
            _bash(["-ec", self.setup], root, self.environment(root))

        recipe = [self.source, self.sha256, self.release, self.setup, self.env]
        return installs.once(self.name, recipe, make, work)


def _bash(arguments: list[str], folder: Path, env: dict[str, str]) -> None:
    command = ["bash", *arguments]
    ran = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if ran.returncode:
        raise SurveyError(f"the set-up exited with {ran.returncode}")


def listed() -> list[Project]:
    projects = []
    for file in sorted(HERE.glob("*.toml")):
        for name, table in tomllib.loads(file.read_text()).items():
            try:
                projects.append(Project(name, file.stem, **table))
            except TypeError as error:
                raise SurveyError(f"{file.name}: [{name}]: {error}") from error
            if table["source"].partition(":")[0] not in _FETCHERS:
                kinds = ", ".join(f"{kind}:" for kind in _FETCHERS)
                raise SurveyError(f"{file.name}: [{name}]: `source` starts with one of {kinds}")
    return projects
