"""Moved to indexer.pipeline.purge."""

from indexer.pipeline.purge import locked_tables, needs_purge, purge

__all__ = ["locked_tables", "needs_purge", "purge"]
