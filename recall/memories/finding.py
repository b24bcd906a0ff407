"""Moved to `reading`."""

from recall.memories.reading import find, narrowed

__all__ = ["find", "narrowed"]
