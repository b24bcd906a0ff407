"""Moved to indexer.catalog.filters."""

from indexer.catalog.filters import conditions_in

__all__ = ["conditions_in"]
