"""Turns the `pytest` script into the worker.

Only the script knows its interpreter: it may be a version manager's shim or a shell wrapper. So
mutgrade runs it with this folder first on PYTHONPATH, and the interpreter ends up here.
"""

import os
import sys

here = os.path.dirname(__file__)
if os.path.basename(sys.argv[0]) in ("pytest", "py.test", "pytest-3"):
    others = [path for path in os.environ.pop("PYTHONPATH").split(os.pathsep) if path != here]
    if others:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    flags = getattr(sys, "orig_argv", [])[1 : -len(sys.argv)]
    boot = os.path.join(os.path.dirname(os.path.dirname(here)), "python", "boot.py")
    os.execv(sys.executable, [sys.executable, *flags, boot, "pytest", *sys.argv])
