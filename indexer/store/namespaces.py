"""Moved to indexer.store.store."""

from indexer.store.store import drop, names_in

__all__ = ["drop", "names_in"]
