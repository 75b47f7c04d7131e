"""Loads `mutgrade_django` into each interpreter of a real run."""

import os
import sys

here = os.path.dirname(__file__)
sys.path.append(os.path.dirname(here))
import mutgrade_django  # noqa: E402

sys.path.pop()
mutgrade_django.install()

# This file hides the interpreter's own, if it has one.
sys.path[:] = [it for it in sys.path if it != here]
ours = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules[__name__] = ours
