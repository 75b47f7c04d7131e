"""Hold mutgrade's trees against those of Python's `ast` and of TypeScript's parser.

usage: spans.py MUTGRADE FOLDER...

Prints each function that is left out for its syntax, each expression that only one side sees, and
the totals. Exits with 1 if there is any. Files that the language's own parser refuses do not count,
so run it with the newest Python. `typescript` 5 must be on NODE_PATH.

The operators in spans/ make a mutant of each function body and expression, which shows its bytes.
"""

import ast
import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = {".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}
KINDS = ("function", "binary", "other", "error")

# An operator of spans/ or `error`, the first byte, and the byte after the last.
Span = tuple[str, int, int]


def python_spans(source: bytes) -> list[Span] | None:
    """List what `ast` sees outside annotations, or None if the file is not valid."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.decode("utf-8-sig"))
    except (SyntaxError, ValueError):
        return None
    starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    starts[0] = 3 if source.startswith(b"\xef\xbb\xbf") else 0

    def start(node: ast.expr | ast.stmt) -> int:
        return starts[node.lineno - 1] + node.col_offset

    def end(node: ast.expr | ast.stmt) -> int:
        return starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def chain(node: ast.BoolOp) -> Iterator[Span]:
        """`a or b or c` is one node here, and to mutgrade also holds `a or b`."""
        for value, following in itertools.pairwise(node.values[1:]):
            gap = source[end(value) : start(following)]
            gap = re.sub(rb"#.*", lambda comment: b" " * len(comment[0]), gap)
            yield "binary", start(node), end(value) + gap.rfind(b")") + 1

    found: list[Span] = []
    pending: list[ast.AST] = [module]
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            found.append(("function", start(node), start(node)))
        elif isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare):
            found.append(("binary", start(node), end(node)))
            found.extend(chain(node) if isinstance(node, ast.BoolOp) else [])
        elif isinstance(node, ast.Call | ast.UnaryOp | ast.Await | ast.IfExp):
            found.append(("other", start(node), end(node)))
        for field, value in ast.iter_fields(node):
            is_type = field in {"annotation", "returns", "type_params", "pattern"}
            if not is_type and type(node).__name__ != "TypeAlias":
                children = value if isinstance(value, list) else [value]
                pending.extend(it for it in children if isinstance(it, ast.AST))
    return found


def expected(files: list[Path]) -> Iterator[tuple[Path, list[Span] | None]]:
    """Yield each file with what its language's own parser sees in it."""
    yield from ((it, python_spans(it.read_bytes())) for it in files if it.suffix == ".py")
    if scripts := [it for it in files if it.suffix in SCRIPTS]:
        command = ["node", str(HERE / "spans_typescript.cjs")]
        names = json.dumps([str(it) for it in scripts]).encode()
        printed = subprocess.run(command, input=names, stdout=subprocess.PIPE, check=True).stdout
        for file, spans in zip(scripts, map(json.loads, printed.splitlines()), strict=True):
            yield file, spans and [(kind, start, end) for kind, start, end in spans]


def seen(mutgrade: Path, files: list[Path]) -> dict[Path, dict[Span, str]]:
    """Say what mutgrade sees in each file, each span with the filter that takes it, if any."""
    with tempfile.TemporaryDirectory() as folder:
        # Under these names, and named in full, no file is taken for a test or a generated one.
        names = {f"{number}{it.suffix}": it for number, it in enumerate(files)}
        for name, file in names.items():
            shutil.copy(file, Path(folder, name))
        shutil.copytree(HERE / "spans", Path(folder, "spans"))
        settings = f'custom_operators = ["spans"]\nmutate = {json.dumps(list(names))}\n'
        Path(folder, "mutgrade.toml").write_text(settings)
        flags = ["--operators=custom", "--no-filter=all", "--explain", "--format=json"]
        command = [str(mutgrade.resolve()), "list", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    listing = json.loads(done.stdout)
    found: dict[Path, dict[Span, str]] = defaultdict(dict)
    for name, line in re.findall(r"(\S+):(\d+):\d+: syntax error", done.stderr.decode()):
        start = sum(map(len, names[name].read_bytes().splitlines(keepends=True)[: int(line) - 1]))
        found[names[name]]["error", start, start + 80] = ""
    for it in listing["mutants"] + listing["skipped"]["mutants"]:
        is_def = it["operator"] == "function" and it["language"] == "python"
        span = it["operator"], it["start_byte"], it["start_byte" if is_def else "end_byte"]
        found[names[it["file"]]][span] = it.get("filter", "")
    return found


def measure(mutgrade: Path, folder: Path) -> Counter[str]:
    """Print what differs in one folder, and count it."""
    files = sorted(it for it in folder.rglob("*") if it.is_file() and ".d." not in it.name)
    valid = {file: set(spans) for file, spans in expected(files) if spans is not None}
    counts = Counter({"files": len(valid)})
    ours = seen(mutgrade, list(valid))
    for file, theirs in valid.items():
        read = {span for span, taken_by in ours[file].items() if taken_by != "syntax-error"}
        # Types and patterns are not code, so what mutgrade makes of them does not matter.
        extra = {it for it in read - theirs if ours[file][it] != "not-code"}
        counts.update(kind for kind, _, _ in theirs)
        source = file.read_bytes()
        for fault, spans in [("missing", theirs - read), ("extra", extra)]:
            for kind, start, end in sorted(spans):
                counts[f"{fault} {kind}"] += 1
                line = source.count(b"\n", 0, start) + 1
                print(f"{file}:{line}: {fault} {kind}: {source[start:end][:80]!r}")
    return counts


def report(name: str, counts: Counter[str]) -> bool:
    """Print one line of totals, and say whether all was read rightly."""
    wrong = {kind: counts[f"missing {kind}"] + counts[f"extra {kind}"] for kind in KINDS}
    print(
        f"{name}: {wrong['error']} of {counts['files']} files with a syntax warning;"
        f" {counts['missing function']} of {counts['function']} functions left out;"
        f" {wrong['binary']} differences in {counts['binary']} binary expressions,"
        f" {wrong['other']} in {counts['other']} others"
    )
    return counts["function"] > 0 and not any(wrong.values())


def main() -> int:
    """Measure each folder."""
    results = [report(it, measure(Path(sys.argv[1]), Path(it))) for it in sys.argv[2:]]
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main())
