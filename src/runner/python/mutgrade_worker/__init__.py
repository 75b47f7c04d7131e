"""The worker behind the Python runners. It speaks `engine/warm/protocol.rs` with the `fork` model.

It is a small family of processes:

    controller         talks to mutgrade and compiles mutants (controller, trials)
    └ load server      the runner, paused before it imports any mutated file (launch, host)
      ├ child          imports the project with a mutant in it, or with probes for the survey
      └ warm server    the runner, paused after collection
        ├ child        swaps one function's code and runs tests (jobs)
        └ checkpoint   the runner, paused after some of the tests, with children of both kinds

The controller never imports the project, and the servers never run a mutant.

The runner NAME supplies `NAME/worker/mutgrade_worker_NAME/main.py`, whose `main(host, command)`
starts it and hands a `suite.Suite` to the host.
"""

import importlib
import os
import sys
from types import ModuleType

# The folder in which each runner has one of its own.
RUNNERS_FOLDER = os.path.abspath(os.path.join(__file__, "../../..")) + os.sep


def import_from(folder: str, name: str) -> ModuleType:
    """Imports from one of the runners' folders, which must not stay on the tests' path."""
    sys.path.append(path := RUNNERS_FOLDER + folder)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(path)


def is_worker_module(name: object) -> bool:
    """Whether the module of this name is in this package, or in a runner's part of the worker."""
    return str(name).startswith(__name__)
