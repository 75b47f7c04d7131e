"""What a source calls once the general engine has instrumented it on disk."""

# Tests may patch `os`, so its functions are taken from where it gets them.
from os.path import dirname
from posix import O_APPEND, O_RDONLY, O_WRONLY, close, read, write
from posix import open as open_file

FOLDER = dirname(dirname(__file__))
USE_SITE = 1


def is_survey() -> bool:
    descriptor = open_file(FOLDER + "/switch", O_RDONLY)
    setting = read(descriptor, 64)
    close(descriptor)
    return setting == b"survey"


def log(site: int) -> None:
    """A process may be ended at any time, so nothing is held back."""
    descriptor = open_file(FOLDER + "/hits", O_WRONLY | O_APPEND)
    write(descriptor, b"%d\n" % site)
    close(descriptor)


class Probe:
    """Serves one loaded copy of a source, whose first site has the number `offset`."""

    def __init__(self, offset: int) -> None:
        self._offset = offset
        self._seen: set[int] = set()
        self._is_survey = is_survey()
        self._is_idle = False

    def hit(self, site: int) -> None:
        if self._is_idle:
            log(self._offset + USE_SITE)
            self._is_idle = False
        if self._is_survey and site not in self._seen:
            log(self._offset + site)
            self._seen.add(site)

    def loaded(self) -> None:
        self._is_idle = self._is_survey
