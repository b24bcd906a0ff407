"""Recall: the search index under an AI agent's long-term memory.

What this module exports is the whole public interface of the library.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indexer.errors import RecallError
    from indexer.memory import Memory
    from recall.api import Recall
    from recall.asynchronous import AsyncRecall
    from recall.results import Hit, SearchResult

__all__ = ["AsyncRecall", "Hit", "Memory", "Recall", "RecallError", "SearchResult"]

# Imported on first use, so that `recall --help` and a hook's watchdog start at once.
_HOMES = {
    "AsyncRecall": "recall.asynchronous",
    "Hit": "recall.results",
    "Memory": "indexer.memory",
    "Recall": "recall.api",
    "RecallError": "indexer.errors",
    "SearchResult": "recall.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recall' has no attribute {name!r}")
    _refuse_a_namesake()
    return getattr(import_module(_HOMES[name]), name)


def _refuse_a_namesake() -> None:
    """A script's own folder comes first on Python's path, so its `indexer.py` would hide Recall's package."""
    found = find_spec("indexer")
    ours = os.path.join(os.path.dirname(os.path.dirname(__file__)), "indexer", "__init__.py")
    if found and found.origin and os.path.exists(ours) and not os.path.samefile(found.origin, ours):
        raise ImportError(f"{found.origin} hides Recall's own package `indexer`; give it another name")
