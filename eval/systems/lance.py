"""LanceDB's own hybrid search with its defaults: full text, exact vectors and its RRF reranker."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from eval.data.model import Document
from eval.systems.base import Answer, embed_whole, full_text, timestamps
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError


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
