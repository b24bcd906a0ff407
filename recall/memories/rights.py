"""Moved to `editing`."""

from recall.memories.editing import check_replaceable, without_private

__all__ = ["check_replaceable", "without_private"]
