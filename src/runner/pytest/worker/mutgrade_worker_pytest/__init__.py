"""The part of the Python worker that knows pytest."""

from mutgrade_worker import import_from

# The worker shares this plugin with the real runs.
import_from("pytest/plugin", "mutgrade_pytest")
import_from("django/worker", "mutgrade_worker_django")
