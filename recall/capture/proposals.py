"""Turns what was said into memories, which wait for `recall review` unless the caller accepts them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from indexer.catalog import lookup
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.embedding.base import Embedder
from indexer.endpoint import EndpointError
from indexer.errors import BusyError, VectorsUnavailableError
from indexer.memory import Memory, is_shareable
from indexer.readers.conversations import Transcript
from indexer.redaction import hide_private
from indexer.redaction.private import PRIVATE
from indexer.store.logs import record_failure
from indexer.store.memory_file import new_id
from indexer.store.store import Store
from recall.capture.failures import fixed_in, is_explained
from recall.capture.prose import FORGOTTEN, MAX_TURN_CHARS
from recall.capture.statements import Statement, knows, statements
from recall.llm.model import has_model
from recall.memories.fields import storable
from recall.memories.forgetting import Forgotten, sentences, spaced, words_of
from recall.memories.transaction import Transaction, change
from recall.memories.writing import finish_all
from recall.results import Captured
from recall.stores.workspace import Workspace

# Each is a file to be flushed, so this bounds the time under the lock.
_BATCH = 200


class Said(NamedTuple):
    """One conversation. Its turns before `start` have been read before, and are only context."""

    turns: Sequence[Memory]
    start: int = 0
    transcript: Transcript | None = None


def take(workspace: Workspace, conversations: Sequence[Said], *, accept: bool = False, embed: bool = False) -> Captured:
    """Write what is memorable, as the language model words it, or without one in the sentences that were said."""
    store, written, degraded = workspace.store, list[Memory](), None
    conversations = [_cleaned(store, each) for each in conversations]
    unread = conversations
    if has_model(workspace):
        unread, degraded = _give_to_model(workspace, conversations, written, accept)
    drafts = [draft for each in unread for draft in _picked(workspace, each)]
    transcripts = filter(None, (each.transcript for each in conversations))
    fixed = [draft for each in transcripts for draft in fixed_in(workspace, each, [*written, *drafts])]
    written += _file_new(workspace, [*fixed, *(replace(each, status="active") if accept else each for each in drafts)])
    if active := [Transaction.stand_in(each) for each in written if each.status == "active"]:
        finish_all(workspace, store, active, embed=embed, compare=[False] * len(active))
    open_store = workspace.open_store(store.layout)
    return Captured([replace(each, path=open_store.path_of(each.path)) for each in written], degraded)


def _give_to_model(
    workspace: Workspace, conversations: Sequence[Said], written: list[Memory], accept: bool
) -> tuple[list[Said], str | None]:
    """Return what the model has not read, which is what is private and what it failed on, and why it failed."""
    from recall.capture import facts

    unread, given = list[Said](), list[Said]()
    for turns, start, _ in conversations:
        unread.append(Said([turn for turn in turns[start:] if not is_shareable(turn)]))
        shared = list(filter(is_shareable, turns))
        start = facts.enqueue(workspace, shared, sum(map(is_shareable, turns[:start])), accept=accept)
        given += [Said(shared, start)] * (start < len(shared))
    try:
        facts.work_off(workspace, written)
    except (EndpointError, BusyError) as error:
        record_failure(workspace.layout, "capture", str(error))
        unread += [each for each in given if facts.is_waiting(workspace, each.turns)]
        return unread, f"{error}. Sentences were picked without the model, and the next capture tries it again"
    return unread, None


def _picked(workspace: Workspace, said: Said) -> list[Memory]:
    """Return a draft for each sentence that is worth remembering as it stands."""
    if said.start == len(said.turns):
        return []
    found = statements(said.turns, _embedder(workspace), start=said.start)
    unwanted = (PRIVATE, FORGOTTEN)
    return [_draft(said.turns[each.turn], each) for each in found if not any(mark in each.text for mark in unwanted)]


def _file_new(workspace: Workspace, drafts: Sequence[Memory]) -> list[Memory]:
    """Write the drafts, but nothing that the store has, has rejected or has forgotten."""
    store = workspace.store
    waiting = list({spaced(draft.text): draft for draft in map(store.redactor.memory, drafts)}.values())
    written = list[Memory]()
    while waiting:
        written += change(workspace, store.layout, lambda transaction: _put_new(transaction, waiting[:_BATCH]))
        del waiting[:_BATCH]
    return written


def _embedder(workspace: Workspace) -> Embedder | None:
    """Return the store's model, if it is on this machine and the classifier has been fitted to it."""
    with suppress(VectorsUnavailableError):
        if knows(workspace.models.name(workspace.store)) and not workspace.models.is_remote:
            return workspace.models.embedder(workspace.store)
    return None


def _cleaned(store: Store, said: Said) -> Said:
    """Redact the new turns, and the exchange before them. Each is masked whole, as one sentence can betray the next."""
    first = max((at for at, turn in enumerate(said.turns[: said.start]) if turn.author == "user"), default=said.start)
    forgotten, turns = Forgotten(store.ledger), []
    for turn in said.turns[first:]:
        raw = storable(hide_private(turn.text[:MAX_TURN_CHARS]))
        clean = store.redactor.text(raw)
        # Other rules may have masked a sentence otherwise when it was forgotten, so it is checked unmasked here.
        if clean != raw and any(forgotten.is_quoted_in(each) for each in sentences(raw) if each not in clean):
            clean = clean.replace("[REDACTED", FORGOTTEN)
        turns.append(replace(turn, text=clean))
    return Said(turns, said.start - first, said.transcript)


def _draft(turn: Memory, statement: Statement) -> Memory:
    created = turn.created or datetime.now(UTC)
    evidence = " ".join(filter(None, ("said", turn.author and f"by {turn.author}", "in", turn.thread or turn.path)))
    # The same place in the same turn gives the same id, even after the proposal was edited or forgotten.
    seed = (turn.id if turn.thread else turn.content_hash, str(statement.place), *words_of(statement.text)[:2])
    return Memory(
        id=new_id(created, *seed),
        text=statement.text,
        category=statement.category,
        created=created + timedelta(microseconds=statement.place),  # Keeps the order in which they were said.
        status="proposed",
        evidence=(evidence,) if turn.thread or turn.path else (),
        sensitivity="internal" if turn.sensitivity == "public" else turn.sensitivity,
    )


def _put_new(transaction: Transaction, drafts: Sequence[Memory]) -> list[Memory]:
    forgotten = Forgotten(transaction.store.ledger)
    own = [each.memory for each in lookup.listing(transaction.catalog, Filter(statuses=(), own=True))]
    texts, explained = [each.text.casefold() for each in own], {each.key for each in own if is_explained(each)}
    return [
        transaction.put(draft).memory
        for draft in drafts
        if own_ref(draft.id) not in forgotten.refs
        and not (draft.key and (draft.key in explained or forgotten.had_key(draft.key)))
        and not forgotten.is_quoted_in(draft.text)
        and not _is_recalled(draft.text, texts)
        and not lookup.by_id(transaction.catalog, draft.id)
        and not any(each.memory.thread is None for each in lookup.by_content(transaction.catalog, draft.content_hash))
    ]


def _is_recalled(sentence: str, memories: Sequence[str]) -> bool:
    """A sentence of one of Recall's own memories is that memory, said again."""
    words = sorted(words_of(sentence), key=len, reverse=True)  # The longest rules most of them out at once.
    return any(all(word in text for word in words) and spaced(sentence) in spaced(text) for text in memories)
