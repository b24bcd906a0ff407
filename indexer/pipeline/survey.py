"""Moved to indexer.pipeline.scan."""

from indexer.pipeline.scan import file_key, stamp_of

__all__ = ["file_key", "stamp_of"]
