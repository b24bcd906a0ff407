"""Moved to `exchange`."""

from recall.memories.exchange import Export, export, write

__all__ = ["Export", "export", "write"]
