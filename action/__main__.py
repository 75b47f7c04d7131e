"""The steps of action.yml: `plan`, `build` and `judge`."""

from __future__ import annotations

import sys

import github
from judging import judge
from preparing import build, plan

_STEPS = {"plan": plan, "build": build, "judge": judge}

try:
    sys.exit(_STEPS[sys.argv[1]]())
except github.InputError as error:
    github.fail(f"error: {error}")
    sys.exit(2)
