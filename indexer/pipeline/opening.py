"""Moved to indexer.pipeline.repair."""

from indexer.pipeline.repair import open_catalog
from indexer.pipeline.repair import with_catalog as healing

__all__ = ["healing", "open_catalog"]
