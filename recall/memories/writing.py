"""Adds a memory: as a new one, as a repeat of one that the store has, or as the successor of others."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored, misdating
from indexer.embedding import NO_MODEL
from indexer.errors import RecallError, StoreError, UsageError, VectorsUnavailableError
from indexer.memory import LIST_FIELDS, Link, Memory, Sensitivity, is_future, is_rule, is_shareable
from indexer.pipeline.repair import with_catalog
from indexer.store.memory_file import ONLY_ME, stays_local
from indexer.store.store import Store
from indexer.text.structure import units
from recall.examples import are_cached
from recall.memories.fields import ENTITY, NEVER
from recall.memories.reading import Located, candidates, latest, named_in, presented, reference_to, resolve
from recall.memories.staleness import noted
from recall.memories.transaction import Transaction, change
from recall.results import Related, Saved, extended
from recall.search.likeness import Claim, are_apart, asks_to_forget, compare, states, what_ends
from recall.stores.workspace import OpenStore, Workspace

# Looking for the like of a memory is a search, which would be most of the cost of a large batch.
_MOST_COMPARED = 20
_INHERITED = ("key", "pinned", "files", "when", "commands", "valid_until")
_VALUES = ("title", "author", "confidence", "valid_until")


def add_all(workspace: Workspace, drafts: Sequence[Memory], *, embed: bool, by_agent: bool = False) -> list[Saved]:
    """Remember what `drafted` has made, in one transaction and one embedding pass. If one is refused, none is kept.

    The store ends up as if they had been added one by one.
    """
    store = workspace.store
    masked, clean = list(map(store.redactor.masked_in, drafts)), list[Memory](map(store.redactor.memory, drafts))
    if any(draft.links or draft.supersedes for draft in clean) or _repeats_a_source(workspace, clean):
        clean = workspace.read("all", lambda stores: [with_references(stores, each, stores[0]) for each in clean])
    clean = noted(store.layout, clean)
    outcomes = change(workspace, workspace.layout, lambda transaction: _remember_all(transaction, clean, by_agent))
    new = [stored.ref for stored, repeat in outcomes if not repeat and len(drafts) <= _MOST_COMPARED]
    saved = finish(workspace, store, *(stored for stored, _ in outcomes), embed=embed, compared=new)
    misdated = [[misdating(each)] if each.created and is_future(each.created) else [] for each in drafts]
    return [
        replace(each, repeat=repeat, masked=dict(counts), warnings=each.warnings + warnings)
        for each, (_, repeat), counts, warnings in zip(saved, outcomes, masked, misdated, strict=True)
    ]


def _repeats_a_source(workspace: Workspace, drafts: Sequence[Memory]) -> bool:
    """Return whether a source had one of these texts when it was last read. It must then be read again."""

    def work(open_store: OpenStore) -> bool:
        texts = {draft.content_hash for draft in drafts}
        return not all(each.own for text in texts for each in lookup.by_content(open_store.catalog, text))

    with workspace.unchecked():
        if repeats := workspace.read_one(work):
            workspace.changed()
    return repeats


def _remember_all(transaction: Transaction, drafts: Sequence[Memory], by_agent: bool) -> list[tuple[Stored, bool]]:
    """Remember each draft. One inherits its thread's expiry from the catalog, which must then have the earlier ones."""
    outcomes, ended_threads = [], set[str | None]()
    for draft in drafts:
        if draft.thread in ended_threads and not draft.valid_until:
            transaction.show_changes()
            ended_threads.clear()
        outcomes.append(remember(transaction, draft, by_agent=by_agent))
        ended_threads.update([draft.thread] * bool(draft.thread and draft.valid_until))
    return outcomes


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
    if draft.supersedes or what_ends(draft.text):
        transaction.show_changes()
    twins = [each for each in transaction.twins_of(draft) if _is_repeated(each, draft)]
    twins.sort(key=lambda each: (each.memory.status != "active", not each.own, _seconds(each.memory)))
    if known := next(iter(twins), None):
        transaction.rely_on(known)
        is_the_users = by_agent and (transaction.store.trust.approves(known.memory) or not is_shareable(known.memory))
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
        memory = _as_successor(transaction, memory)
    return transaction.put(_without_never(memory)), False


def _has_returned(transaction: Transaction, known: Stored, draft: Memory) -> bool:
    """Return whether a later memory has contradicted the one that a draft repeats. It is then news, with a new date."""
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
    """Give a known memory what its repeat adds. To add a proposal's text accepts the proposal."""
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


