"""Adapters for agent frameworks. Each module needs the extra of its name, and calls only the public `Recall`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recall.results import Hit, to_json

_FACTS = ("id", "title", "category", "tags", "created", "path", "line", "author", "thread", "score", "weak")


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn a failed import of a framework into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}; install it with `pip install 'recall-index[{extra}]'`"
        raise ModuleNotFoundError(message, name=error.name) from error


def facts_of(hit: Hit) -> dict[str, Any]:
    """Return what a retriever passes on beside the text. The caller's own metadata wins where the names are alike."""
    return {name: to_json(getattr(hit, name)) for name in _FACTS} | hit.metadata
