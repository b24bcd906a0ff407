"""Moved to `forgetting`."""

from recall.memories.forgetting import Forgotten, sentences, spaced, words_of

__all__ = ["Forgotten", "sentences", "spaced", "words_of"]
