"""Embedders that let one real run of the model serve every size and system."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.embedding.base import Embedded, Embedder, Passage, Vectors
from indexer.memory import digest

# A copy is moved by this share of the difference between two other real vectors. So copies spread in the
# directions in which real vectors do, and form no tight clusters that would flatter an ANN index.
_SPREAD = 0.6


class _Wrapper:
    def __init__(self, embedder: Embedder) -> None:
        self.name, self.fingerprint = embedder.name, embedder.fingerprint
        self._embedder = embedder

    def embed_query(self, text: str) -> Vectors:
        return self._embedder.embed_query(text)

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._embedder.embed_queries(texts)


class Recorder(_Wrapper):
    """The real model, timed. It keeps each passage's first vector."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__(embedder)
        self.seconds = 0.0
        self._vectors: dict[str, Vectors] = {}

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        started = time.perf_counter()
        embedded = self._embedder.embed_passages(passages)
        self.seconds += time.perf_counter() - started
        firsts = embedded.vectors[np.unique(embedded.owners, return_index=True)[1]]
        self._vectors.update(zip((digest(passage.text) for passage in passages), firsts, strict=True))
        return embedded

    def save(self, path: Path) -> None:
        np.savez(path, keys=list(self._vectors), vectors=list(self._vectors.values()))


class StandIn(_Wrapper):
    """Embeds queries for real. A passage gets its recorded vector, or else a perturbed copy of another's."""

    def __init__(self, embedder: Embedder, recording: Path) -> None:
        super().__init__(embedder)
        with np.load(recording) as saved:
            self._rows = {key: row for row, key in enumerate(saved["keys"].tolist())}
            self._real: Vectors = saved["vectors"]

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        keys = [digest(passage.text) for passage in passages]
        # The text's hash picks the three vectors, so that every system gets the same copy.
        picks = np.frombuffer(bytes.fromhex("".join(keys)), "<u4").reshape(len(keys), -1) % len(self._real)
        vectors = self._real[picks[:, 0]] + _SPREAD * (self._real[picks[:, 1]] - self._real[picks[:, 2]])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        for row, key in enumerate(keys):
            if key in self._rows:
                vectors[row] = self._real[self._rows[key]]
        return Embedded(np.arange(len(keys)), vectors)
