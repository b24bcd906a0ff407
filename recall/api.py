"""The front door. The commands, the MCP server and the hooks are thin callers of this class."""

from __future__ import annotations

import os
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from indexer.catalog.filters import Filter
from indexer.memory import Memory
from indexer.pipeline.progress import Progress, silent
from recall.arguments import Strings, moment, strings
from recall.results import Mode, SearchResult
from recall.workspace import Scope, Workspace

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder
    from recall.health.doctor import Finding
    from recall.health.status import Status
    from recall.indexing import IndexReport

PathLike = str | os.PathLike[str]


class Recall:
    """One store. Opening it reads nothing, and threads may share it.

    `store` defaults to `RECALL_STORE`, then to the nearest `.recall/`. `model` is a hub name, a folder or
    "none", and defaults to `RECALL_MODEL`, then to the store's own.
    """

    def __init__(self, store: PathLike | None = None, *, model: str | Embedder | None = None) -> None:
        self._workspace = Workspace(store, model)
        self._without: frozenset[str] = frozenset()  # Ranking signals that an ablation has switched off.
        self._embeds = True  # The CLI leaves new text to a background process.

    def index(self, *paths: PathLike, transcripts: bool = False, progress: Progress = silent) -> IndexReport:
        """Register `paths` as sources, and bring the store up to date with all of its sources."""
        from recall.indexing import Embedding, index

        return index(self._workspace, paths, Embedding(download=True), transcripts=transcripts, progress=progress)

    def reindex(self, *, device: str | None = None, progress: Progress = silent) -> IndexReport:
        """Rebuild the index beside the live one. Vectors of unchanged text are kept."""
        from recall.indexing import Embedding, reindex

        return reindex(self._workspace, Embedding(download=True, device=device), progress=progress)

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: Mode = "hybrid",
        now: datetime | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        *,
        category: Strings = (),
        tags: Strings = (),
        files: Strings = (),
        all: bool = False,
        scope: Scope = "all",
        decay: bool = True,
        half_life: float | None = None,
        rerank: bool = False,
        explain: bool = False,
    ) -> SearchResult:
        """The memories that best answer `query`. `before` is exclusive; `all` includes hidden ones."""
        from recall.search.pipeline import search
        from recall.search.request import Request

        now = moment(now, "now") or datetime.now(UTC)
        where = Filter(
            statuses=() if all else ("active",),
            valid_at=None if all else now,
            categories=strings(category),
            tags=strings(tags),
            files=strings(files),
            since=moment(since, "since"),
            before=moment(before, "before"),
        )
        request = Request(
            query=query,
            where=where,
            limit=limit,
            mode=mode,
            now=now,
            half_life=half_life,
            rerank=rerank,
            explain=explain,
            without=self._without if decay else self._without | {"decay"},
        )
        return search(self._workspace, self._workspace.layouts(scope), request).result

    def get(self, id: str) -> Memory:
        """The whole memory, whatever its status."""
        from recall.memories.resolve import resolve

        return self._workspace.read(self._workspace.layouts("all"), [], lambda shelves: resolve(shelves, id).memory)

    def add(self, text: str, category: str = "note", created: datetime | None = None) -> Memory:
        """Remember `text`, redacted, in a file of the store."""
        from recall.memories.writing import add

        return add(self._workspace, text, category, created, embed=self._embeds)

    def forget(self, id: str) -> None:
        """Remove a memory from every byte under the store. A source's own file is not touched."""
        from recall.memories.forgetting import forget

        forget(self._workspace, id)

    def status(self) -> Status:
        from recall.health.status import status

        return status(self._workspace)

    def doctor(self) -> list[Finding]:
        """What is wrong, if anything, each finding with its remedy."""
        from recall.health.doctor import doctor

        return doctor(self._workspace)
