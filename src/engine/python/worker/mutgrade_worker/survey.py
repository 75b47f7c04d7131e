"""Runs the unmutated tests with probes, and records what each reaches and leaves behind."""

from __future__ import annotations

import sys
from time import perf_counter
from types import CodeType
from typing import TYPE_CHECKING

from . import bytecode, preload, probes
from .effects import PROCESS, resources
from .messages import Findings, Survey, TestRecord, Unsure
from .suite import Suite

if TYPE_CHECKING:
    from .host import Host


class Surveyor:
    """Lives in a child of the load server, from before collection until exit."""

    def __init__(self, host: Host, job: Survey) -> None:
        self._host, self._job = host, job
        self._records: list[TestRecord] = []
        self._at_load: set[int] = set()
        self._shared: set[int] = set()
        self._reached: set[int] = set()
        self._depth = 0
        self._shared_seconds = 0.0
        self._load_seconds = -perf_counter()
        self._load_pieces: set[str] = set()
        self._executed: set[str] = set()
        self._layout = None
        self._modules_at_load: set[str] = set()
        self._resources = resources()
        self._by_text = {_essence(data): path for path, data in host.loader.originals.items()}
        host.loader.probed = job.probed
        host.effects.handlers |= {"compile": self._on_compile, "exec": self._on_exec}
        probes.install()

    def run(self, suite: Suite) -> None:
        host = self._host
        self._load_seconds += perf_counter()
        self._at_load.update(probes.drain())
        self._modules_at_load = set(sys.modules)
        self._load_pieces = host.effects.drain() | (resources() - self._resources)
        if not self._job.backwards:
            self._layout = suite.layout()
            host.start_watch(suite)
        names = suite.names[::-1] if self._job.backwards else suite.names
        for name, following in zip(names, [*names[1:], None], strict=False):
            started = perf_counter()
            failure = suite.run(name, following)
            ms = 1000 * (perf_counter() - started)
            pieces = host.effects.drain() | (host.watch.absorb() if host.watch else set())
            reached, self._reached = self._reached.union(probes.drain()), set()
            self._records.append(TestRecord(name, ms, [*reached], sorted(pieces), failure))
            if failure and not self._job.backwards and name not in host.excused:
                last_line = failure.output.rpartition("\n")[2]
                host.answer(Unsure(f"{name} fails in the worker: {last_line}"))

    def enter_shared(self) -> None:
        if self._depth == 0:
            self._reached.update(probes.drain())
            self._shared_seconds -= perf_counter()
        self._depth += 1

    def leave_shared(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._shared_seconds += perf_counter()
            reached = probes.drain()
            self._shared.update(reached)
            self._reached.update(reached)

    def findings(self, exit_code: object) -> Findings | Unsure:
        if exit_code and not self._job.backwards:
            return Unsure(f"the unmutated tests end with status {exit_code} in the worker")
        host = self._host
        self._load_pieces |= host.effects.drain() & {PROCESS}
        if self._job.code_cache:
            host.loader.save_cache(self._job.code_cache)
        return Findings(
            tests=self._records,
            at_load=[*self._at_load.union(probes.drain())],
            shared=[*self._shared],
            shared_ms=1000 * self._shared_seconds,
            load_ms=1000 * self._load_seconds,
            load_pieces=sorted(self._load_pieces),
            imported=[*host.loader.imported],
            executed=[*self._executed],
            modules=preload.standard_modules(),
            libraries=preload.libraries(self._modules_at_load),
            patterns=preload.patterns(),
            layout=self._layout,
        )

    def _on_compile(self, source: object, _filename: object) -> None:
        """Catches a file's text being run under another name, as by `exec` or from a copy."""
        if self._host.loader.compiling or not isinstance(source, str | bytes):
            return
        path = self._by_text.get(_essence(source.encode() if isinstance(source, str) else source))
        # Parsing runs nothing. The frames are this one, the audit hook and the caller.
        if path and sys._getframe(2).f_globals.get("__name__") != "ast":
            self._executed.add(path)

    def _on_exec(self, code: object) -> None:
        """Catches code of a mutated file that the loader did not supply."""
        loader = self._host.loader
        if isinstance(code, CodeType) and (path := loader.mutated_file(code.co_filename)):
            supplied = (
                one for top in loader.imported.get(path, []) for one in bytecode.family(top)
            )
            if not any(one is code for one in supplied):
                self._executed.add(path)


def _essence(source: bytes) -> bytes:
    """What is left of a file however it was decoded: its ASCII, without line endings."""
    return source.translate(None, b"\r\n" + bytes(range(128, 256)))
