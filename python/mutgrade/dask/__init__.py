"""Runs mutgrade in shards on a Dask cluster, whose workers have the project checked out."""

from mutgrade.dask._client import ClusterError, Result, run

__all__ = ["ClusterError", "Result", "run"]
