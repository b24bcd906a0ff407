"""Moved to `editing`."""

from recall.memories.editing import decide, waiting

__all__ = ["decide", "waiting"]
