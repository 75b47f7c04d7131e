"""Turns a script such as `pytest`, `coverage` or `./manage.py` into the worker.

Only the script knows its interpreter: it may be a version manager's shim or a shell wrapper. So
mutgrade runs it with this folder first on PYTHONPATH, and the interpreter ends up here.
"""

import json
import os
import sys

program, is_runner, words = json.loads(os.environ["MUTGRADE_REDIRECT"])
if os.path.basename(sys.argv[0]) == program:
    del os.environ["MUTGRADE_REDIRECT"]
    here = os.path.dirname(__file__)
    others = [path for path in os.environ.pop("PYTHONPATH").split(os.pathsep) if path != here]
    if others:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    if is_runner:
        words[2:] = sys.argv
    flags = getattr(sys, "orig_argv", [])[1 : -len(sys.argv)]
    os.execv(sys.executable, [sys.executable, *flags, *words])
