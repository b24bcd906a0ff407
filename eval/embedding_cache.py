"""Keeps vectors on disk by model and content, so that repeated evaluations embed nothing twice."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from platformdirs import user_cache_path

from indexer.embedding.base import MAX_QUERY_TOKENS, Embedded, Embedder, Passage, Vectors
from indexer.memory import digest


class _CachedEmbedder:
    def __init__(self, embedder: Embedder, queries: bool) -> None:
        self.name = embedder.name
        self.fingerprint = embedder.fingerprint
        self._embedder = embedder
        self._queries = queries
        folder = user_cache_path("recall") / "evaluation"
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / f"{self.fingerprint}.db", timeout=60, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, rows INTEGER, data BLOB)"
        )

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed_queries([text])[0]
        return vector

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        if not self._queries:
            return self._embedder.embed_queries(texts)
        keys = [digest("query", str(MAX_QUERY_TOKENS), text) for text in texts]
        known = {key: rows for key in keys if (rows := self._get(key)) is not None}
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            fresh = dict(zip(missing, self._embedder.embed_queries(list(missing.values()))[:, None], strict=True))
            self._put(fresh)
            known |= fresh
        return np.concatenate([known[key] for key in keys])

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        keys = [digest("passage", *passage) for passage in passages]
        known = {key: rows for key in keys if (rows := self._get(key)) is not None}
        if missing := {key: passage for key, passage in zip(keys, passages, strict=True) if key not in known}:
            owners, vectors = self._embedder.embed_passages(list(missing.values()))
            fresh = dict(zip(missing, np.split(vectors, np.flatnonzero(np.diff(owners)) + 1), strict=True))
            self._put(fresh)
            known |= fresh
        found = [known[key] for key in keys]
        return Embedded(np.repeat(np.arange(len(found)), [len(rows) for rows in found]), np.concatenate(found))

    def _get(self, key: str) -> Vectors | None:
        row = self._db.execute("SELECT rows, data FROM vectors WHERE key = ?", (key,)).fetchone()
        return np.frombuffer(row[1], np.float32).reshape(row[0], -1) if row else None

    def _put(self, entries: dict[str, Vectors]) -> None:
        with self._db:
            rows = [(key, len(vectors), vectors.tobytes()) for key, vectors in entries.items()]
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def cached(embedder: Embedder, *, queries: bool = False) -> Embedder:
    """Cache passages. Caching `queries` too makes ablations quick, and their latencies meaningless."""
    return _CachedEmbedder(embedder, queries)
