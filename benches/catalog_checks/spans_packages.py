"""Run spans.py on the packages of spans_packages.toml, and print the totals of each language.

usage: spans_packages.py MUTGRADE DOWNLOADS [LANGUAGE...]

It needs Python 3.14, pip and npm. The packages are unpacked into DOWNLOADS, once, and never run.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomllib
from spans import HERE, measure, report


def unpacked(language: str, package: str, downloads: Path) -> Path:
    """Give the folder of a package's files, and download it if it is not there."""
    folder = downloads / package.replace("/", "-")
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        command = pip if language == "python" else ["npm", "pack", "--silent"]
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([*command, package], cwd=scratch, stdout=subprocess.DEVNULL, check=True)
            [archive] = Path(scratch).iterdir()
            shutil.unpack_archive(archive, folder, "zip" if language == "python" else "gztar")
    return folder if language == "python" else folder / "package"


def main() -> int:
    """Measure the languages that are named, or all."""
    languages = tomllib.loads((HERE / "spans_packages.toml").read_text())
    results = []
    for language in sys.argv[3:] or languages:
        total: Counter[str] = Counter()
        for package, sources in languages[language].items():
            folder = unpacked(language, package, Path(sys.argv[2])) / sources
            total += measure(Path(sys.argv[1]), folder)
        results.append(report(language, total))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
