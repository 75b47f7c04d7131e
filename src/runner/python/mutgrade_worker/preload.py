"""Has a server import the libraries and compile the patterns that each child would."""

from __future__ import annotations

import importlib
import os
import re
import sys
import warnings
from contextlib import suppress

_STANDARD_FOLDER = os.path.dirname(os.__file__)
# Importing these does something, or reads settings that the project may make first.
_ACTIVE = {"__main__", "antigravity", "idlelib", "readline", "rlcompleter", "this", "turtle"}
# Fewer than the cache in `re` holds.
_PATTERNS = 400


def standard_modules() -> list[str]:
    def is_standard(name: str, module: object) -> bool:
        top = name.partition(".")[0]
        if top not in sys.stdlib_module_names or top in _ACTIVE:
            return False
        file = getattr(module, "__file__", None)
        return file is None or str(file).startswith(_STANDARD_FOLDER)

    return [name for name, module in list(sys.modules.items()) if is_standard(name, module)]


def libraries(known: set[str]) -> list[str]:
    """The installed modules that were imported after those in `known`."""
    new = [(name, module) for name, module in list(sys.modules.items()) if name not in known]
    return [name for name, module in new if "-packages" in str(getattr(module, "__file__", ""))]


def patterns() -> list[tuple[str, int]]:
    keys = [key for key in getattr(re, "_cache", ()) if len(key) == 3 and key[0] is str]
    return [(pattern, int(flags)) for _, pattern, flags in keys[-_PATTERNS:]]


def load(modules: list[str], patterns: list[tuple[str, int]]) -> None:
    with warnings.catch_warnings():
        # Whatever warns is left undone, so that it warns again where it did.
        warnings.simplefilter("error")
        for name in modules:
            with suppress(Exception):
                importlib.import_module(name)
        for pattern, flags in patterns:
            with suppress(Exception):
                re.compile(pattern, flags)
