"""`python -m mutgrade`: becomes the program, so that signals and the exit code are its own."""

from __future__ import annotations

import os
import signal
import sys

from mutgrade import find_binary

_CANNOT_JUDGE = 3


def main() -> None:
    try:
        program = find_binary()
    except FileNotFoundError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(_CANNOT_JUDGE)
    # Python ignores these, and the tests would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
