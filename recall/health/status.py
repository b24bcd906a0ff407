"""Moved to recall.health."""

from recall.health import Status, status, with_namespaces

__all__ = ["Status", "status", "with_namespaces"]
