"""Moved to `reading`."""

from recall.memories.reading import Located, candidates, copies, locate, reference_to, resolve

__all__ = ["Located", "candidates", "copies", "locate", "reference_to", "resolve"]
