"""Logs whether a process that a pytest item started reads the project's code, and runs it."""

import os
import sys

log, _, root = os.environ.get("MUTGRADE_CHILD_LOG", "").partition(os.pathsep)
unseen = {"exec", "open"} if log else set()


def audit(event: str, arguments: "tuple[object, ...]") -> None:
    if event not in unseen:
        return
    file = str(getattr(arguments[0], "co_filename", arguments[0]))
    if file.endswith(".py") and os.path.abspath(file).startswith(root) and "-packages" not in file:
        unseen.discard(event)
        descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, event.encode() + b"\n")
        os.close(descriptor)


sys.addaudithook(audit)

# This file hides the interpreter's own, if it has one.
sys.path.remove(os.path.dirname(__file__))
ours = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules[__name__] = ours
