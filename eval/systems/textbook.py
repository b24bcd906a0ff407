"""The usual hybrid pipeline: rank-bm25 on split words, MiniLM, and reciprocal rank fusion."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from rank_bm25 import BM25Okapi

from eval.data.model import Document
from eval.systems.base import Answer, embed_whole, full_text, timestamps
from indexer.embedding.base import Embedder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The constant of the paper that introduced RRF, and most libraries' default.
_RRF_K = 60


class Textbook:
    def __init__(self, documents: Sequence[Document], embedder: Embedder) -> None:
        self.model = embedder.name
        self._embedder = embedder
        self._ids = [document.id for document in documents]
        self._times = np.array(timestamps(documents))
        self._bm25 = BM25Okapi([_words(full_text(document)) for document in documents])
        self._vectors = embed_whole(embedder, documents)

    def search(self, text: str, limit: int, *, now: datetime | None = None, before: datetime | None = None) -> Answer:
        rows = np.flatnonzero(self._times < before.timestamp()) if before else np.arange(len(self._ids))
        legs = (self._bm25.get_scores(_words(text)), self._vectors @ self._embedder.embed_query(text))
        fused = np.zeros(len(rows))
        for scores in legs:
            fused[np.argsort(-scores[rows], kind="stable")] += 1 / (_RRF_K + 1 + np.arange(len(rows)))
        return Answer([self._ids[row] for row in rows[np.argsort(-fused, kind="stable")[:limit]]])


def _words(text: str) -> list[str]:
    return text.lower().split()
