"""The front door. The commands, the MCP server and the hooks are thin callers of this class."""

from __future__ import annotations

import builtins
import os
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from indexer.catalog.filters import Filter
from indexer.memory import Memory
from indexer.pipeline.progress import Progress, silent
from recall.arguments import Strings, Time, moment, strings
from recall.results import Details, Mode, Saved, SearchResult
from recall.workspace.stores import Scope, Workspace

if TYPE_CHECKING:
    from pathlib import Path

    from indexer.embedding.base import Embedder
    from indexer.redaction import Destination
    from recall.capture.failures import Failure
    from recall.consolidate.consolidation import Consolidation
    from recall.context.pack import Pack
    from recall.exchange.exporting import Export, Format
    from recall.exchange.importing import ImportReport
    from recall.health.doctor import Finding
    from recall.health.status import Status
    from recall.indexing.runs import IndexReport
    from recall.memories.fields import Links
    from recall.memories.forgetting import Erased
    from recall.memories.metrics import Measurement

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
        self._creates = bool(store)  # Whether a write may create the store. The CLI's never does.

    def index(self, *paths: PathLike, transcripts: bool = False, progress: Progress = silent) -> IndexReport:
        """Register `paths` as sources, and bring the store up to date with all of its sources."""
        from recall.indexing.runs import Embedding, index

        return index(self._workspace, paths, Embedding(download=True), transcripts=transcripts, progress=progress)

    def reindex(self, *, device: str | None = None, progress: Progress = silent) -> IndexReport:
        """Rebuild the index beside the live one. Vectors of unchanged text are kept."""
        from recall.indexing.runs import Embedding, reindex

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
        expand: bool = False,
        project: str | None = None,
    ) -> SearchResult:
        """The memories that best answer `query`. `before` is exclusive; `all` includes hidden ones.

        `expand` adds one hop of links. `project` names another project, which must have granted this one.
        """
        from recall.memories.finding import find
        from recall.query.request import Request

        now = moment(now, "now") or datetime.now(UTC)
        where = self._where(category, tags, files, since, before)
        where = replace(where, statuses=()) if all else replace(where, valid_at=now)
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
        return find(self._workspace, request, scope, expand=expand, project=project)

    def context(
        self,
        task: str | None = None,
        *,
        budget: int = 1500,
        stage: str | None = None,
        files: Strings = (),
        now: datetime | None = None,
    ) -> Pack:
        """What an agent should know for `task`, within `budget` tokens."""
        from recall.context.pack import build

        return build(self._workspace, task, budget=budget, stage=stage, files=strings(files), now=now)

    def get(self, id: str) -> Details:
        """The whole memory, whatever its status, with its history and backlinks."""
        from recall.memories.details import get

        return get(self._workspace, id)

    def list(
        self,
        *,
        category: Strings = (),
        tags: Strings = (),
        files: Strings = (),
        thread: str | None = None,
        key: str | None = None,
        status: str = "active",
        pinned: bool = False,
        since: Time | None = None,
        before: Time | None = None,
        scope: Scope = "all",
        limit: int | None = None,
    ) -> builtins.list[Memory]:
        """Newest first. `status` may also be "expired" or "all"."""
        from recall.memories.details import listed

        where = replace(self._where(category, tags, files, since, before), thread=thread, key=key, pinned=pinned)
        return listed(self._workspace, scope, where, status, limit)

    def add(
        self,
        text: str,
        category: str = "note",
        created: Time | None = None,
        *,
        title: str | None = None,
        tags: Strings = (),
        files: Strings = (),
        evidence: Strings = (),
        confidence: float | None = None,
        pin: bool = False,
        valid_until: Time | None = None,
        sensitivity: str | None = None,
        thread: str | None = None,
        links: Links = (),
        aliases: Strings = (),
        supersedes: Strings = (),
        key: str | None = None,
        propose: bool = False,
    ) -> Saved:
        """Remember `text`, redacted, in a file of the store. A repeat returns the memory that has it."""
        from recall.memories.writing import add

        given = _fields(locals()) | {"pinned": pin, "files": self._paths(files)}
        return add(self._writable(), given, propose=propose, embed=self._embeds)

    def edit(
        self,
        id: str,
        *,
        text: str | None = None,
        title: str | None = None,
        category: str | None = None,
        tags: Strings | None = None,
        files: Strings | None = None,
        evidence: Strings | None = None,
        confidence: float | None = None,
        valid_until: Time | None = None,
        sensitivity: str | None = None,
        links: Links | None = None,
        aliases: Strings | None = None,
        supersedes: Strings | None = None,
        status: str | None = None,
        pin: bool | None = None,
        confirm: bool = False,
        to_global: bool = False,
    ) -> Saved:
        """Change what is given, and keep the id. `status` is "archived" or "active"; lists are replaced."""
        from recall.memories.editing import Edit, edit
        from recall.memories.fields import checked

        files = files and self._paths(files)
        wanted = Edit(fields=checked(_fields(locals())), status=status, pin=pin, confirm=confirm, to_global=to_global)
        return edit(self._workspace, id, wanted, embed=self._embeds)

    def forget(self, id: Strings = (), *, all: bool = False) -> Erased:
        """Remove memories from every byte under the store. A source's own file is not touched."""
        from recall.memories.forgetting import forget

        return forget(self._workspace, strings(id), everything=all)

    def capture(self, conversation: str | Path) -> builtins.list[Memory]:
        """Propose the decisions, preferences, to-dos and insights in a text, or in the file at a `Path`."""
        from recall.capture.conversations import capture

        return capture(self._writable(), conversation)

    def capture_failure(
        self, log: str, *, stage: str | None = None, cause: str | None = None, fix: str | None = None
    ) -> Failure | None:
        """Count the failure in a log's text, and return what is known of it."""
        from recall.capture.failures import record

        return record(self._writable(), log, stage=stage, cause=cause, fix=fix, embed=self._embeds)

    def capture_project(self) -> Saved | None:
        """Record the project's languages, tools and layout under the key "project"."""
        from recall.capture.project import record

        return record(self._writable(), embed=self._embeds)

    def metric(
        self, name: str, value: float, *, higher_is_better: bool | None = None, reset: bool = False
    ) -> Measurement:
        """Compare `value` with the baseline, which is the first value given, or the last with `reset`."""
        from recall.memories.metrics import measure

        workspace = self._writable()
        return measure(workspace, name, value, higher_is_better=higher_is_better, reset=reset, embed=self._embeds)

    def review(self, *, accept: Strings = (), reject: Strings = ()) -> builtins.list[Memory]:
        """Accept and reject proposals and rules, and return those that are still waiting."""
        from recall.memories.reviewing import decide, waiting

        if accept or reject:
            decide(self._workspace, strings(accept), strings(reject), seen={}, embed=self._embeds)
        return waiting(self._workspace)

    def consolidate(self, *, apply: bool = False, now: Time | None = None) -> Consolidation:
        """Report duplicates, contradictions and what is stale. `apply` archives what is safe to."""
        from recall.consolidate.consolidation import consolidate

        return consolidate(self._workspace, apply=apply, now=moment(now, "now"))

    def export(self, format: Format = "jsonl", *, destination: Destination = "local", own: bool = False) -> Export:
        """Every memory that may go to `destination`, as JSON values. `own` leaves out those of sources."""
        from recall.exchange.exporting import export

        return export(self._workspace, format, destination, own=own)

    def import_(self, path: PathLike, *, dry_run: bool = False) -> ImportReport:
        """Copy in the memories of a file or folder that `index` could read."""
        from recall.exchange.importing import import_from

        return import_from(self._workspace if dry_run else self._writable(), path, dry_run=dry_run, embed=self._embeds)

    def grant(self, project: PathLike | None = None, *, revoke: bool = False) -> builtins.list[str]:
        """Let the project in this folder search this store. Returns the stores that may."""
        from recall.search.projects import grant

        return grant(self._workspace, project, revoke=revoke)

    def status(self) -> Status:
        from recall.health.status import status

        return status(self._workspace)

    def doctor(self) -> builtins.list[Finding]:
        """What is wrong, if anything, each finding with its remedy."""
        from recall.health.doctor import doctor

        return doctor(self._workspace)

    def _writable(self) -> Workspace:
        if self._creates and not self._workspace.layout.exists():
            self._workspace.create()
        return self._workspace

    def _where(
        self, category: Strings, tags: Strings, files: Strings, since: Time | None, before: Time | None
    ) -> Filter:
        return Filter(
            categories=strings(category),
            tags=strings(tags),
            files=(*strings(files), *self._paths(files)),
            since=moment(since, "since"),
            before=moment(before, "before"),
        )

    def _paths(self, files: Strings) -> tuple[str, ...]:
        return tuple(map(self._workspace.layout.name_given, strings(files)))


def _fields(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a method's arguments that are written into a memory's file as they are."""
    return {name: arguments[name] for name in Memory.__slots__ if name in arguments and name not in ("id", "status")}
