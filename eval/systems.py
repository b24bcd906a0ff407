"""The systems that are measured side by side: Recall, LanceDB's own hybrid search, and the textbook pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from eval.corpus import Corpus
from eval.datasets import Document
from indexer.embedding.base import Embedder, Vectors
from indexer.errors import VectorsUnavailableError
from recall import Recall
from recall.results import Mode
from recall.search.features import SIGNALS

# The cache is written after each batch, so an interrupted run loses little.
_BATCH = 256

TEXTBOOK_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The constant of the paper that introduced RRF, and most libraries' default.
_RRF_K = 60


class SystemName(StrEnum):
    HYBRID = "hybrid"
    KEYWORD = "keyword"
    VECTOR = "vector"
    RERANKED = "reranked"
    RRF = "rrf"
    TEXTBOOK = "textbook"
    LANCEDB = "lancedb"


RECALL_MODES: dict[SystemName, Mode] = {
    SystemName.HYBRID: "hybrid",
    SystemName.KEYWORD: "keyword",
    SystemName.VECTOR: "vector",
    SystemName.RERANKED: "hybrid",
    SystemName.RRF: "hybrid",
}
"""The systems that are Recall, and the mode in which each searches."""


class Answer(NamedTuple):
    ids: list[str]
    """Best first."""
    weak: frozenset[str] = frozenset()
    """The hits that the system itself doubts."""


class System(Protocol):
    """A ready index. It sees a query's text and times, and never its labels."""

    model: str | None

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer: ...


@dataclass
class Shipped:
    """Recall itself, through the calls that its users make. Several may share `memory`."""

    memory: Recall
    model: str | None = None
    mode: Mode = "hybrid"
    rerank: bool = False
    without: frozenset[str] = frozenset()

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer:
        self.memory._without = self.without
        result = self.memory.search(
            text, limit=limit, mode=self.mode, now=now, before=before, rerank=self.rerank, scope="project"
        )
        # A fallback is right for a user, but here it would put one system's figures under another's name.
        if result.mode != self.mode or result.degraded:
            raise VectorsUnavailableError(
                f"cannot measure {self.mode} search, as it ran degraded: {result.degraded} "
                "(--system keyword needs no model)"
            )
        if result.pending and self.mode != "keyword":
            raise VectorsUnavailableError(f"{result.pending} chunks have no vector yet; run `recall index`")
        return Answer([hit.id for hit in result.hits], frozenset(hit.id for hit in result.hits if hit.weak))


class LanceHybrid:
    def __init__(self, documents: Sequence[Document], embedder: Embedder, folder: Path) -> None:
        try:
            import lancedb
            import pyarrow as pa
            from lancedb.index import FTS
        except ImportError as error:
            raise VectorsUnavailableError("LanceDB is not installed; choose other systems") from error

        self.model: str | None = embedder.name
        self._embedder = embedder
        vectors = embed_whole(embedder, documents)
        columns = {
            "id": [document.id for document in documents],
            "text": [document.full_text for document in documents],
            "created": timestamps(documents),
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        self._table = lancedb.connect(folder).create_table("documents", pa.table(columns))
        self._table.create_index("text", config=FTS())

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer:
        from lancedb.query import MatchQuery

        # As a plain string, a query in quotes would be a phrase search, which the default index refuses.
        search = self._table.search(query_type="hybrid").text(MatchQuery(text, "text"))
        search = search.vector(self._embedder.embed_query(text)).limit(limit)
        if before:
            search = search.where(f"created < {before.timestamp()}", prefilter=True)
        return Answer(search.to_arrow()["id"].to_pylist())


class Textbook:
    def __init__(self, documents: Sequence[Document], embedder: Embedder) -> None:
        from rank_bm25 import BM25Okapi

        self.model: str | None = embedder.name
        self._embedder = embedder
        self._ids = [document.id for document in documents]
        self._times = np.array(timestamps(documents))
        self._bm25 = BM25Okapi([_words(document.full_text) for document in documents])
        self._vectors = embed_whole(embedder, documents)

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer:
        rows = np.flatnonzero(self._times < before.timestamp()) if before else np.arange(len(self._ids))
        legs = (self._bm25.get_scores(_words(text)), self._vectors @ self._embedder.embed_query(text))
        fused = np.zeros(len(rows))
        for scores in legs:
            fused[np.argsort(-scores[rows], kind="stable")] += 1 / (_RRF_K + 1 + np.arange(len(rows)))
        return Answer([self._ids[row] for row in rows[np.argsort(-fused, kind="stable")[:limit]]])


def _words(text: str) -> list[str]:
    return text.lower().split()


def timestamps(documents: Sequence[Document]) -> list[float]:
    """An undated document is never earlier than anything."""
    return [document.created.timestamp() if document.created else np.inf for document in documents]


def embed_whole(embedder: Embedder, documents: Sequence[Document]) -> Vectors:
    """One vector for each document: its first window, as pipelines without a chunker truncate."""
    rows = []
    for start in range(0, len(documents), _BATCH):
        passages = [document.passage for document in documents[start : start + _BATCH]]
        owners, vectors = embedder.embed_passages(passages)
        rows.append(vectors[np.unique(owners, return_index=True)[1]])
    return np.concatenate(rows)


def build(name: SystemName, corpus: Corpus, without: str | None = None) -> System:
    if name is SystemName.TEXTBOOK:
        return Textbook(corpus.documents, corpus.embedder(TEXTBOOK_MODEL))
    if name is SystemName.LANCEDB:
        return LanceHybrid(corpus.documents, corpus.embedder(corpus.model), corpus.folder / "lancedb")
    off = {*SIGNALS} - {"rrf"} if name is SystemName.RRF else set()
    return Shipped(
        corpus.memory_for_ablation if without else corpus.memory,
        model=None if name is SystemName.KEYWORD else corpus.model,
        mode=RECALL_MODES[name],
        rerank=name is SystemName.RERANKED,
        without=frozenset(off | {without} if without else off),
    )
