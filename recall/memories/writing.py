"""Adds a memory to Recall's own files, unless they have it already."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import compress
from typing import Any, get_args

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored, misdating
from indexer.embedding import NO_MODEL
from indexer.errors import RecallError, UsageError
from indexer.memory import LIST_FIELDS, Link, Memory, Sensitivity, is_future, is_shareable
from indexer.store.store import Store
from recall.memories.fields import NEVER, checked, drafted
from recall.memories.reading import Located, presented, reference_to, resolve
from recall.memories.rules import is_approved, is_rule
from recall.memories.staleness import noted
from recall.memories.succession import as_successor, is_spent, succeed, with_ended
from recall.memories.transaction import Transaction, change
from recall.results import Related, Saved, extended
from recall.stores.workspace import OpenStore, Workspace

# Looking for the like of a memory is a search, which would be most of the cost of a large batch.
_MOST_COMPARED = 20
_VALUES = ("title", "author", "confidence", "valid_until")


def add(workspace: Workspace, given: Mapping[str, Any], *, propose: bool = False, embed: bool) -> Saved:
    """Remember one memory. `given` holds fields of `Memory`."""
    return add_all(workspace, [drafted(checked(given), propose=propose)], embed=embed)[0]


def add_all(workspace: Workspace, drafts: Sequence[Memory], *, embed: bool, by_agent: bool = False) -> list[Saved]:
    """Remember what `drafted` has made, in one transaction and one embedding pass. If one is refused, none is kept.

    The store ends up as if they had been added one by one.
    """
    store = workspace.store
    masked, clean = list(map(store.redactor.masked_in, drafts)), list[Memory](map(store.redactor.memory, drafts))
    if any(draft.links or draft.supersedes for draft in clean) or _repeats_a_source(workspace, clean):
        clean = workspace.read(
            workspace.layouts("all"), [], lambda stores: [with_references(stores, each, stores[0]) for each in clean]
        )
    clean = noted(store.layout, clean)
    outcomes = change(workspace, workspace.layout, lambda transaction: _remember_all(transaction, clean, by_agent))
    compared = [not repeat and len(drafts) <= _MOST_COMPARED for _, repeat in outcomes]
    saved = finish_all(workspace, store, [stored for stored, _ in outcomes], embed=embed, compare=compared)
    return [
        replace(each, repeat=repeat, masked=dict(counts), warnings=[*each.warnings, *_date_warnings(draft)])
        for each, (_, repeat), counts, draft in zip(saved, outcomes, masked, drafts, strict=True)
    ]


def _repeats_a_source(workspace: Workspace, drafts: Sequence[Memory]) -> bool:
    """Return whether a source had one of these texts when it was last read. It must then be read again."""

    def work(open_stores: list[OpenStore]) -> bool:
        texts = {draft.content_hash for draft in drafts}
        twins = (each for text in texts for each in lookup.by_content(open_stores[0].catalog, text))
        return not all(each.own for each in twins)

    with workspace.unchecked():
        if repeats := workspace.read({"project": workspace.layout}, [], work):
            workspace.changed()
    return repeats


def _remember_all(transaction: Transaction, drafts: Sequence[Memory], by_agent: bool) -> list[tuple[Stored, bool]]:
    outcomes, ended_threads = [], set[str | None]()
    for draft in drafts:
        if draft.thread in ended_threads and not draft.valid_until:
            transaction.show_changes()
            ended_threads.clear()
        outcomes.append(remember(transaction, draft, by_agent=by_agent))
        ended_threads.update([draft.thread] * bool(draft.thread and draft.valid_until))
    return outcomes


def _date_warnings(draft: Memory) -> list[str]:
    return [misdating(draft)] if draft.created and is_future(draft.created) else []


def with_references(open_stores: list[OpenStore], memory: Memory, home: OpenStore) -> Memory:
    """Check that what a memory links to and supersedes exists, and name each so that it means one memory."""
    replaced = [resolve(open_stores, name) for name in memory.supersedes]
    for found in replaced:
        if found.open_store is not home:
            raise UsageError(
                f"{found.stored.memory.id} is in the {found.open_store.scope} store, and only a memory there can "
                "supersede it; choose that store, or archive it"
            )
    links = tuple(Link(reference_to(resolve(open_stores, link.to)), link.kind) for link in memory.links)
    return replace(memory, supersedes=tuple(map(reference_to, replaced)), links=links)


def remember(transaction: Transaction, draft: Memory, *, by_agent: bool = False) -> tuple[Stored, bool]:
    """Return the memory that now holds a redacted draft's text, and whether it did so before."""
    from recall.search.likeness import what_ends

    if draft.supersedes or what_ends(draft.text):
        transaction.show_changes()
    twins = [each for each in transaction.live("content_hash", draft.content_hash) if _is_repeated(each, draft)]
    if known := min(twins, key=lambda each: (each.memory.status != "active", not each.own), default=None):
        transaction.rely_on(known)
        is_the_users = by_agent and (is_approved(transaction.store, known.memory) or not is_shareable(known.memory))
        if is_the_users or not _has_returned(transaction, known, draft):
            transaction.count_repeat(known, draft.created or datetime.now(UTC))
            if known.own and draft.status == "active" and not is_the_users:
                _add_to(transaction, known, draft)
            return known, True
        if known.own:
            draft = replace(_merged(known.memory, draft), id=draft.id, created=draft.created, last_seen=None)
            draft = replace(draft, supersedes=(known.memory.id,))
    memory = with_ended(transaction.open_store, draft, by_agent=by_agent)
    if memory.thread and not memory.valid_until:
        memory = replace(memory, valid_until=lookup.end_of_thread(transaction.catalog, memory.thread))
    if memory.status == "active" and not is_rule(memory):
        memory = succeed(transaction, memory, latest=False)
        memory = replace(memory, status="archived") if is_spent(memory) else memory
    else:  # The reviewer is to see what it inherits.
        memory = as_successor(transaction, memory)
    return transaction.put(_without_never(memory)), False


