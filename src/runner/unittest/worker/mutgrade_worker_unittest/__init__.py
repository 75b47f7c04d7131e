"""The part of the Python worker that knows unittest."""
