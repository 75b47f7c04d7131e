"""The `mutgrade` program, and a way to score candidate tests with it from Python."""

from mutgrade._binary import find_binary
from mutgrade._scorer import Score, Scorer, ScorerError

__all__ = ["Score", "Scorer", "ScorerError", "find_binary"]
