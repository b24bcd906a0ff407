"""Moved to indexer.catalog.lookup."""

from indexer.catalog.lookup import misdating

__all__ = ["misdating"]
