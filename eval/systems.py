"""The systems that are measured side by side: Recall, LanceDB's own hybrid search, and the textbook pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eval.corpus import Corpus
from eval.datasets import Document
from indexer.embedding.base import Embedder, Vectors
from indexer.errors import VectorsUnavailableError
from indexer.vectors.table import import_lancedb
from recall import Recall
from recall.results import Mode
from recall.search.features import SIGNALS

# The cache is written after each batch, so an interrupted run loses little.
_BATCH = 256

TEXTBOOK_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The constant of the paper that introduced RRF, and most libraries' default.
_RRF_K = 60

RECALL_MODES: dict[str, Mode] = {
    "hybrid": "hybrid",
    "keyword": "keyword",
    "vector": "vector",
    "reranked": "hybrid",
    "rrf": "hybrid",
}
"""The systems that are Recall, and the mode in which each searches."""
SYSTEMS = (*RECALL_MODES, "textbook", "lancedb")


class Answer(NamedTuple):
    ids: list[str]
    """Best first."""
    weak: frozenset[str] = frozenset()
    """The hits that the system itself doubts."""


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
    """LanceDB's own search, with its full-text index and its default caches, of a table that `fill` has made."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self.model: str | None = embedder.name
        self._embedder, self._table = embedder, import_lancedb().connect(folder).open_table("chunks")

    @staticmethod
    def fill(folder: Path, documents: Iterable[Document], embedder: Embedder) -> None:
        lancedb = import_lancedb()
        import pyarrow as pa

        def batches() -> Iterator[Any]:
            for some, vectors in embedded(embedder, documents):
                columns = {"id": [each.id for each in some], "text": [each.full_text for each in some]}
                column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
                yield pa.record_batch({**columns, "created": timestamps(some), "vector": column})

        first = next(rest := batches())
        stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], rest))
        lancedb.connect(folder).create_table("chunks", stream).create_index("text", config=lancedb.index.FTS())

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer:
        search = self._hybrid(text).limit(limit)
        if before:
            search = search.where(f"created < {before.timestamp()}", prefilter=True)
        return Answer(search.to_arrow()["id"].to_pylist())

    def _hybrid(self, text: str) -> Any:
        (vector,) = self._embedder.embed_queries([text])
        return self._table.search(query_type="hybrid").text(any_word(text)).vector(vector)


def any_word(text: str) -> Any:
    """Ask LanceDB for any of the words. As a plain string, a query in quotes would be a phrase search."""
    return import_lancedb().query.MatchQuery(text, "text")


class Cosine:
    """Exact vector search alone."""

    def __init__(self, documents: Sequence[Document], embedder: Embedder) -> None:
        self.model: str | None = embedder.name
        self._embedder, self._ids = embedder, [document.id for document in documents]
        self._times = np.array(timestamps(documents))
        self._vectors = np.concatenate([vectors for _, vectors in embedded(embedder, documents)])

    def search(self, text: str, limit: int, now: datetime | None = None, before: datetime | None = None) -> Answer:
        rows = np.flatnonzero(self._times < before.timestamp()) if before else np.arange(len(self._ids))
        fused = np.zeros(len(rows))
        for scores in self._legs(text):
            fused[np.argsort(-scores[rows], kind="stable")] += 1 / (_RRF_K + 1 + np.arange(len(rows)))
        return Answer([self._ids[row] for row in rows[np.argsort(-fused, kind="stable")[:limit]]])

    def _legs(self, text: str) -> list[Vectors]:
        return [self._vectors @ self._embedder.embed_queries([text])[0]]


class Textbook(Cosine):
    def __init__(self, documents: Sequence[Document], embedder: Embedder) -> None:
        from rank_bm25 import BM25Okapi

        super().__init__(documents, embedder)
        self._bm25 = BM25Okapi([document.full_text.lower().split() for document in documents])

    def _legs(self, text: str) -> list[Vectors]:
        return [self._bm25.get_scores(text.lower().split()), *super()._legs(text)]


def timestamps(documents: Sequence[Document]) -> list[float]:
    """An undated document is never earlier than anything."""
    return [document.created.timestamp() if document.created else np.inf for document in documents]


def embedded(embedder: Embedder, documents: Iterable[Document]) -> Iterator[tuple[list[Document], Vectors]]:
    """Yield batches with one vector for each document: its first window, as pipelines without a chunker truncate."""
    rest = iter(documents)
    while some := list(islice(rest, _BATCH)):
        owners, vectors = embedder.embed_passages([document.passage for document in some])
        yield some, vectors[np.unique(owners, return_index=True)[1]]


def build(name: str, corpus: Corpus, without: str | None = None) -> Shipped | LanceHybrid | Cosine:
    """Return a ready index. It sees a query's text and times, and never its labels."""
    if name == "textbook":
        return Textbook(corpus.documents, corpus.embedder(TEXTBOOK_MODEL))
    if name == "lancedb":
        LanceHybrid.fill(folder := corpus.folder / "lancedb", corpus.documents, model := corpus.embedder(corpus.model))
        return LanceHybrid(folder, model)
    off = {*SIGNALS} - {"rrf"} if name == "rrf" else set()
    return Shipped(
        corpus.memory_for_ablation if without else corpus.memory,
        model=None if name == "keyword" else corpus.model,
        mode=RECALL_MODES[name],
        rerank=name == "reranked",
        without=frozenset(off | {without} if without else off),
    )
