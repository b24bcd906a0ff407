"""Moved to indexer.catalog.overrides."""

from indexer.catalog.overrides import circles, related, settle

__all__ = ["circles", "related", "settle"]
