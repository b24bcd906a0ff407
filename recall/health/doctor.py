"""Moved to recall.health."""

from recall.health import doctor

__all__ = ["doctor"]
