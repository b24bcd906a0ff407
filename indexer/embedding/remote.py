"""Embeds through the server that RECALL_EMBED_URL names.

A server does not say which weights it runs. So every request also holds one fixed sentence, whose first vector is kept
in the user's cache. That vector makes the fingerprint, and a different one shows that the model has changed.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from platformdirs import user_cache_path

from indexer.durable import write_atomically
from indexer.embedding import PROFILES, Profile
from indexer.embedding.base import Embedded, Passage, Vectors
from indexer.endpoint import BadReplyError, Endpoint, EndpointError
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest

_PROBE = "The nightly job copies each order to the archive."
_SAME_MODEL_COSINE = 0.99
_BATCH, _CONCURRENT = 31, 5  # With the probe, 32 texts, which is the most that some servers take.
_QUERY_CHARS = 500
# A server that refuses a text this short has another reason than its length.
_LEAST_SPLIT_CHARS = 100


class RemoteEmbedder:
    def __init__(self, endpoint: Endpoint, name: str, query_seconds: float) -> None:
        self.name = name
        self._endpoint, self._query_seconds = endpoint, query_seconds
        self._profile = PROFILES.get(name, Profile(""))
        self._path = user_cache_path("recall") / "endpoints" / digest(endpoint.url, name)

    @property
    def is_known(self) -> bool:
        """Whether the fingerprint can be had without asking the server."""
        return self._path.is_file()

    @property
    def fingerprint(self) -> str:
        """The catalog knows by its start that private memories must stay without vectors."""
        return "remote-" + digest(self.name, self._probe.tobytes().hex())[:16]

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        within = self._query_seconds if len(texts) <= _BATCH else None
        found = self._all([self._profile.query_prefix + text[:_QUERY_CHARS] for text in texts], within)
        return np.array([rows[0] for rows in found])

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        found = self._all([self._profile.passage_prefix + "\n".join(filter(None, each)) for each in passages], None)
        return Embedded(np.repeat(np.arange(len(found)), [len(rows) for rows in found]), np.concatenate(found))

    @cached_property
    def _probe(self) -> Vectors:
        if not self.is_known:
            write_atomically(self._path, self._vectors([_PROBE], self._query_seconds)[0].tobytes())
        return np.frombuffer(self._path.read_bytes(), np.float32)

    def _all(self, texts: list[str], within: float | None) -> list[Vectors]:
        batches = [texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH)]
        self._probe  # noqa: B018 - it is made once, and not by each thread
        with ThreadPoolExecutor(_CONCURRENT) as pool:
            return [rows for found in pool.map(lambda batch: self._batch(batch, within), batches) for rows in found]

    def _batch(self, texts: list[str], within: float | None) -> list[Vectors]:
        """Return each text's vectors. What the server refuses is halved: first the batch, and then the text."""
        try:
            vectors = self._vectors([_PROBE, *texts], within)
        except VectorsUnavailableError as error:
            if not isinstance(error.__cause__, BadReplyError) or len("".join(texts)) < _LEAST_SPLIT_CHARS:
                raise
            if half := len(texts) // 2:
                return self._batch(texts[:half], within) + self._batch(texts[half:], within)
            half = len(texts[0]) // 2
            return [np.concatenate(self._batch([texts[0][:half], texts[0][half:]], within))]
        if vectors[0].shape != self._probe.shape or vectors[0] @ self._probe < _SAME_MODEL_COSINE:
            write_atomically(self._path, vectors[0].tobytes())
            raise VectorsUnavailableError(f"the server's {self.name} is now another model; run `recall index`")
        return list(vectors[1:, None])

    def _vectors(self, texts: list[str], within: float | None) -> Vectors:
        try:
            filled = [text or "." for text in texts]  # Some servers refuse an empty text.
            vectors = np.array(self._endpoint.embed(self.name, filled, within), np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("some are empty, or no numbers")
        except EndpointError as error:
            raise VectorsUnavailableError(str(error)) from error
        except (ValueError, TypeError) as error:
            raise VectorsUnavailableError(f"the server's vectors are unusable ({error}); check its model") from None
        unit: Vectors = vectors / lengths
        return unit