def _has_returned(transaction: Transaction, known: Stored, draft: Memory) -> bool:
    """Return whether a later memory has contradicted the one that a draft repeats. It is then news, with a new date."""
    from recall.search.likeness import Claim, are_apart, compare
    from recall.search.updates import sharing_words

    old = known.memory
    if old.thread or old.key or is_rule(old) or (old.status, draft.status) != ("active", "active"):
        return False
    transaction.show_changes()
    since = Filter(since=old.created, before=draft.created)
    return any(
        compare(Claim.of(old), Claim.of(each)) == "contradiction" and not are_apart(old, each)
        for each in sharing_words(transaction.open_store, old.text, since)
    )


def _without_never(memory: Memory) -> Memory:
    return replace(memory, valid_until=None) if memory.valid_until == NEVER else memory


def _add_to(transaction: Transaction, known: Stored, draft: Memory) -> None:
    before = transaction.written(known)
    # A repeat may suggest patterns for a proposed rule, but only the user's review takes that into git.
    is_accepted = before.status == "proposed" and not is_rule(before)
    after = replace(_merged(before, draft), status="active" if is_accepted else before.status)
    if (not is_rule(after) or known.memory.status == "active") and (draft.supersedes or after.status != before.status):
        after = succeed(transaction, after)
    if after != before:
        transaction.put(_without_never(after), known)
    if draft.pinned and not known.memory.pinned:
        transaction.record("pin", known)


def finish(workspace: Workspace, store: Store, stored: Stored, *, embed: bool) -> Saved:
    return finish_all(workspace, store, [stored], embed=embed, compare=[False])[0]


def finish_all(
    workspace: Workspace, store: Store, written: Sequence[Stored], *, embed: bool, compare: Sequence[bool]
) -> list[Saved]:
    """Embed memories that are on disk, and look for their like. Nothing that fails here undoes the write."""
    open_store, notes = workspace.open_store(store.layout), list[str]()
    shown = {each.ref: Located(open_store, each).memory for each in written}
    similar: dict[str, list[Related]] = {}

    def current(open_stores: list[OpenStore]) -> dict[str, Stored]:
        found = {each.ref: each for each in lookup.by_refs(open_stores[0].catalog, shown)}
        shown.update(zip(found, presented([Located(open_stores[0], each) for each in found.values()]), strict=True))
        return found

    try:
        with workspace.unchecked():
            if indexed := workspace.read({"project": store.layout}, notes, current):
                embed_from(workspace, store, min(each.number for each in indexed.values()), now=embed)
            if compared := [each.ref for each in compress(written, compare)]:
                similar = workspace.read({"project": store.layout}, [], partial(_similar, workspace, compared, embed))
    except RecallError as error:
        notes.append(f"the memory is saved, but the index is behind: {error}")
    return [extended(shown[each.ref], Saved, warnings=notes, similar=similar.get(each.ref, [])) for each in written]


def _similar(workspace: Workspace, refs: list[str], embed: bool, stores: list[OpenStore]) -> dict[str, list[Related]]:
    """Return for each of these memories the active ones that it may repeat, contradict or update."""
    from recall.examples import are_cached
    from recall.search.updates import around

    (open_store,) = stores
    model = workspace.models.fingerprint(open_store.store) if embed else None
    embedder = workspace.models.embedder(open_store.store) if model and are_cached(model) else None
    return {new.ref: around(open_store, new, embedder) for new in lookup.by_refs(open_store.catalog, refs)}


def embed_from(workspace: Workspace, store: Store, chunk: int, *, now: bool) -> None:
    """Embed the chunks from a number on, either `now` or in the background."""
    with suppress(RecallError):
        if workspace.models.name(store) == NO_MODEL:
            return
    if now:
        from recall.indexing import embed_new

        embed_new(workspace, store, chunk)
    else:
        workspace.wants_indexing |= workspace.models.fingerprint(store) is not None


def _is_repeated(known: Stored, draft: Memory) -> bool:
    """Return whether a draft with a known memory's text is that memory again.

    It is not if that one has expired, or has another thread, title, author or value of the metadata.
    """
    old = known.memory
    if not known.own and (old.status != "active" or draft.pinned or _merged(old, draft) != old):
        return False
    return (
        old.thread == draft.thread
        and (not (old.author and draft.author) or old.author == draft.author)
        and not (old.valid_until and old.valid_until <= datetime.now(UTC))
        and is_rule(old) == is_rule(draft)
        and (not (old.title and draft.title) or old.title == draft.title)
        and all(old.extra.get(name, value) == value for name, value in draft.extra.items())
        and draft.key in (None, old.key)
        and old.id not in draft.supersedes
    )


def _merged(old: Memory, draft: Memory) -> Memory:
    """Return a known memory with what a repeat of it adds."""
    lists = {*LIST_FIELDS, "links"} - {"cites", "address_hashes"}
    changes: dict[str, Any] = {name: getattr(draft, name) for name in _VALUES if getattr(draft, name) not in (None, "")}
    changes |= {name: tuple(dict.fromkeys((*getattr(old, name), *getattr(draft, name)))) for name in lists}
    changes["extra"] = {**old.extra, **draft.extra}
    if old.category == "note":
        changes["category"] = draft.category
    if draft.sensitivity in ("private", "secret"):
        changes["sensitivity"] = max(old.sensitivity, draft.sensitivity, key=get_args(Sensitivity).index)
    return replace(old, **changes)
