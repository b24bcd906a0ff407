"""Changes a memory that exists: by an edit or a review, as far as the caller may."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from indexer.catalog import lookup
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.catalog.overrides import Tombstones, circles
from indexer.errors import NotAllowedError, RecallError, UsageError
from indexer.memory import DISTINCT_FROM, RULE, Memory, is_rule, is_shareable, review_hash
from indexer.store.layout import global_layout
from indexer.store.store import Store
from recall.arguments import choice
from recall.memories import reading
from recall.memories.fields import checked
from recall.memories.reading import Located, presented, reference_to, require_shareable, resolve
from recall.memories.staleness import noted
from recall.memories.transaction import Transaction, change
from recall.memories.writing import embed_from, finish, is_spent, succeed, with_ended, with_references
from recall.results import Saved
from recall.stores.workspace import OpenStore, Workspace, on_snapshot


@dataclass(frozen=True, kw_only=True)
class Edit:
    fields: Mapping[str, Any] = field(default_factory=dict)
    """New values, checked."""
    status: str | None = None
    pin: bool | None = None
    confirm: bool = False
    to_global: bool = False
    based_on: str | None = None
    """The content hash of the text that the editor saw."""

    def __post_init__(self) -> None:
        if self.status is not None:
            choice(self.status, ("active", "archived"), "status to set")
        if not (self.fields or self.status or self.pin is not None or self.confirm or self.to_global):
            raise UsageError("there is nothing to change; give a new text, a field or a state")


def edit(workspace: Workspace, reference: str, wanted: Edit, *, embed: bool) -> Saved:
    found = reading.locate(workspace, reference)
    store = found.open_store.store
    raw = replace(Memory(id="", text=""), **wanted.fields)
    masked, draft = store.redactor.masked_in(raw), store.redactor.memory(raw)
    clean = workspace.read("all", partial(with_references, memory=draft, home=found.open_store))
    fields = {name: getattr(clean, name) for name in wanted.fields}
    if "text" in fields:  # The transaction masks it, which also works out the addresses that it still has.
        fields["text"] = raw.text
    wanted = replace(wanted, fields=fields)
    stored = change(workspace, store.layout, partial(_apply, reference, wanted))
    if wanted.to_global and store.layout != global_layout():
        store, stored = _make_global(workspace, store, reference)
    return replace(finish(workspace, store, stored, embed=embed)[0], masked=dict(masked))


def _named(transaction: Transaction, reference: str) -> Stored:
    """Return the memory that a plan is to change, as its file has it now."""
    stored = resolve([transaction.open_store], reference).stored
    transaction.rely_on(stored)
    return stored


def _apply(reference: str, wanted: Edit, transaction: Transaction) -> Stored:
    stored = _named(transaction, reference)
    now = stored.memory
    if wanted.based_on not in (None, now.content_hash):
        raise RecallError(f"{now.id} was changed while you were editing it")
    if wanted.status == "active" and now.status == "proposed":
        raise UsageError(f"{now.id} is waiting for review; `recall review {now.id} --accept` makes it active")
    if stored.own:
        _rewrite(transaction, stored, wanted)
    elif wanted.fields:
        remedy = "edit that file, or `recall add --supersedes` it"
        raise UsageError(f"{now.id} is in {now.path}, which Recall never writes; {remedy}")
    # To restore the one that was kept of a circle of successors confirms that choice.
    settles_circle = wanted.status and any(circle[0] == now.id for circle in circles(transaction.catalog))
    if wanted.status not in (None, now.status) or settles_circle:
        naming = lookup.by_label(transaction.catalog, "supersedes", [now.id]) if wanted.status == "archived" else []
        if successor := next((each for each in naming if each.memory.status == "active"), None):
            # It was superseded and then restored, and now goes back to its place in the chain.
            transaction.record("supersede", stored, by=successor.memory.id, private=transaction.is_private(successor))
        else:
            transaction.record("archive" if wanted.status == "archived" else "activate", stored)
    if wanted.pin not in (None, now.pinned):
        transaction.record("pin" if wanted.pin else "unpin", stored)
    if wanted.confirm:
        transaction.record("confirm", stored)
    return stored


def _rewrite(transaction: Transaction, stored: Stored, wanted: Edit) -> None:
    before, fields = transaction.written(stored), dict(wanted.fields)
    if "supersedes" in fields:
        if before.id in fields["supersedes"] or stored.memory.status != "active":
            raise UsageError("only an active memory can supersede, and only another one; check the ids")
        fields["supersedes"] = tuple(dict.fromkeys((*before.supersedes, *fields["supersedes"])))
    if wanted.status == "active":
        if before.has_expired():
            fields.setdefault("valid_until", None)
        if before.status == "proposed":
            fields["status"] = "active"
    if {link.kind for link in fields.get("links", ())} == {DISTINCT_FROM}:  # A verdict replaces no other link.
        fields["links"] = tuple(dict.fromkeys((*before.links, *fields["links"])))
    after = replace(before, **fields)
    if wanted.confirm or not fields.keys().isdisjoint(("text", "files")):
        (after,) = noted(transaction.store.layout, [after])
    is_revived = wanted.status == "active" and stored.memory.status != "active"
    if "supersedes" in fields or (is_revived and not is_rule(after) and (after.key or before.status == "proposed")):
        after = succeed(transaction, after)
    if after != before:
        after = transaction.put(after, stored).memory
        if review_hash(after) != review_hash(before):
            transaction.withdraw_approval(before.id)


def _make_global(workspace: Workspace, store: Store, reference: str) -> tuple[Store, Stored]:
    """Move a memory to the global store, which has it before the project lets go. The project stays locked."""
    shared = Store.create(global_layout())

    def arrive(transaction: Transaction, memory: Memory) -> Stored:
        there = [each for each in lookup.by_id(transaction.catalog, memory.id, copies=True) if each.own]
        was_forgotten = own_ref(memory.id) in Tombstones(transaction.store.ledger).refs
        if was_forgotten or any(each.memory.content_hash != memory.content_hash for each in there):
            raise RecallError(f"the id {memory.id} is taken in the global store; `recall add --global` the text")
        takes_over = memory.key and memory.status == "active" and not is_rule(memory)
        moved = succeed(transaction, memory) if takes_over else memory
        return transaction.put(moved, there[0] if there else None)

    def leave(transaction: Transaction) -> Stored:
        stored = _named(transaction, reference)
        (shown,) = presented([Located(transaction.open_store, stored)])
        memory = shared.redactor.memory(replace(shown, path="", cites=()))
        arrived = change(workspace, shared.layout, lambda other: arrive(other, memory))
        if stored.own:
            transaction.delete(stored)
        else:
            transaction.record("archive", stored)
        return arrived

    return shared, change(workspace, store.layout, leave)


def waiting(workspace: Workspace) -> list[Memory]:
    """Return what awaits review, oldest first, with ids for `decide` and with what each would supersede."""

    def work(open_store: OpenStore) -> list[Memory]:
        proposals = lookup.listing(open_store.catalog, Filter(statuses=("proposed",)))
        rules = lookup.listing(open_store.catalog, Filter(categories=(RULE,)))
        found = [Located(open_store, each) for each in (*rules, *proposals) if _waits(open_store, each)][::-1]
        shown = zip(found, presented(found), strict=True)
        return [replace(with_ended(open_store, memory), id=reference_to(each)) for each, memory in shown]

    return workspace.read_one(work)


def decide(
    workspace: Workspace, accept: Sequence[str], reject: Sequence[str], *, seen: Mapping[str, str], embed: bool
) -> None:
    """Accept and reject, all or nothing. `seen` has the `review_hash` of what the reviewer was shown, by id."""
    if both := set(accept) & set(reject):
        raise UsageError(f"{min(both)} cannot be both accepted and rejected; choose one")

    def plan(transaction: Transaction) -> int:
        for name in dict.fromkeys([*accept, *reject]):
            stored = _named(transaction, name)
            if seen.get(name) not in (None, review_hash(stored.memory), stored.memory.content_hash):
                raise RecallError(f"{name} has changed since it was shown; review it again")
            if not (_waits(transaction.open_store, stored) or (name in accept and _is_unarmed(transaction, stored))):
                raise UsageError(f"{name} is {stored.memory.status}, and not waiting; `recall review` lists what is")
            if name in accept:
                _accept(transaction, stored)
            else:
                transaction.record("archive", stored)
        return transaction.first_chunk

    store = workspace.store
    workspace.read_one(lambda open_store: None)  # Sources may have changed too.
    start = change(workspace, store.layout, plan)
    if accept:
        embed_from(workspace, store, start, now=embed)


def _waits(open_store: OpenStore, stored: Stored) -> bool:
    memory = stored.memory
    is_unapproved = is_rule(memory) and not open_store.store.trust.approves(memory)
    return memory.status == "proposed" or (memory.status == "active" and is_unapproved)


def _is_unarmed(transaction: Transaction, stored: Stored) -> bool:
    """Return whether a rule lists files, but was approved before an approval let them stop an edit."""
    rule, store = stored.memory, transaction.store
    return bool(rule.files) and store.trust.approves(rule) and rule.id not in store.trust.patterns


def _accept(transaction: Transaction, stored: Stored) -> None:
    if stored.own:
        before = transaction.written(stored)
        after = with_ended(transaction.open_store, replace(before, status="active"))
        if after.supersedes:
            transaction.show_changes()
        after = succeed(transaction, after, latest=False)
        if is_rule(after):  # An approval binds only the patterns that were shown.
            after = replace(after, files=before.files, commands=before.commands)
        if is_spent(after):
            transaction.put(replace(after, status="archived"), stored)
            return
        if after != before:
            transaction.put(after if after.cites else noted(transaction.store.layout, [after])[0], stored)
    elif stored.memory.status == "proposed":
        transaction.record("activate", stored)
    if is_rule(stored.memory):
        transaction.approve(stored.memory)


@on_snapshot
def check_replaceable(open_stores: list[OpenStore], ids: Iterable[str], key: str | None = None) -> None:
    """Refuse unless an agent may change or hide these memories, and the present value of `key`."""
    home, targets = open_stores[0], [found for name in ids for found in reading.copies(open_stores, name)]
    targets += map(reading.latest, list(targets))
    # The key is checked in the form in which it will be stored.
    if key := key and home.store.redactor.text(checked({"key": key}).get("key") or ""):
        targets += reading.oldest_first(home, Filter(key=key, own=True))
    for open_store, (memory, *_) in targets:
        require_shareable(memory)
        if open_store.store.trust.approves(replace(memory, status="active")):
            only = "which only the user can replace or archive"
            raise NotAllowedError(f"{memory.id} is an approved rule, {only}; tell them what should change")


def without_private(workspace: Workspace, saved: Saved) -> Saved:
    """Return what an agent may learn from its write: of a private memory that it has repeated, only the id."""
    if not is_shareable(saved):
        return Saved(
            id=saved.id, text=saved.text, status=saved.status, sensitivity=saved.sensitivity, repeat=saved.repeat,
            created=saved.created, masked=saved.masked, warnings=saved.warnings,
        )  # fmt: skip

    similar = saved.similar and workspace.read("all", lambda stores: reading.shareable_of(stores, saved.similar))
    return replace(saved, similar=similar)
