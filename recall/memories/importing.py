"""Moved to `exchange`."""

from recall.memories.exchange import ImportReport, import_from

__all__ = ["ImportReport", "import_from"]
