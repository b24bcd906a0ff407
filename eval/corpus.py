"""Builds the stores that measurements search, each once, and keeps their vectors on disk for the next run."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from platformdirs import user_cache_path

from eval.datasets import Document, Scope, T
from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder
from indexer.embedding.base import MAX_QUERY_TOKENS, Embedded, Embedder, Passage, Vectors
from indexer.memory import digest, format_time
from recall import Recall
from recall.stores.workspace import Workspace


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder, with the user's global store and settings out of sight."""
    with _temporary() as folder, patch.dict(os.environ, XDG_DATA_HOME=os.path.join(folder, "data")):
        yield Path(folder).resolve()


@contextmanager
def corpus_of(scope: Scope, model: str | None, *, vectors: bool, store: Path | None = None) -> Iterator["Corpus"]:
    with _temporary() as folder:
        yield Corpus(scope, Path(folder), model, vectors=vectors, store=store)


def _temporary() -> TemporaryDirectory[str]:
    # Windows cannot delete a file that a system still has open.
    return TemporaryDirectory(prefix="recall-eval-", ignore_cleanup_errors=True)


@cache
def _load(model: str) -> Embedder:
    return load_embedder(model, download=True)


class Corpus:
    """What a scope's queries search: its documents, or else its sources unless a `store` is named, or else that store.

    The first two are put in a scratch store in `folder`, where nothing of the documents' ids is left to rank by.
    The user's own store is searched in place.
    """

    def __init__(
        self, scope: Scope, folder: Path, model: str | None, *, vectors: bool, store: Path | None = None
    ) -> None:
        self.scope, self.folder, self._vectors = scope, folder, vectors
        self._own = None if scope.documents or (scope.sources and not store) else Workspace(store, model)
        self.model = self._own.models.name(self._own.store) if self._own else model or DEFAULT_MODEL
        self._real_ids = {_opaque(number): each.id for number, each in enumerate(scope.documents)}

    def embedder(self, name: str, *, repeated: bool = False) -> Embedder:
        """The user's own texts are not cached, as `recall forget` could not reach their vectors there."""
        return _load(name) if self._own else CachedEmbedder(name, queries=repeated)

    def real_id(self, name: str) -> str:
        return self._real_ids.get(name, name)

    @cached_property
    def documents(self) -> list[Document]:
        if not self.scope.documents:  # As Recall read and redacted them, so that the baselines search the same text.
            with Recall(self.store, model=NO_MODEL) as memory:
                active = [each for each in memory.list(scope="project", status="all") if each.status == "active"]
            return [
                Document(id=each.id, text=each.text, title=each.title, created=each.created, author=each.author or "")
                for each in active
            ]
        threads = {name: n for n, name in enumerate(dict.fromkeys(d.thread for d in self.scope.documents))}
        return [
            replace(each, id=_opaque(number), thread=each.thread and _opaque(threads[each.thread]))
            for number, each in enumerate(self.scope.documents)
        ]

    @cached_property
    def store(self) -> Path:
        """A scratch store is indexed on first use."""
        if self._own:
            return self._own.layout.root
        source = self._write_documents() if self.scope.documents else self._copy_sources()
        self._open(store := self.folder / ".recall", repeated=False).index(source)
        return store

    @cached_property
    def memory(self) -> Recall:
        return self._open(self.store, repeated=False)

    @cached_property
    def memory_for_ablation(self) -> Recall:
        """The same store with cached query vectors, as each query is asked once for every signal."""
        return self._open(self.store, repeated=True)

    def _open(self, store: Path, *, repeated: bool) -> Recall:
        return Recall(store, model=self.embedder(self.model, repeated=repeated) if self._vectors else NO_MODEL)

    def _write_documents(self) -> Path:
        with (path := self.folder / "corpus.jsonl").open("w", encoding="utf-8") as file:
            for each in self.documents:
                record = asdict(each) | {"text": each.text or each.title}
                filled = {key: value for key, value in record.items() if value}
                print(json.dumps(filled, default=format_time), file=file)
        return path

    def _copy_sources(self) -> Path:
        copies = self.folder / "sources"
        for number, source in enumerate(self.scope.sources):
            # Readers know some formats by their folder's name, so that is kept.
            target = copies / str(number) / source.name
            target.parent.mkdir(parents=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                shutil.copy2(source, target)
        return copies


def _opaque(number: int) -> str:
    return f"d{number}"


class CachedEmbedder:
    """Keeps vectors by model and content. Keeping `queries` too makes ablations quick, and latencies meaningless."""

    def __init__(self, model: str, *, queries: bool = False) -> None:
        self._embedder, self._queries = _load(model), queries
        self.name, self.fingerprint = self._embedder.name, self._embedder.fingerprint
        folder = user_cache_path("recall") / "evaluation"
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / f"{self.fingerprint}.db", timeout=60, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, rows INTEGER, data BLOB)"
        )

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        if not self._queries:
            return self._embedder.embed_queries(texts)
        keys = [digest("query", str(MAX_QUERY_TOKENS), text) for text in texts]
        return np.concatenate(self._kept(keys, texts, lambda new: self._embedder.embed_queries(new)[:, None]))

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        def embed(new: list[Passage]) -> list[Vectors]:
            owners, vectors = self._embedder.embed_passages(new)
            return np.split(vectors, np.flatnonzero(np.diff(owners)) + 1)

        found = self._kept([digest("passage", *passage) for passage in passages], passages, embed)
        return Embedded(np.repeat(np.arange(len(found)), [len(rows) for rows in found]), np.concatenate(found))

    def _kept(
        self, keys: list[str], items: Sequence[T], embed: Callable[[list[T]], Iterable[Vectors]]
    ) -> list[Vectors]:
        """Return each item's vectors, after embedding and keeping those that are new."""
        known = {}
        for key in keys:
            for rows, data in self._db.execute("SELECT rows, data FROM vectors WHERE key = ?", (key,)):
                known[key] = np.frombuffer(data, np.float32).reshape(rows, -1)
        if missing := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
            known |= zip(missing, embed(list(missing.values())), strict=True)
            with self._db:
                fresh = [(key, len(known[key]), known[key].tobytes()) for key in missing]
                self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", fresh)
        return [known[key] for key in keys]
