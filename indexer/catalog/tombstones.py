"""Moved to indexer.catalog.overrides."""

from indexer.catalog.overrides import Tombstones

__all__ = ["Tombstones"]
