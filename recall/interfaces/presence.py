"""Moved to `recall.hosts.install`."""

from recall.hosts.install import findings

__all__ = ["findings"]
