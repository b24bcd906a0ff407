"""Moved to recall.stores.workspace."""

from recall.stores.workspace import STILL_LOADING, Warming

__all__ = ["STILL_LOADING", "Warming"]
