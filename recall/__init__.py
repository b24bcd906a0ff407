"""Recall: the search index under an AI agent's long-term memory.

What this module exports is the whole public interface of the library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indexer.errors import RecallError
    from indexer.memory import Memory
    from recall.api import Recall
    from recall.results import Hit, SearchResult

__all__ = ["Hit", "Memory", "Recall", "RecallError", "SearchResult"]

# Imported on first use, so that `recall --help` and a hook's watchdog start at once.
_HOMES = {
    "Hit": "recall.results",
    "Memory": "indexer.memory",
    "Recall": "recall.api",
    "RecallError": "indexer.errors",
    "SearchResult": "recall.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recall' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
