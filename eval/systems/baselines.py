"""What Recall is compared with: LanceDB's own hybrid search, and the textbook pipeline."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
from rank_bm25 import BM25Okapi

from eval.data.model import Document
from eval.systems.base import Answer, embed_whole, full_text, timestamps
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The constant of the paper that introduced RRF, and most libraries' default.
_RRF_K = 60


class LanceHybrid:
    def __init__(self, documents: Sequence[Document], embedder: Embedder, folder: Path) -> None:
        try:
            import lancedb
            from lancedb.index import FTS
        except ImportError as error:
            raise VectorsUnavailableError("LanceDB is not installed; choose other systems") from error

        self.model = embedder.name
        self._embedder = embedder
        vectors = embed_whole(embedder, documents)
        columns = {
            "id": [document.id for document in documents],
            "text": [full_text(document) for document in documents],
            "created": timestamps(documents),
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        self._table = lancedb.connect(folder).create_table("documents", pa.table(columns))
        self._table.create_index("text", config=FTS())

    def search(self, text: str, limit: int, *, now: datetime | None = None, before: datetime | None = None) -> Answer:
        from lancedb.query import MatchQuery

        # As a plain string, a query in quotes would be a phrase search, which the default index refuses.
        search = self._table.search(query_type="hybrid").text(MatchQuery(text, "text"))
        search = search.vector(self._embedder.embed_query(text)).limit(limit)
        if before:
            search = search.where(f"created < {before.timestamp()}", prefilter=True)
        return Answer(search.to_arrow()["id"].to_pylist())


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
