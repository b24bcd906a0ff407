"""What a system is, and what the baselines share."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from eval.data.model import Document
from indexer.embedding.base import Embedder, Passage, Vectors

# The cache is written after each batch, so an interrupted run loses little.
_BATCH = 256


class Answer(NamedTuple):
    ids: list[str]
    """Best first."""
    weak: frozenset[str] = frozenset()
    """The hits that the system itself doubts."""


class System(Protocol):
    """A ready index. It sees a query's text and times, and never its labels."""

    @property
    def model(self) -> str | None: ...

    def search(
        self, text: str, limit: int, *, now: datetime | None = None, before: datetime | None = None
    ) -> Answer: ...


def passage(document: Document) -> Passage:
    """A turn is written as in a transcript, so that the baselines too know who spoke."""
    return Passage(document.title, f"{document.author}: {document.text}" if document.author else document.text)


def full_text(document: Document) -> str:
    return "\n".join(passage(document)).strip()


def timestamps(documents: Sequence[Document]) -> list[float]:
    """An undated document is never earlier than anything."""
    return [document.created.timestamp() if document.created else np.inf for document in documents]


def embed_whole(embedder: Embedder, documents: Sequence[Document]) -> Vectors:
    """One vector for each document: its first window, as pipelines without a chunker truncate."""
    rows = []
    for start in range(0, len(documents), _BATCH):
        passages = [passage(document) for document in documents[start : start + _BATCH]]
        owners, vectors = embedder.embed_passages(passages)
        rows.append(vectors[np.unique(owners, return_index=True)[1]])
    return np.concatenate(rows)