def finish(
    workspace: Workspace, store: Store, *written: Stored, embed: bool, compared: Sequence[str] = ()
) -> list[Saved]:
    """Embed memories that are on disk, and look for the like of those `compared`. No failure undoes the write."""
    open_store, notes = workspace.open_store(store.layout), list[str]()
    shown = {each.ref: Located(open_store, each).memory for each in written}
    similar: dict[str, list[Related]] = {}

    def current(open_store: OpenStore) -> list[int]:
        found = {each.ref: Located(open_store, each) for each in lookup.by_refs(open_store.catalog, shown)}
        shown.update(zip(found, presented(list(found.values())), strict=True))
        return [each.stored.number for each in found.values()]

    def alike(open_store: OpenStore) -> dict[str, list[Related]]:
        from recall.search.updates import around

        model = workspace.models.fingerprint(store) if embed else None
        embedder = workspace.models.embedder(store) if model and are_cached(model) else None
        return {new.ref: around(open_store, new, embedder) for new in lookup.by_refs(open_store.catalog, compared)}

    try:
        with workspace.unchecked():
            if indexed := workspace.read_one(current, notes, store.layout):
                embed_from(workspace, store, min(indexed), now=embed)
            similar = workspace.read_one(alike, at=store.layout) if compared else {}
    except RecallError as error:
        notes.append(f"the memory is saved, but the index is behind: {error}")
    return [extended(shown[each.ref], Saved, warnings=notes, similar=similar.get(each.ref, [])) for each in written]


def embed_from(workspace: Workspace, store: Store, chunk: int, *, now: bool) -> None:
    """Embed the chunks from a number on, either `now` or in the background."""
    with suppress(RecallError):
        if workspace.models.name(store) == NO_MODEL:
            return
    if not now:
        workspace.wants_indexing |= workspace.models.fingerprint(store) is not None
        return
    from indexer.pipeline.vectorise import VectorStore, locally

    def fill(catalog: Database) -> None:
        embedder = workspace.models.embedder(store)
        vectors = VectorStore(store, catalog, embedder.fingerprint)
        vectors.fill(locally(embedder), start=chunk)
        vectors.compact()

    try:
        with_catalog(store, [], fill)
    except (VectorsUnavailableError, StoreError):  # The memory is saved, so its `add` must not seem to fail.
        workspace.wants_indexing = True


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
        and not old.has_expired()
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


