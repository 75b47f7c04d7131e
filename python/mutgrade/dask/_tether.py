"""`_tether.py PROGRAM ARGUMENT...` runs a program, and stops it when standard input ends.

A worker holds the other end, so even one that is killed leaves no run behind.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading


def main() -> int:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def stop_when_released() -> None:
        os.read(0, 1)
        child.terminate()

    threading.Thread(target=stop_when_released, daemon=True).start()
    code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
