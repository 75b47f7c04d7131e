"""Compiles mutants and probes, and puts them in the place of the original code."""
