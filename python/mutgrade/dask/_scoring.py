"""Scores candidates on the workers, each thread of which keeps one scorer."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from mutgrade._scorer import Answer, Files, Score, Scorer
from mutgrade.dask import _cluster
from mutgrade.dask._identity import Identity

if TYPE_CHECKING:
    from distributed import Client

_threads = threading.local()


def score(
    client: Client,
    scorer: Scorer,
    candidates: Iterable[Files | Answer],
    *,
    checkout: str | None = None,
    workers: int = 1,
    timeout: float = 60,
) -> list[Score]:
    """What `scorer.score(candidates)` would give, from the workers of `client`.

    `checkout`, `workers` and `timeout` are as for `run`. Raises `ClusterError`.
    """
    identity, folder = _cluster.identity_of(scorer.root), checkout or scorer.root
    _cluster.wait_for(client, workers, timeout)
    _cluster.check_workers(client, identity, folder)
    arguments = _cluster.on_one_core(scorer.arguments)
    # Dask would take a dictionary or a list for a part of its graph.
    tasks = [(_Task(identity, folder, arguments, scorer.files_of(it)),) for it in candidates]
    with closing(_cluster.results(client, _Task.run, tasks, "candidate", timeout)) as results:
        return [result for _, result in sorted(results, key=lambda pair: pair[0])]


class _Task:
    def __init__(
        self, identity: Identity, checkout: str, arguments: tuple[str, ...], files: Files
    ) -> None:
        self._place, self._files = (identity, checkout, arguments), files

    def run(self) -> Score:
        identity, checkout, arguments = self._place
        if getattr(_threads, "place", None) != self._place:
            # The worker may have joined after the first look.
            if objection := identity.objection(checkout):
                raise RuntimeError(f"a worker cannot stand for this checkout: {objection}")
            _threads.place, _threads.scorer = self._place, Scorer(checkout, arguments)
        scorer: Scorer = _threads.scorer
        return scorer.score([self._files])[0]
