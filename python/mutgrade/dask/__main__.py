"""`python -m mutgrade.dask SCHEDULER`: a run of the project in the current folder."""

from __future__ import annotations

import argparse
import signal
import sys

from mutgrade.dask._client import run
from mutgrade.dask._cluster import CANNOT_JUDGE, USAGE, ClusterError

_INTERRUPTED = 130
_MERGE_FLAGS = {
    "--min-score": "PERCENT",
    "--gate": "NAME=PERCENT",
    "--against": "FILE",
    "--format": "text|json",
}


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m mutgrade.dask",
        usage="%(prog)s SCHEDULER [OPTION...] [ARGUMENT OF `mutgrade run`...]",
        description="Judge the mutants in shards on a Dask cluster, and merge the reports.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("scheduler", metavar="SCHEDULER", help="its address, as `dask scheduler` prints it")
    add("--checkout", metavar="FOLDER", help="the project on the workers; default: the same path")
    add("--shards", metavar="N", type=positive, help="default: one for each thread of a worker")
    add("--workers", metavar="N", type=positive, default=1, help="wait for this many first")
    add("--timeout", metavar="SECONDS", type=positive, default=60, help="for the cluster to answer")
    add("--report", metavar="FILE", default=".mutgrade/report.json", help="as in `mutgrade merge`")
    for flag, value in _MERGE_FLAGS.items():
        add(flag, dest=flag, metavar=value, action="append", help="as in `mutgrade merge`")
    options, arguments = parser.parse_known_args(words)
    # Without an address Dask would start a cluster, or take one from its own settings.
    if options.scheduler != words[0] or not options.scheduler.strip():
        parser.error("give the scheduler's address first")
    return options, arguments


def _note(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _main(options: argparse.Namespace, arguments: list[str]) -> int:
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError(f"{error}\nfix: install the wheel's `dask` extra", USAGE) from error
    try:
        client = Client(options.scheduler, timeout=options.timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"cannot reach a scheduler at {options.scheduler}: {error}\n"
            "fix: give the address that `dask scheduler` prints",
            CANNOT_JUDGE if isinstance(error, OSError) else USAGE,
        ) from error
    with client:
        result = run(
            client,
            arguments,
            merge_arguments=[
                f"{flag}={value}" for flag in _MERGE_FLAGS for value in vars(options)[flag] or ()
            ],
            checkout=options.checkout,
            report=options.report,
            shards=options.shards,
            workers=options.workers,
            timeout=options.timeout,
            progress=_note,
        )
    sys.stdout.write(result.output)
    sys.stderr.write(result.notes)
    return 0 if result.passed else 1


def main() -> int:
    # As mutgrade itself does, even in a shell's background job, which starts with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        return _main(*_parse(sys.argv[1:]))
    except ClusterError as error:
        _note(f"error: {error}")
        return error.exit_code
    except OSError as error:
        _note(f"error: {error}\nfix: see that the scheduler is still up, and run again")
        return CANNOT_JUDGE
    except KeyboardInterrupt:
        _note("error: interrupted")
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
