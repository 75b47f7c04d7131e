"""The part of the Python worker that knows Django. The worker of pytest uses its databases too."""

from mutgrade_worker import import_from

import_from("django/plugin", "mutgrade_django")
