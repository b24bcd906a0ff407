"""Moved to `reading`."""

from recall.memories.reading import get, listed, presented, require_shareable, timeline, with_private

__all__ = ["get", "listed", "presented", "require_shareable", "timeline", "with_private"]