def succeed(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Hide what `memory` replaces, and return it with their names and with what it inherits from them.

    The ledger has it too, so that they stay hidden if `memory` is forgotten. With `latest` false, a value
    of its key that is dated later, but not in the future, stays the current one.
    """
    memory = _as_successor(transaction, memory, latest=latest)
    is_private, replaced = stays_local(memory), named_in(transaction.open_store, *memory.supersedes)
    if memory.key:
        replaced += _previous_values(transaction, memory, memory.key, latest=latest)
    for old in {each.ref: each for each in replaced if each.memory.id != memory.id or not each.own}.values():
        is_final = old.memory.status == "superseded" and old.successor != memory.id
        if not is_final or (not is_private and _is_hidden_privately(transaction, old)):
            transaction.record("supersede", old, by=memory.id, private=is_private)
        name = reference_to(Located(transaction.open_store, old)) if old.number else old.memory.id
        if is_private or not transaction.is_private(old):
            memory = _absorbing(replace(memory, supersedes=_joined(memory.supersedes, [name])), old.memory)
        else:  # A committed file shows no trace of a private one.
            memory = replace(memory, supersedes=tuple(each for each in memory.supersedes if each != name))
    return memory


def _as_successor(transaction: Transaction, memory: Memory, *, latest: bool = True) -> Memory:
    """Return a memory with what it inherits, and hide nothing yet. It follows the last of a chain."""
    names = _joined(_current_name(transaction.open_store, name, memory.id) for name in memory.supersedes)
    memory, forerunners = replace(memory, supersedes=names), named_in(transaction.open_store, *names)
    # A correction is as private as what it corrects, unless it says otherwise, or the team has its text already.
    private = [each.memory.sensitivity for each in forerunners if not is_shareable(each.memory)]
    if private and memory.sensitivity == "internal" and not _is_shared(transaction, memory):
        memory = replace(memory, sensitivity=private[0])
    if memory.key:
        forerunners += [each for each in transaction.values_of(memory.key) if latest or not _is_newer(each, memory)]
    for old in (each for each in forerunners if each.memory.status == "active" and each.memory.id != memory.id):
        if ONLY_ME in old.memory.tags and not _is_shared(transaction, memory):
            memory = replace(memory, tags=_joined(memory.tags, [ONLY_ME]))
        memory = _inheriting(memory, old.memory, is_private=transaction.is_private(old))
    return memory


def _is_shared(transaction: Transaction, memory: Memory) -> bool:
    """Return whether a memory is in the committed folder already, with this text."""
    known = lookup.by_id(transaction.catalog, memory.id)
    return any(each.own and each.memory.text == memory.text and not transaction.is_private(each) for each in known)


def _current_name(open_store: OpenStore, name: str, successor: str) -> str:
    """Return the name of the active memory that has replaced the named one, or else that name."""
    for last in map(latest, candidates([open_store], name)):
        if last.stored.own and last.stored.memory.status == "active" and last.stored.memory.id != successor:
            return reference_to(last)
    return name


def with_ended(open_store: OpenStore, memory: Memory, *, by_agent: bool = False) -> Memory:
    """Return a memory such as "We no longer…" with what it ends in `supersedes`. An agent ends no rule."""
    if memory.thread or memory.supersedes or not (words := what_ends(memory.text)):
        return memory
    ended = [each for each in _stating(open_store, words) if not are_apart(memory, each) and each.id != memory.id]
    ended = [each for each in ended if not by_agent or (is_shareable(each) and not is_rule(each))]
    # It repeats their words, so it is as private as they are.
    sensitivity = next((each.sensitivity for each in ended if not is_shareable(each)), memory.sensitivity)
    return replace(memory, supersedes=tuple(each.id for each in ended), sensitivity=sensitivity)


def is_spent(memory: Memory) -> bool:
    """Return whether a memory only asks to forget what it has ended, so that nobody needs to be told it."""
    return bool(memory.supersedes) and asks_to_forget(memory.text)


def named(workspace: Workspace, words: str, *, partly: bool = False) -> list[Memory]:
    """Return the active memories that some words clearly state, with or without "forget that" or "no longer".

    With `partly`, one sentence of a memory will do where none is stated whole.
    """
    stated = what_ends(words) or words
    return workspace.read_one(lambda store: _stating(store, stated) or _stating(store, stated, partly=partly))


def _stating(open_store: OpenStore, words: str, *, partly: bool = False) -> list[Memory]:
    from recall.search.updates import sharing_words

    def parts(text: str) -> list[str]:
        return [text[unit.start : unit.end] for unit in units(text)] if partly else [text]

    return [each for each in sharing_words(open_store, words) if any(states(it, words) for it in parts(each.text))]


def _inheriting(memory: Memory, old: Memory, *, is_private: bool) -> Memory:
    """Return a memory with its forerunner's values where it has none. Nothing private reaches a shared one."""
    if (is_private and not stays_local(replace(memory, status="active"))) or is_shareable(memory) > is_shareable(old):
        return memory
    if old.has_expired():
        old = replace(old, valid_until=None)
    names = ("key",) if what_ends(memory.text) else _INHERITED
    return replace(memory, **{name: getattr(memory, name) or getattr(old, name) for name in names})


def _previous_values(transaction: Transaction, memory: Memory, key: str, *, latest: bool) -> list[Stored]:
    """Return the values of a key that a memory replaces. If a newer one stays, the memory itself is hidden."""
    values = transaction.values_of(key)
    current = [each for each in values if each.memory.status == "active" and each.memory.id != memory.id]
    itself = transaction.stand_in(memory)
    if not latest and (newer := [each for each in current if _is_newer(each, memory)]):
        transaction.record("supersede", itself, by=newer[0].memory.id, private=transaction.is_private(newer[0]))
        return []
    last = transaction.latest_of_key(key, memory.id)
    if last is not None and (last >= _seconds(memory) or _is_misdated(memory)):
        transaction.record("activate", itself)  # By dates alone, it would not be the current value.
    if stays_local(memory):
        return current
    # Where only a private value hides an older one, clones still take that for the current value.
    refs = {entry.ref for entry in transaction.private_entries if entry.action == "supersede"}
    hidden = (each for each in lookup.by_refs(transaction.catalog, refs) if each.own and each.memory.key == key)
    return current + [each for each in hidden if _is_hidden_privately(transaction, each)]


def _is_hidden_privately(transaction: Transaction, stored: Stored) -> bool:
    """Return whether a committed memory is superseded on this machine alone."""
    if stored.memory.status != "superseded" or transaction.is_private(stored):
        return False
    private = {entry for entry in transaction.private_entries if entry.ref == stored.ref}
    committed = [entry for entry in transaction.history[stored.ref] if entry not in private]
    actions = [entry.action for entry in committed if entry.action in ("supersede", "archive", "activate")]
    return bool(private) and actions[-1:] in ([], ["activate"])


def _absorbing(memory: Memory, old: Memory) -> Memory:
    """Return a memory with the names and links of an entity that it replaces."""
    if not (old.category == ENTITY or old.aliases):
        return memory
    names = (name for name in (*memory.aliases, old.title, *old.aliases) if name and name != memory.title)
    links = (link for link in (*memory.links, *old.links) if link.to != memory.id)
    return replace(memory, aliases=_joined(names), links=tuple(dict.fromkeys(links)))


def _is_newer(stored: Stored, than: Memory) -> bool:
    return _seconds(stored.memory) > _seconds(than) and not _is_misdated(stored.memory)


def _is_misdated(memory: Memory) -> bool:
    return bool(memory.created and memory.created > datetime.now(UTC))


def _seconds(memory: Memory) -> float:
    return memory.created.timestamp() if memory.created else 0.0


def _joined(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))
