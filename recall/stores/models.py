"""Which models are in use. An embedder is loaded when first needed, and then kept warm."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from importlib import import_module
from operator import attrgetter, methodcaller
from typing import TYPE_CHECKING

from indexer.embedding import NO_MODEL, full_name, load_embedder
from indexer.embedding.spec import describe
from indexer.endpoint import Endpoint, Messages
from indexer.errors import VectorsUnavailableError
from indexer.store.store import Store
from recall.stores.forked import Forked

if TYPE_CHECKING:
    from indexer.embedding.base import Embedded, Embedder, Passage, Vectors
    from indexer.embedding.onnx_backend import Reranker
    from indexer.embedding.remote import RemoteEmbedder

LanguageModel = Callable[[Messages], str]
"""It takes chat messages, each with a `role` and a `content`, and returns the text of the reply."""


class Models:
    def __init__(self, choice: str | Embedder | None) -> None:
        self._given = None if isinstance(choice, str) else choice
        """The caller's own embedder, which comes before any name."""
        self.explicit = choice if isinstance(choice, str) else None
        """The name that the caller gave, as opposed to the environment or the config."""
        self._name = self.explicit or os.environ.get("RECALL_MODEL")
        self._loaded: dict[tuple[str, str | None], Embedder] = {}
        self._forked: dict[tuple[str, str | None], Forked[Embedder]] = {}
        self._reranker: Reranker | None = None
        self._loading = threading.Lock()
        self.llm: LanguageModel | None = None
        """The caller's own, which comes before any endpoint."""
        self.warmed: threading.Event | None = None
        """If a thread is loading the model, it sets this once a search can go ahead."""
        self.patience = 0.0
        """How long a search waits for that before it answers from keywords."""
        self.query_seconds = 10.0
        """How long a search waits for a server's vector before it answers from keywords."""

    @property
    def is_remote(self) -> bool:
        """Whether a server makes the vectors, so that private text must not be embedded."""
        return not self._given and Endpoint.named("embed") is not None

    def using(self, name: str) -> Models:
        """Return a twin that shares what is loaded, and uses `name` without making it any store's own."""
        twin = copy.copy(self)
        twin._name, twin.explicit = name, None  # noqa: SLF001
        return twin

    def name(self, store: Store) -> str:
        return self._given.name if self._given else full_name(self._name) if self._name else store.model

    def embedder(self, store: Store, *, download: bool = False, device: str | None = None) -> Embedder:
        if other := self._given or self._remote(store):
            return other
        key = (self.name(store), device)
        with self._loading:
            if (child := self._forked.pop(key, None)) and (made := child.ask(attrgetter("name", "fingerprint"))):
                self._loaded[key] = _ForkedEmbedder(child, *made)
            if key not in self._loaded:  # If a child has failed, this shows why.
                self._loaded[key] = load_embedder(key[0], download=download, device=device)
            return self._loaded[key]

    def load_in_child(self, store: Store, children: ExitStack) -> None:
        """Begin to load the model in a forked child, if it is one that Recall runs itself."""
        if not (self._given or self.is_remote) and (name := self.name(store)) != NO_MODEL:
            import_module("numpy")  # Both need it, so it is loaded once.
            self._forked[name, None] = children.enter_context(Forked(partial(load_embedder, name)))

    def fingerprint(self, store: Store) -> str | None:
        """Return the fingerprint of the model in use without loading it, or None if it is not to be had."""
        if self._given:
            return self._given.fingerprint
        with suppress(VectorsUnavailableError):
            if remote := self._remote(store):
                return remote.fingerprint if remote.is_known else None
            if (name := self.name(store)) != NO_MODEL:
                return (self._loaded.get((name, None)) or describe(name, download=False)).fingerprint
        return None

    def _remote(self, store: Store) -> RemoteEmbedder | None:
        """It is made anew each time, as its fingerprint follows the server's model."""
        if (name := self.name(store)) == NO_MODEL or not (endpoint := Endpoint.named("embed")):
            return None
        from indexer.embedding.remote import RemoteEmbedder

        return RemoteEmbedder(endpoint, name, self.query_seconds)

    def unload(self) -> None:
        """Let go of what is loaded. It is loaded again if it is needed."""
        with self._loading:
            self._loaded.clear()
            self._reranker = None

    def reranker(self) -> Reranker:
        from indexer.embedding.onnx_backend import Reranker

        with self._loading:
            self._reranker = self._reranker or Reranker(download=True)
            return self._reranker


class _ForkedEmbedder:
    """Lets a child embed the queries of one search. For anything more, the model is loaded here after all."""

    def __init__(self, child: Forked[Embedder], name: str, fingerprint: str) -> None:
        self._child, self.name, self.fingerprint = child, name, fingerprint

    @cached_property
    def _own(self) -> Embedder:
        return load_embedder(self.name)

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        vectors: Vectors | None = self._child.ask(methodcaller("embed_queries", texts), last=True)
        return self._own.embed_queries(texts) if vectors is None else vectors

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        return self._own.embed_passages(passages)
