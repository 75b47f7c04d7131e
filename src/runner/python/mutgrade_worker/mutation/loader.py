"""Decides which code an import of a mutated file gets, and spares other files a compilation."""

from __future__ import annotations

import ast
import marshal
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from os.path import realpath
from types import CodeType
from typing import Any

from ..messages import Patch
from . import trace
from .bytecode import set_filename


class Loader:
    """Hooks the standard source loader, which also serves `reload` and `runpy.run_module`."""

    def __init__(
        self,
        root: str,
        originals: dict[str, bytes],
        numbers: dict[str, trace.Numbers],
        before_import: Callable[[str], None],
    ) -> None:
        self._numbers = numbers
        self.originals = originals
        self.patch: Patch | None = None
        self.probed: dict[str, bytes] = {}
        # The code that each mutated file was imported with.
        self.imported: dict[str, list[CodeType]] = {}
        self._before_import = before_import
        self._names = {os.path.basename(path) for path in originals}
        self._cache: dict[tuple[str, str], tuple[bytes, CodeType]] = {}
        self._root = root

    def install(self) -> None:
        usual_code, usual_compile = SourceFileLoader.get_code, SourceFileLoader.source_to_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = self.mutated_file(loader.path)
            # A subclass may transform the source, so its work counts as another way to run it.
            if path is not None:
                self._before_import(path)
            if path is None or type(loader) is not SourceFileLoader:
                return usual_code(loader, name)
            code = self._code(path)
            set_filename(code, loader.path)
            self.imported.setdefault(path, []).append(code)
            return code

        def source_to_code(loader: Any, data: Any, path: Any, *rest: Any, **more: Any) -> CodeType:
            def make() -> CodeType:
                return usual_compile(loader, data, path, *rest, **more)

            ordinary = type(loader) is SourceFileLoader and type(data) is bytes and not more
            return self.cached("import", str(path), data, make) if ordinary else make()

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]

    def mutated_file(self, path: str) -> str | None:
        """The real path of `path`, if it is a file with mutants."""
        if path in self.originals:
            return path
        if path.rpartition(os.sep)[2] in self._names or path.endswith(".py"):
            real = realpath(path)
            return real if real in self.originals else None
        return None

    def mutated_source(self, patch: Patch) -> bytes:
        return patch.applied(self.originals[patch.path])

    def cached(self, kind: str, path: str, data: bytes, make: Callable[[], CodeType]) -> CodeType:
        """What `make` compiles from `data`. The key holds in every sandbox."""
        key = kind, path.removeprefix(self._root)
        source, code = self._cache.get(key, (None, None))
        if code is None or source != data:
            code = make()
            self._cache[key] = data, code
        set_filename(code, path)
        return code

    def save_cache(self, file: str) -> None:
        for path in self.imported:
            self._original(path)
        with open(file, "wb") as out:
            out.write(marshal.dumps(self._cache))

    def load_cache(self, file: str) -> None:
        # The sandbox that wrote it may be gone, and then files are simply compiled again.
        with suppress(OSError), open(file, "rb") as cache:
            self._cache.update(marshal.loads(cache.read()))

    def _code(self, path: str) -> CodeType:
        patch = self.patch if self.patch and self.patch.path == path else None
        if marshalled := patch.module if patch else self.probed.get(path):
            code: CodeType = marshal.loads(marshalled)
            return code
        return _compile(self.mutated_source(patch), path) if patch else self._original(path)

    def _original(self, path: str) -> CodeType:
        data = self.originals[path]
        return self.cached("traced", path, data, lambda: self._traced(data, path))

    def _traced(self, data: bytes, path: str) -> CodeType:
        # Code that is too deep for a tree may still compile from its text.
        with suppress(RecursionError):
            if numbers := self._numbers.get(path):
                tree = ast.parse(data, path)
                trace.insert(tree, numbers)
                return _compile(tree, path)
        return _compile(data, path)


def _compile(data: bytes | ast.Module, path: str) -> CodeType:
    return compile(data, path, "exec", dont_inherit=True)
