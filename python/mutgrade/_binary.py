"""Finds the `mutgrade` program that came with this package."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_NAME = "mutgrade"


def find_binary() -> Path:
    """The program installed with this package or, for a package run from source, that on PATH.

    Raises `FileNotFoundError` if there is neither.
    """
    for path in _candidates():
        if path.is_file() and os.access(path, os.X_OK):
            return Path(os.path.abspath(path))
    raise FileNotFoundError(
        f"cannot find the {_NAME} program beside {Path(__file__).parent} or on PATH\n"
        "fix: install the wheel again, or put the program on PATH"
    )


def _candidates() -> Iterator[Path]:
    site = Path(__file__).parent.parent
    for wheel in metadata.distributions(name=_NAME, path=[str(site)]):
        # `pip install --target` moves the program here, and leaves its record wrong.
        yield site / "bin" / _NAME
        recorded = (site / file for file in wheel.files or () if file.name == _NAME)
        yield from (path.resolve() for path in recorded)
    if on_path := shutil.which(_NAME):
        yield Path(on_path)
