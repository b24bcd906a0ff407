"""Moved to indexer.pipeline."""

from indexer.pipeline import Progress, silent

__all__ = ["Progress", "silent"]
