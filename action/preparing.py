"""Finds or builds the program, and names what is kept between runs."""

from __future__ import annotations

import hashlib
import os
import platform
import secrets
import shutil
from pathlib import Path
from typing import NoReturn

import github
from github import InputError, given

CACHE = ".mutgrade/cache.sqlite"

_CHECKOUT = Path(__file__).resolve().parent.parent


def project() -> Path:
    name = given("working-directory")
    if not Path(name).is_dir():
        fix = "check out the project first, and give its folder from the workspace"
        raise InputError(f"working-directory: there is no folder `{name}`", fix)
    return Path(name).resolve()


def plan() -> int:
    if platform.system() != "Linux":
        raise InputError("mutgrade runs only on Linux", "use a Linux runner")
    if given("merge") and given("shard"):
        raise InputError("`shard` and `merge` are both given", "merge in a job of its own")
    github.set_outputs(_program() | _verdicts())
    return 0


def build() -> NoReturn:
    cargo = shutil.which("cargo")
    if not cargo:
        fix = "install Rust in an earlier step, or give `binary`"
        raise InputError("cannot build mutgrade without cargo", fix)
    os.environ.setdefault("CARGO_TARGET_DIR", str(github.temp() / "target"))
    # The project's own toolchain file and cargo settings are not meant for this build.
    os.chdir(_CHECKOUT)
    root = str(Path(given("binary")).parent.parent)
    os.execv(cargo, [cargo, "install", "--locked", "--force", "--path", ".", "--root", root])


def _program() -> dict[str, object]:
    if not (name := given("binary")):
        key = f"mutgrade-build-{_digest_of_the_checkout()}"
        return {"binary": github.temp() / key / "bin/mutgrade", "build-key": key}
    if not (found := shutil.which(name)):
        fix = "give a name on PATH, or the path of an executable file from the workspace"
        raise InputError(f"binary: cannot find or run `{name}`", fix)
    return {"binary": os.path.abspath(found)}


def _verdicts() -> dict[str, object]:
    root, wanted = project(), given("cache").lower()
    if wanted not in ("true", "false"):
        raise InputError(f"cache: `{wanted}` is neither true nor false", "give one of the two")
    if wanted == "false" or given("merge"):
        return {}
    # An entry is never replaced, so each run saves its own and starts from the latest of its job.
    # Whether a verdict in it still holds is for mutgrade to say.
    job = [os.environ["GITHUB_JOB"], *map(given, ["job-index", "shard", "working-directory"])]
    prefix = f"mutgrade-verdicts-{hashlib.sha256(ascii(job).encode()).hexdigest()[:16]}-"
    key = prefix + secrets.token_hex(8)
    return {"cache-path": root / CACHE, "cache-prefix": prefix, "cache-key": key}


def _digest_of_the_checkout() -> str:
    digest = hashlib.sha256(ascii([platform.machine(), platform.libc_ver()]).encode())
    tops = [it for it in _CHECKOUT.iterdir() if it.name != "target" and it.name[0] != "."]
    for path in sorted([*tops, *(it for top in tops for it in top.rglob("*"))]):
        if path.is_file():
            digest.update(bytes(path.relative_to(_CHECKOUT)) + b"\0")
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]
