"""The front door. The commands, the servers and the hooks call nothing else.

Each public method declares an operation for all of them; `recall/arguments.py` says how.
"""

from __future__ import annotations

import builtins
import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, get_args

from indexer.catalog.filters import Filter
from indexer.errors import NotAllowedError, RecallError, UsageError
from indexer.memory import Memory
from indexer.pipeline import Progress, silent
from indexer.redaction import Destination, Scanned
from indexer.store.layout import global_layout
from indexer.store.store import drop, names_in
from recall import results
from recall.arguments import (
    DEFAULT_BUDGET,
    Conditions,
    ExportFormat,
    Fields,
    Filters,
    Listed,
    NewFields,
    Stage,
    Strings,
    Time,
    asked_time,
    asking_time,
    choice,
    masked,
    masking_errors,
    redactor_of,
    spelled_out,
    strings,
)
from recall.results import OWN_SOURCE, IndexReport, Mode, Saved
from recall.stores.workspace import Scope, Workspace

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Background = Literal["thread", "process"]

# A conversation waits no longer for an embedding server, so that a hook can still answer from keywords.
_HURRIED_QUERY_SECONDS = 0.7


class _OnDemand:
    """Stands for a module, and imports it at its first use, so that a process loads only what it runs."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        # `python -X importtime` would not show what `import_module` loads.
        return getattr(__import__(self._module, fromlist=[name]), name)


def _on_demand(package: str, modules: str) -> list[_OnDemand]:
    return [_OnDemand(f"{package}.{name}") for name in modules.split()]


if TYPE_CHECKING:
    from indexer.embedding.base import Embedder
    from indexer.pipeline.purge import Remasked
    from recall import ask, background, feedback, health, indexing
    from recall.capture import failures, project, proposals
    from recall.context import items, log, pack
    from recall.conversations.conversation import Conversation
    from recall.memories import consolidation, editing, exchange, fields, forgetting, metrics, reading, writing
    from recall.stores import backup, projects
    from recall.stores.backup import Copied
    from recall.stores.models import LanguageModel
else:
    ask, background, feedback, health, indexing = _on_demand("recall", "ask background feedback health indexing")
    failures, project, proposals = _on_demand("recall.capture", "failures project proposals")
    items, log, pack = _on_demand("recall.context", "items log pack")
    backup, projects = _on_demand("recall.stores", "backup projects")
    consolidation, editing, exchange, fields, forgetting, metrics, reading, writing = _on_demand(
        "recall.memories", "consolidation editing exchange fields forgetting metrics reading writing"
    )


@masking_errors
class Recall:
    """One store. Opening it reads nothing, and threads may share it.

    `store` defaults to `RECALL_STORE`, then to the nearest `.recall/`. `model` is a hub name, a folder or
    "none", and defaults to `RECALL_MODEL`, then to the store's own. `create` says whether a write may create the
    store, which by default it may if `store` is given. `background` is where `catch_up` works; with "process",
    which suits a program that is about to exit, writes leave their embedding to it too. `llm` is a function from
    chat messages to a language model's reply, and defaults to the server at `RECALL_LLM_URL`, if that is set.
    """

    def __init__(
        self,
        store: PathLike | None = None,
        *,
        model: str | Embedder | None = None,
        create: bool | None = None,
        background: Background = "thread",
        llm: LanguageModel | None = None,
    ) -> None:
        self._workspace = Workspace(store, model)
        choice(background, get_args(Background), "background")
        if not (llm is None or callable(llm)):
            raise UsageError("`llm` is not a function; give one that takes chat messages and returns a text")
        self._workspace.models.llm = llm
        self._without: frozenset[str] = frozenset()  # Ranking signals that an ablation has switched off.
        self._embeds = background == "thread"
        self._creates = bool(store) if create is None else create
        self._agent: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's files and unload its model. Every write is on disk already, and a later call reopens it."""
        self._workspace.close()

    # The store, and who uses it

    @property
    def path(self) -> Path:
        """The store's folder, which need not exist yet."""
        return self._workspace.layout.root

    @property
    def name(self) -> str:
        """The project's name, by which others search it, or the namespace's."""
        return self._workspace.store.config.project

    def exists(self) -> bool:
        return self._workspace.layout.exists()

    def create(self) -> None:
        """Make the store, unless it is there."""
        self._workspace.create()

    def init(self) -> results.Initialised:
        """Create the store, fetch its model, and find the memory of other tools that it could read."""
        return indexing.initialise(self._owned("set up a store"))

    def for_agent(self, via: str = "agent") -> Self:
        """Return the same store with an agent's rights. `via` names the agent in the log of recalls.

        It sees nothing private, cannot change an approved rule, and can neither approve, erase, export nor read
        files of its choosing. What it may not do raises `NotAllowedError`.
        """
        view = copy.copy(self)
        view._agent = via  # noqa: SLF001
        return view

    def conversation(
        self, name: str, *, loaded: Iterable[Path] = (), wait: float = 10.0, hurry: bool = True
    ) -> Conversation:
        """Return an agent's conversation, which is told nothing twice and nothing from the files it has `loaded`.

        Each call on it waits up to `wait` seconds for another process that is serving the same conversation.
        With `hurry`, this object from now on leaves all but small changes of the files to `catch_up`.
        """
        from recall.conversations.conversation import Conversation

        if self._workspace.layout.owner:
            self.create()  # A conversation keeps its state there.
        if hurry:
            self._workspace.is_hurried = True
            self._workspace.models.query_seconds = _HURRIED_QUERY_SECONDS
        return Conversation(self._workspace, self._agent or "conversation", name, loaded, wait)

    def warm(self, *, wait: float = 0.0) -> None:
        """Load the model in a thread. Until it is there, a search waits `wait` seconds and then uses keywords."""
        self._workspace.warm(wait)

    def head_start(self, *, model: bool = True) -> AbstractContextManager[None]:
        """Let other cores check the files and load the `model`, for a new process's one search in this block."""
        return self._workspace.head_start(model=model)

    def catch_up(self, *, always: bool = False) -> None:
        """Start the indexing that earlier calls have left, if any, in the background. It returns at once."""
        if always or self._workspace.wants_indexing:
            background.start(self._workspace, detach=not self._embeds)

    def redact(self, text: str, destination: Destination = "local") -> Scanned:
        """Mask the secrets in a text by the store's rules. Return the text, and how many spans of each kind.

        destination: Where the text is going. The last three mask more.
        """
        return redactor_of(self._workspace.layout).scan(text, destination)

    # Namespaces

    def namespace(self, name: str) -> Self:
        """Return a store of its own inside this one, as for one user. Its first write makes it."""
        layout = self._workspace.layout
        if not isinstance(name, str):
            raise UsageError(f"a namespace's name cannot be of type {type(name).__name__}; give a text")
        if not self._creates:
            layout.require()
        view = copy.copy(self)
        view._workspace, view._creates = self._workspace.inside(layout.namespace(name)), True  # noqa: SLF001
        return view

    def namespaces(self) -> builtins.list[str]:
        """Return the names of the namespaces that have been written to, in order."""
        return names_in(self._owned("list namespaces").layout)

    def drop_namespace(self, name: str) -> bool:
        """Erase a namespace with all that it holds, and return whether there was one."""
        self._owned("drop a namespace")
        with self.namespace(name) as inner:
            inner.close()  # Windows deletes no open file.
            return drop(self._workspace.layout.namespace(name))

    # Indexing

    def index(
        self, *paths: PathLike, transcripts: bool = False, publish: bool = False, progress: Progress = silent
    ) -> IndexReport:
        """Register `paths` as sources, and bring the store up to date with all of its sources.

        paths: Files or folders to read from now on.
        transcripts: Read conversations with agents in them too.
        publish: Put the vectors of what git has committed in the team's shared table.
        """
        run = indexing.Run(self._owned("index files"), progress, publish=publish)
        return run.index(paths, transcripts=transcripts, create=True)

    def watch(self, last: IndexReport | None = None, *, until: Event | None = None) -> Iterator[IndexReport]:
        """Index whenever a source changes, until `until` is set, and report what is new since the `last` report."""
        return background.watch_sources(self._owned("index files"), last or IndexReport(), until)

    def reindex(
        self,
        *,
        device: str | None = None,
        ray: str | None = None,
        namespaces: bool = False,
        progress: Progress = silent,
    ) -> IndexReport:
        """Rebuild the index beside the live one, then switch to it. Unchanged text keeps its vectors.

        device: Embed with sentence-transformers on cuda, mps, cpu or auto.
        ray: Read and embed on the Ray cluster whose head is at this HOST:PORT.
        namespaces: Cover the store's namespaces too.
        """
        workspace = self._owned("rebuild the index")
        if ray is None:
            return indexing.Run(workspace, progress, device=device).reindex(namespaces=namespaces)
        from indexer.pipeline.distributed import ray_cluster

        with ray_cluster(ray, device) as cluster:  # The device is the workers': the driver may have no GPU.
            return indexing.Run(workspace, progress, cluster=cluster).reindex(namespaces=namespaces)

    def estimate(self, *, device: str | None = None, progress: Progress = silent) -> indexing.Estimate:
        """Say what `reindex` would do and how long it would take, and change nothing."""
        return indexing.estimate(self._owned("rebuild the index"), device=device, progress=progress)

    def sources(self, *, remove: Paths = (), readmit: Paths = ()) -> results.Sources:
        """List the files and folders that the store reads.

        remove: Stop reading this source first. Its files stay as they are.
        readmit: Read new text in this file, which was once forgotten.
        """
        remove, readmit = ((each,) if isinstance(each, str | os.PathLike) else each for each in (remove, readmit))
        return indexing.list_sources(self._owned("list or remove sources"), tuple(remove), tuple(readmit))

    # Reading

    @spelled_out(Filters)
    def search(
        self,
        query: str,
        limit: int = 10,
        mode: Mode = "hybrid",
        now: Time | None = None,
        since: Time | None = None,
        before: Time | None = None,
        *,
        queries: Strings = (),
        all: bool = False,
        scope: Scope = "all",
        decay: bool = True,
        half_life: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        expand: bool = False,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> results.SearchResult:
        """Return the memories that best answer a query, by keyword and by meaning.

        query: A question, keywords, an identifier or an error message.
        limit: How many hits at most.
        mode: Whether to search by keyword, by meaning or both.
        now: When the question is asked. "Yesterday" counts from it, in its zone.
        since: Only from this date or time on.
        before: Only before this date or time.
        queries: Other wordings of it, which are fused with it into one ranking.
        all: Also what is superseded, archived, expired or proposed.
        scope: Which stores to search.
        decay: Whether age counts.
        half_life: Of the decay, in days. Default: 30.
        rerank: Let a cross-encoder judge the best hits; slower.
        explain: Give the figures behind each score.
        expand: Add what the hits link to, and what links to them.
        project: Search another project, which has granted this one.
        """
        from recall.search.query import Request

        wanted = self._filter(filters, since, before, asking_time(now).tzinfo if now else None)
        now = asking_time(now)
        request = Request(
            query=query,
            queries=strings(queries),
            where=replace(wanted, statuses=()) if all else replace(wanted, valid_at=now),
            limit=limit,
            mode=mode,
            now=now,
            half_life=half_life,
            rerank=rerank,
            explain=explain,
            without=self._without if decay else self._without | {"decay"},
        )
        result = reading.find(self._workspace, request, scope, expand=expand, project=project)
        if self._agent:
            status = "hits" if any(not hit.weak for hit in result.hits) else "none"
            log.log_recall(self._workspace, f"{self._agent} search", query, status, result.hits)
        return result

    @spelled_out(Conditions)
    def context(
        self,
        task: str | None = None,
        *,
        queries: Strings = (),
        previous: Strings = (),
        budget: int = DEFAULT_BUDGET,
        stage: Stage | None = None,
        files: Strings = (),
        now: Time | None = None,
        log: bool = True,
        **conditions: Unpack[Conditions],
    ) -> items.Pack:
        """Return what an agent should know for a task: approved rules, then the memories that bear on it.

        task: What is to be done. Without it, an orientation.
        queries: Other wordings of it, which are fused with it. With them, the nearest passages are always told.
        previous: The prompts before it, oldest first, which say what "roll that back" is about.
        budget: The most tokens that the pack may take.
        stage: Favour what this stage of the work needs.
        files: Add what is known of these paths.
        now: When the task is set.
        log: Whether the pack shows among the `recalls`, or is only a trial.
        """
        via = f"{self._agent} context" if self._agent else "context"
        only = self._narrowed(Filter(), conditions)
        reader = pack.Reader(via=via, is_logged=log, only=only)
        return pack.build(
            self._workspace,
            task,
            queries=queries,
            previous=previous,
            budget=budget,
            stage=stage,
            files=strings(files),
            now=asking_time(now),
            reader=reader,
        )

    @spelled_out(Filters)
    def ask(
        self, question: str, *, now: Time | None = None, scope: Scope = "all", **filters: Unpack[Filters]
    ) -> results.Answer:
        """Let the user's language model answer a question from the memories, or say that they do not hold the answer.

        question: What you want to know.
        now: When the question is asked.
        scope: Which stores to search.
        """
        return ask.ask(self._workspace, question, self._filter(filters), asking_time(now), scope)

    def get(self, id: str, *, around: int = 0, show_private: bool = False) -> results.Details:
        """Return one memory whole, whatever its status, with its history and backlinks.

        id: As a search or a list gave it, PATH#ID, or PATH:LINE for the section around that line.
        around: Also so many turns or entries on each side of it.
        show_private: Read <private> text back from a source's file. It needs RECALL_SHOW_PRIVATE=1 too.
        """
        found = reading.get(self._workspace, id, around=around, shareable=bool(self._agent))
        if show_private:
            return replace(found, text=reading.with_private(self._owned("read private text"), id))
        return found

    @spelled_out(Filters)
    def list(
        self,
        *,
        key: str | None = None,
        status: Listed = "active",
        pinned: bool = False,
        since: Time | None = None,
        before: Time | None = None,
        scope: Scope = "all",
        source: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """Return memories, newest first.

        key: Only values of this key.
        status: Which to list.
        pinned: Only what is pinned.
        since: Only from this date or time on.
        before: Only before this date or time.
        scope: Which stores to list.
        source: Only from this source, named as `timeline` names it.
        limit: How many at most.
        offset: How many to skip.
        """
        wanted = self._filter(filters, since, before)
        wanted = replace(wanted, key=key, pinned=pinned, source="" if source == OWN_SOURCE else source)
        return reading.listed(self._workspace, scope, wanted, status, limit, offset)

    def timeline(self) -> builtins.list[results.Learned]:
        """Count the store's memories by day, category, source and status, oldest first."""
        return reading.timeline(self._workspace, shareable=bool(self._agent))

    # Writing

    @spelled_out(NewFields)
    def add(self, text: str, category: str = "note", created: Time | None = None, **more: Unpack[NewFields]) -> Saved:
        """Remember a text, redacted, in a file of the store. A repeat returns the memory that has it.

        text: What to remember.
        category: decision, learning, preference, fact, todo, failure, rule, entity, note, or one of your own.
        created: When it was learned. Default: now.
        """
        given = {"text": text, "category": category, "created": created, **more}
        return self._add([fields.draft_of(self._workspace.layout, given)])[0]

    def add_many(self, memories: Iterable[str | Mapping[str, Any]]) -> builtins.list[Saved]:
        """Remember texts, or dicts of `add`'s arguments, in one transaction. If one is refused, none is kept."""
        drafts = fields.drafts_of(self._workspace.layout, memories)
        return self._add(drafts) if drafts else []

    @spelled_out(Fields)
    def edit(
        self,
        id: str,
        *,
        text: str | None = None,
        category: str | None = None,
        status: Literal["active", "archived"] | None = None,
        pin: bool | None = None,
        confirm: bool = False,
        to_global: bool = False,
        based_on: str | None = None,
        **more: Unpack[Fields],
    ) -> Saved:
        """Change what is given, and keep the id. Lists and metadata are replaced.

        id: The memory to change.
        text: The new text.
        category: The new category.
        status: Hide it, or make it active again.
        pin: Keep it in view, and from fading with age.
        confirm: Record that it is still true.
        to_global: Move it to your global store.
        based_on: The `content_hash` that was read. The change is refused if the text is no longer that one.
        """
        if to_global or status == "active":
            self._owned("restore a memory, or move it to the global store")
        if to_global:
            self._of_a_project("move a memory to the global store")
        given: dict[str, Any] = {"text": text, "category": category, "extra": more.pop("metadata", None), **more}
        if files := more.get("files"):
            given["files"] = self._paths(files)
        changes = fields.checked(given)
        if self._agent:
            only_cues = changes.keys() == {"when"} and not (status or confirm) and pin is None
            # More cues take nothing from a rule that the user has approved.
            if not (only_cues and set(self.get(id).when) <= set(changes["when"])):
                editing.check_replaceable(self._workspace, [id, *changes.get("supersedes", ())])
        wanted = editing.Edit(
            fields=changes, status=status, pin=pin, confirm=confirm, to_global=to_global, based_on=based_on
        )
        return self._shown(editing.edit(self._workspace, id, wanted, embed=self._embeds))

    @spelled_out(Filters)
    def forget(
        self,
        id: Strings = (),
        *,
        all: bool = False,
        alone: bool = True,
        since: Time | None = None,
        before: Time | None = None,
        **filters: Unpack[Filters],
    ) -> forgetting.Erased:
        """Remove memories, by id or by filter, from every byte under the store. A source's own file is not touched.

        id: The memories to forget.
        all: Every memory of this store.
        alone: Whether other memories that have the same text, or quote it, are left as they are.
        since: Only from this date or time on.
        before: Only before this date or time.
        """
        workspace, where = self._owned("forget; it can archive"), self._filter(filters, since, before)
        return forgetting.forget(workspace, strings(id), where=where, everything=all, alone=alone)

    def capture(self, conversation: str | Path | Iterable[Any], *, accept: bool = False) -> results.Captured:
        """Propose the facts, decisions, preferences and to-dos in a text, a list of chat messages or a `Path`.

        accept: Keep them without review. With a language model, they replace what they update.
        """
        if isinstance(conversation, os.PathLike):
            self._owned("read a file into the store")
        if accept:
            self._owned("accept what it captures")
        return proposals.capture(self._writable(), conversation, accept=accept, embed=self._embeds)

    def capture_failure(
        self, log: str, *, stage: str | None = None, cause: str | None = None, fix: str | None = None
    ) -> results.Failure | None:
        """Count the failure in a log's text, and return what is known of it.

        stage: The step that wrote the log, such as test.
        cause: Why the log's failure happens.
        fix: What cures the log's failure.
        """
        workspace, by_agent = self._writable(), bool(self._agent)
        return failures.record(workspace, log, stage=stage, cause=cause, fix=fix, embed=self._embeds, by_agent=by_agent)

    def capture_project(self) -> Saved | None:
        """Record the project's name, purpose, dependencies, tools and layout under the key "project"."""
        self._of_a_project("describe the project")
        return project.record(self._writable(), embed=self._embeds)

    def metric(
        self, name: str, value: float, *, higher_is_better: bool | None = None, reset: bool = False
    ) -> metrics.Measurement:
        """Keep a metric's first value as its baseline, and say when a later one is more than 20% worse.

        name: Such as test_seconds or coverage.
        value: What was measured.
        higher_is_better: Which way is better. It is remembered. Default: lower.
        reset: Make this value the baseline.
        """
        self._owned("keep a metric")
        return metrics.measure(
            self._writable(), name, value, higher_is_better=higher_is_better, reset=reset, embed=self._embeds
        )

    def review(
        self, *, accept: Strings = (), reject: Strings = (), seen: Mapping[str, str] | None = None
    ) -> builtins.list[Memory]:
        """Accept and reject proposals and rules, and return those that are still waiting.

        seen: The `content_hash` of what the reviewer was shown, by id. A memory that has changed is refused.
        """
        workspace = self._owned("review")
        if accept or reject:
            editing.decide(workspace, strings(accept), strings(reject), seen=seen or {}, embed=self._embeds)
        return editing.waiting(workspace)

    def consolidate(self, *, apply: bool = False, now: Time | None = None) -> consolidation.Consolidation:
        """Report duplicates, contradictions, stale memories, stray tags and recurring lessons. It never deletes.

        apply: Archive what has expired, or repeats a memory or a decision record.
        """
        workspace = self._owned("consolidate")
        return consolidation.consolidate(workspace, apply=apply, now=asked_time(now, "now"), embed=self._embeds)

    # What agents were told

    def recalls(self) -> builtins.list[results.LoggedRecall]:
        """Return the log of what agents were told, newest first, with the user's marks."""
        return feedback.recalls(self._owned("read the log of recalls").store)

    def times_told(self) -> dict[str, int]:
        """Return how often each memory was told for a task or before an action, by its id."""
        return log.times_told(self._owned("read the log of recalls").store.layout)

    def mark(self, recall: str, verdict: results.Verdict | None, *, wanted: str | None = None) -> results.LoggedRecall:
        """Mark a recall as "useful", "noise" or "missing", or with None unmark it. `wanted` names the right memory."""
        return feedback.mark(self._owned("mark a recall"), recall, verdict, wanted)

    def prompt_set(self) -> builtins.list[dict[str, Any]]:
        """Return the marked recalls as the lines of a file for `recall-eval prompts`."""
        return feedback.prompt_set(self._owned("read the log of recalls"))

    def tuning(
        self, *, threshold: float | Literal["default"] | None = None, keep_prompts: bool | None = None
    ) -> results.Tuning:
        """Set what is given, and return the store's threshold with the one that the marks suggest."""
        workspace = self._owned("see or change the tuning")
        if threshold is not None or keep_prompts is not None:
            self._writable()
        return feedback.tune(workspace.store, threshold, keep_prompts)

    # Sharing

    def export(
        self,
        format: ExportFormat = "jsonl",
        *,
        destination: Destination = "local",
        own: bool = False,
        output: PathLike | None = None,
    ) -> exchange.Export:
        """Return every memory that may go to a destination, hidden ones included, as JSON values.

        format: Recall's own, Shipwright's envelope v2, or an OKF folder.
        destination: Where it is going, which decides what may.
        own: Leave out the memories of indexed sources.
        output: A file to write them to, or for "okf" a new folder.
        """
        result = exchange.export(self._owned("export"), format, destination, own=own)
        if output is not None:
            exchange.write(result, format, output)
        return result

    def import_(self, path: PathLike | bytes, *, dry_run: bool = False) -> exchange.ImportReport:
        """Copy in the memories of a file or folder that `index` could read, or of such a file's bytes.

        dry_run: Only say what would happen.
        """
        self._owned("import")
        with proposals.as_file(path) if isinstance(path, bytes) else nullcontext(path) as file:
            workspace = self._workspace if dry_run else self._writable()
            return exchange.import_from(workspace, file, dry_run=dry_run, embed=self._embeds)

    def grant(self, project: PathLike | None = None, *, revoke: bool = False) -> builtins.list[str]:
        """Let another project on this machine search this store. Return the stores that may.

        project: The other project's folder. Without it, nothing changes.
        revoke: Take the grant back.
        """
        return projects.grant(self._of_a_project("see or change grants"), project, revoke=revoke)

    def projects(self) -> builtins.list[results.Project]:
        """Return the user's projects on this machine, with their purpose, stack, grants and dependencies."""
        return projects.projects(self._of_a_project("list projects"))

    # Health

    def status(self, *, namespaces: bool = False) -> health.Status:
        """Count what the store holds.

        namespaces: Cover the store's namespaces too.
        """
        return health.with_namespaces(self._owned("list namespaces")) if namespaces else health.status(self._workspace)

    def doctor(self) -> builtins.list[results.Finding]:
        """Return what is wrong, if anything, each finding with its remedy."""
        return health.doctor(self._owned("run the doctor"))

    def backup(self, path: PathLike) -> Copied:
        """Save all that cannot be rebuilt, private memories and namespaces included, in one zip file.

        path: The zip to write.
        """
        return backup.back_up(self._owned("make a backup"), path)

    def restore(self, path: PathLike) -> Copied:
        """Add what a backup has and the store lacks. Nothing is overwritten, and nothing that was forgotten returns.

        path: What `backup` wrote.
        """
        return backup.restore(self._owned("restore a backup"), path)

    def remask(self, *, apply: bool = False) -> builtins.list[Remasked]:
        """List the store's own files that hold text which newer rules of redaction mask.

        apply: Mask it in the files too, for good.
        """
        return indexing.remask_files(self._owned("rewrite memories"), apply=apply)

    def _owned(self, action: str) -> Workspace:
        """Return the workspace for something that only the user may do."""
        if self._agent:
            raise NotAllowedError(f"an agent cannot {action}; ask the user")
        return self._workspace

    def _of_a_project(self, action: str) -> Workspace:
        """Return the workspace for something that only the user may do, and only outside a namespace."""
        if self._workspace.layout.owner:
            raise UsageError(f"a namespace is kept apart, so it cannot {action}; use the store that holds it")
        return self._owned(action)

    def _add(self, drafts: builtins.list[Memory]) -> builtins.list[Saved]:
        workspace = self._writable()
        for draft in drafts if self._agent else ():
            editing.check_replaceable(workspace, draft.supersedes, draft.key)
        saved = writing.add_all(workspace, drafts, embed=self._embeds, by_agent=bool(self._agent))
        return list(map(self._shown, saved))

    def _shown(self, saved: Saved) -> Saved:
        return editing.without_private(self._workspace, saved) if self._agent else saved

    def _writable(self) -> Workspace:
        if self._creates and not self._workspace.layout.exists():
            self._workspace.create()
        return self._workspace

    def _filter(
        self, filters: Filters, since: Time | None = None, before: Time | None = None, zone: tzinfo | None = None
    ) -> Filter:
        files = strings(filters.get("files"))
        base = Filter(
            categories=strings(filters.get("category")),
            tags=strings(filters.get("tags")),
            files=(*files, *self._paths(files)),
            since=asked_time(since, "since", zone),
            before=asked_time(before, "before", zone),
            shareable=bool(self._agent),
        )
        return self._narrowed(base, filters)

    def _narrowed(self, base: Filter, conditions: Conditions) -> Filter:
        where, thread, author = conditions.get("where"), conditions.get("thread"), conditions.get("author")
        if where is None and thread is None and author is None:
            return base
        return fields.narrowed(self._workspace.layout, base, where, thread, author)

    def _paths(self, files: Strings) -> tuple[str, ...]:
        return tuple(map(self._workspace.layout.name_given, strings(files)))


def redact_message(message: str, memory: Recall | None = None) -> str:
    """Mask an error's message by the rules of a store, which by default is the one that a command would find."""
    with suppress(RecallError, OSError):
        memory = memory or Recall()
    return masked(message, memory)


def global_store() -> Path:
    """Return the place of the user's own store, which all projects share."""
    return global_layout().root
