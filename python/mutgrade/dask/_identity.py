"""What must be the same on every machine of a run."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass

from mutgrade import find_binary

_HOLDOUT_KEY = "MUTGRADE_HOLDOUT_KEY"
# With no operator it parses nothing, and with `--explain` that is no error.
_LIST = ["list", "--shard", "1/1", "--operators", "none", "--explain", "--format", "json"]


@dataclass(frozen=True)
class Identity:
    """A mutgrade and a checkout, in the terms that `merge` compares shards by."""

    version: str
    commit: str | None
    files: dict[str, str]
    key_digest: str

    @staticmethod
    def of(root: str) -> Identity | str:
        """That of this machine, or why it has none."""
        if not os.path.isdir(root):
            return f"there is no folder {root}"
        try:
            version, listing = (
                subprocess.run(
                    [find_binary(), *arguments], cwd=root, capture_output=True, check=True
                ).stdout
                for arguments in (["--version"], _LIST)
            )
        except OSError as error:
            return str(error)
        except subprocess.CalledProcessError as error:
            return str(error.stderr.decode(errors="replace").strip().removeprefix("error: "))
        checkout = json.loads(listing)["shard"]["checkout"]
        key = hashlib.sha256(os.fsencode(os.environ.get(_HOLDOUT_KEY, ""))).hexdigest()
        return Identity(version.decode().strip(), checkout.get("commit"), checkout["files"], key)

    def objection(self, root: str) -> str | None:
        """Why this machine's checkout at `root` cannot stand for the one described."""
        own = Identity.of(root)
        if isinstance(own, str):
            return own
        if own.version != self.version:
            return f"it has {own.version}, not {self.version}"
        if own.commit != self.commit:
            return f"it is at commit {own.commit or 'none'}, not {self.commit or 'none'}"
        if edited := own.files.items() ^ self.files.items():
            return f"its {min(edited)[0]} differs"
        return None if own.key_digest == self.key_digest else f"its {_HOLDOUT_KEY} differs"
