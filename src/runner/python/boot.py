"""Starts the worker: `boot.py FRAMEWORK SCRIPT ARGUMENT...`, with SCRIPT empty for `python -m`."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("Python 3.10 or later is needed")

sys.dont_write_bytecode = True  # -E and -I ignore the variable that says so.

# Under -I and -P the interpreter puts no folder in front of the path, here or in the real command.
isolated = bool(sys.flags.isolated or getattr(sys.flags, "safe_path", False))
if isolated:
    sys.path.insert(0, __file__.rpartition("/")[0])
sys.path.insert(0, __file__.rpartition("/")[0] + "/shared")

import mutgrade_cause  # noqa: E402, F401
from mutgrade_worker.controller import serve  # noqa: E402
from mutgrade_worker.launch import Command  # noqa: E402

del sys.path[:2]
serve(Command(sys.argv[1], sys.argv[2], sys.argv[3:], isolated))
