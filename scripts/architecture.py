"""Holds src/ to the rules of docs/internals/architecture.md, and names each breach."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
MOST_FILES_NAMING_A_RUNNER = 3
# Python's own `doctest` shares its name with a runner for C++, and Meson is a build system too.
SPELLINGS = {"doctest": r"\[doctest\]|DOCTEST_", "meson": "meson test", "node_test": "node:test"}
# Ordinary words start with these names.
SPELLINGS |= {it: rf"{it}\b" for it in ("ava", "tap")} | {"bun": "bun test"}

Module = tuple[str, ...]


def product_text(file: Path) -> str:
    """A file without its unit tests."""
    if file.name == "tests.rs":
        return ""
    return file.read_text(encoding="utf-8").split("#[cfg(test)]\nmod tests {")[0]


def module_of(file: Path) -> Module:
    parts = file.relative_to(SOURCE).with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib") else parts


def paths_in(text: str) -> Iterator[list[str]]:
    """Each path from `crate` or `super`, with one level of braces written out."""
    code = re.sub(r"//.*|pub\(in [\w:]+\)", "", text)
    for start, rest in re.findall(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^;]*)\})?", code):
        for item in rest.split(","):
            yield start.split("::") + re.findall(r"\w+", item)[:1]


def imports() -> dict[Module, set[Module]]:
    """For each module, its siblings that it or one of its children uses."""
    files = {module_of(file): file for file in SOURCE.rglob("*.rs")}
    uses: dict[Module, set[Module]] = {}
    for module, file in files.items():
        for path in paths_in(product_text(file)):
            base = () if path[0] == "crate" else module[: len(module) - path.count("super")]
            target = (*base, *(part for part in path if part not in ("crate", "super")))
            pairs = enumerate(zip(module, target, strict=False), start=1)
            depth = next((depth for depth, (own, other) in pairs if own != other), None)
            if depth and target[:depth] in files:
                uses.setdefault(module[:depth], set()).add(target[:depth])
    return uses


def cycles(uses: dict[Module, set[Module]]) -> Iterator[str]:
    uses = {module: set(used) for module, used in uses.items()}
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            cycle = error.args[1]
            yield "a cycle: " + " <- ".join("::".join(module) for module in cycle)
            uses[cycle[1]].remove(cycle[0])


def upward_imports(uses: dict[Module, set[Module]]) -> Iterator[str]:
    order = re.findall(r"^(?:pub )?mod (\w+);", product_text(SOURCE / "lib.rs"), re.MULTILINE)
    for index, name in enumerate(order):
        for (used,) in uses.get((name,), ()):
            if used in order[index:]:
                yield f"{name} uses {used}, which lib.rs lists after it"


def scattered_runners() -> Iterator[str]:
    listed = re.findall(r"&(\w+)::\w+,", product_text(SOURCE / "runner/mod.rs"))
    files = [it for it in SOURCE.rglob("*.*") if not it.is_relative_to(SOURCE / "runner")]
    texts = {it: product_text(it) for it in files if it.suffix != ".pyc"}
    for runner in listed:
        name = re.compile(rf"(?<![a-z])(?:{SPELLINGS.get(runner, runner)})", re.IGNORECASE)
        naming = [str(file.relative_to(SOURCE)) for file in texts if name.search(texts[file])]
        if len(naming) > MOST_FILES_NAMING_A_RUNNER:
            yield f"{runner} is named outside runner/ in {', '.join(sorted(naming))}"


if __name__ == "__main__":
    graph = imports()
    breaches = [*upward_imports(graph), *cycles(graph), *scattered_runners()]
    sys.exit("\n".join(breaches) or None)
