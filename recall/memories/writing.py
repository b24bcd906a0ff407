"""Adds a memory to Recall's own files, unless they have it already."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.embedding import NO_MODEL
from indexer.errors import RecallError, UsageError
from indexer.memory import Link, Memory, Redacted, Sensitivity
from indexer.store.memory_file import memory_path, new_id
from indexer.store.store import Store
from recall.memories.details import presented
from recall.memories.fields import checked
from recall.memories.resolve import Located, reference_to, resolve
from recall.memories.succession import ENTITY, is_rule, succeed
from recall.memories.transaction import Transaction, change
from recall.results import Saved, extended
from recall.workspace.stores import OpenStore, Workspace

_LISTS = ("tags", "files", "aliases", "evidence", "links", "supersedes")
_VALUES = ("title", "confidence", "valid_until")
# An entity without a title is named by how its text opens: "Ops team: the people on call".
_ENTITY_NAME = re.compile(r"(\S+?(?: \S+?){0,3}?)(?:[:,] | is | are | [-–—] |\.?$)")


def add(workspace: Workspace, given: Mapping[str, Any], *, propose: bool = False, embed: bool) -> Saved:
    """`given` holds fields of `Memory`."""
    raw = drafted(checked(given), propose=propose)
    store = workspace.store
    masked, draft = store.redactor.masked_in(raw), store.redactor.memory(raw)
    draft = workspace.read(
        workspace.layouts("all"), [], lambda open_stores: with_references(open_stores, draft, open_stores[0])
    )
    stored, repeat = change(workspace, workspace.layout, lambda transaction: remember(transaction, draft))
    return replace(
        finish(workspace, store, stored, embed=embed, compare=not repeat), repeat=repeat, masked=dict(masked)
    )


def drafted(fields: Mapping[str, Any], *, propose: bool = False) -> Memory:
    created = fields.get("created") or datetime.now(UTC)
    status = "proposed" if propose else "active"
    memory = Memory(**{"id": new_id(created), "text": "", "status": status, **fields, "created": created})
    if not memory.text:
        raise UsageError("the text is empty; say what to remember")
    if not memory.title and (memory.aliases or memory.category == ENTITY) and (name := _ENTITY_NAME.match(memory.text)):
        return replace(memory, title=name[1])
    return memory


def with_references(open_stores: list[OpenStore], memory: Redacted, home: OpenStore) -> Redacted:
    """Checks that what it links to and supersedes exists, and names each so that it means one memory."""
    replaced = [resolve(open_stores, name) for name in memory.supersedes]
    for found in replaced:
        if found.open_store is not home:
            raise UsageError(
                f"{found.stored.memory.id} is in the {found.open_store.scope} store, and only a memory there can "
                "supersede it; choose that store, or archive it"
            )
    links = tuple(Link(reference_to(resolve(open_stores, link.to)), link.kind) for link in memory.links)
    return Redacted(replace(memory, supersedes=tuple(map(reference_to, replaced)), links=links))


def remember(transaction: Transaction, draft: Redacted) -> tuple[Stored, bool]:
    """The memory that now holds the text, and whether it did so before."""
    twins = lookup.by_content(transaction.catalog, draft.content_hash)
    if twins := [each for each in twins if _is_repeated(each, draft)]:
        known = min(twins, key=lambda each: (each.memory.status != "active", not each.own))
        transaction.then(transaction.store.sightings.record_repeat, known.ref, draft.created)
        if known.own and draft.status == "active":
            before = transaction.written(known)
            after = replace(_merged(before, draft), status="active" if before.status == "proposed" else before.status)
            if not is_rule(after) or known.memory.status == "active":
                after = succeed(transaction, after) if draft.supersedes or after.status != before.status else after
            if after != before:
                transaction.put(transaction.store.redactor.memory(after), known)
            if draft.pinned and not known.memory.pinned:
                transaction.record("pin", known)
        return known, True
    memory: Memory = replace(draft, valid_until=draft.valid_until or _thread_expiry(transaction, draft))
    if memory.status == "active" and not is_rule(memory):
        memory = succeed(transaction, memory, latest=False)
    return transaction.put(transaction.store.redactor.memory(memory)), False


def finish(workspace: Workspace, store: Store, stored: Stored, *, embed: bool, compare: bool = False) -> Saved:
    """Embeds a memory that is on disk, and looks for its like. Nothing that fails here undoes the write."""
    layouts, notes = {"project": store.layout}, list[str]()
    path = stored.memory.path or store.layout.name_of(str(memory_path(store.layout, Redacted(stored.memory))))
    saved = extended(
        replace(stored.memory, path=workspace.open_store(store.layout).path_of(path)), Saved, warnings=notes
    )

    def current(open_stores: list[OpenStore]) -> tuple[Stored, Memory] | None:
        twins = lookup.by_id(open_stores[0].catalog, saved.id, copies=True)
        found = next((each for each in twins if each.ref == stored.ref), None)
        return found and (found, presented([Located(open_stores[0], found)])[0])

    try:
        if indexed := workspace.read(layouts, notes, current):
            saved = extended(indexed[1], Saved, warnings=notes)
            embed_from(workspace, store, indexed[0].number, now=embed)
            if compare:
                from recall.memories.pairs import similar_to

                saved = replace(saved, similar=similar_to(workspace, workspace.open_store(store.layout), indexed[0]))
    except RecallError as error:
        notes.append(f"the memory is saved, but the index is behind: {error}")
    return saved


def embed_from(workspace: Workspace, store: Store, chunk: int, *, now: bool) -> None:
    """Now, or else in the process that the CLI starts before it exits."""
    with suppress(RecallError):
        if workspace.models.name(store) == NO_MODEL:
            return
    if now:
        from recall.indexing.runs import embed_new

        embed_new(workspace, store, chunk)
    else:
        workspace.wants_indexing |= workspace.models.fingerprint(store) is not None


def _is_repeated(known: Stored, draft: Memory) -> bool:
    """To say again what is hidden or has expired, or in another thread or under another title, makes a new memory."""
    old = known.memory
    if not known.own and (old.status != "active" or draft.pinned or _merged(old, draft) != old):
        return False
    return (
        old.status in ("active", "proposed")
        and not (old.valid_until and old.valid_until <= datetime.now(UTC))
        and (old.thread, is_rule(old)) == (draft.thread, is_rule(draft))
        and (not (old.title and draft.title) or old.title == draft.title)
        and draft.key in (None, old.key)
        and old.id not in draft.supersedes
    )


def _merged(old: Memory, draft: Memory) -> Memory:
    """What is said with a repeat is not lost."""
    changes: dict[str, Any] = {name: getattr(draft, name) for name in _VALUES if getattr(draft, name) not in (None, "")}
    changes |= {name: tuple(dict.fromkeys((*getattr(old, name), *getattr(draft, name)))) for name in _LISTS}
    if old.category == "note":
        changes["category"] = draft.category
    if draft.sensitivity in ("private", "secret"):
        changes["sensitivity"] = max(old.sensitivity, draft.sensitivity, key=get_args(Sensitivity).index)
    return replace(old, **changes)


def _thread_expiry(transaction: Transaction, draft: Memory) -> datetime | None:
    """A thread that has been given an end passes it on."""
    if not draft.thread:
        return None
    where = Filter(thread=draft.thread, own=True, valid_at=datetime.now(UTC))
    return next((each.memory.valid_until for each in lookup.listing(transaction.catalog, where, 1)), None)
