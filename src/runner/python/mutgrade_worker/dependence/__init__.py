"""Finds out whether a test can depend on the tests that are left out of a run."""
