"""Prints the interpreter and the folders that it imports from. Run with `python -c`."""

from __future__ import annotations

import sys

# The current folder is the project's, whose modules must not stand in for those below.
if "" in sys.path:
    sys.path.remove("")

import json
import os
from urllib.parse import unquote


def editable_projects(folder: str) -> list[str]:
    """The projects that an editable install in `folder` leads to, whatever hook it uses."""
    projects = []
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    for name in filter(lambda name: name.endswith(".dist-info"), names):
        try:
            with open(os.path.join(folder, name, "direct_url.json"), encoding="utf-8") as file:
                origin = json.load(file)
        except (OSError, ValueError):
            continue
        if origin.get("dir_info", {}).get("editable"):
            projects.append(unquote(origin["url"].partition("://")[2]))
    return projects


editable = [project for folder in sys.path for project in editable_projects(folder)]
print("\nmutgrade:", json.dumps([sys.executable, *sys.path, *editable]))
