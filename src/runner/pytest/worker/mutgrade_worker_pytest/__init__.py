"""The part of the Python worker that knows pytest."""

import os
import sys

# The worker shares this plugin with the real runs. Its folder must not stay on the tests' path.
_PLUGIN_FOLDER = os.path.abspath(os.path.join(__file__, "../../../plugin"))
sys.path.append(_PLUGIN_FOLDER)
import mutgrade_pytest  # noqa: E402, F401

sys.path.remove(_PLUGIN_FOLDER)
