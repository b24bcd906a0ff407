"""Moved to indexer.durable."""

from indexer.durable import Lock

__all__ = ["Lock"]
