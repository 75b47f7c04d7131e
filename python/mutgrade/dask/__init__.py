"""Runs mutgrade on a Dask cluster, whose workers have the project checked out."""

from mutgrade.dask._client import Result, run
from mutgrade.dask._cluster import ClusterError
from mutgrade.dask._scoring import score

__all__ = ["ClusterError", "Result", "run", "score"]
