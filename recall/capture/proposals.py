"""Turns what was said into memories, which wait for `recall review` unless the caller accepts them."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from indexer.catalog import lookup
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.embedding.base import Embedder
from indexer.endpoint import EndpointError
from indexer.errors import BusyError, UsageError, VectorsUnavailableError
from indexer.memory import Memory, is_shareable
from indexer.readers import UnreadableError, file_types, read
from indexer.readers.conversations import Transcript
from indexer.readers.conversations.files import conversations_in
from indexer.readers.conversations.parser import spoken
from indexer.readers.memory_fields import as_body
from indexer.readers.source_file import SourceFile, decode, is_binary
from indexer.redaction import hide_private
from indexer.redaction.private import PRIVATE
from indexer.store.layout import existing
from indexer.store.logs import record_failure
from indexer.store.memory_file import new_id
from indexer.store.store import Store
from recall.arguments import moment
from recall.capture.failures import fixed_in, is_explained
from recall.capture.prose import FORGOTTEN, MAX_TURN_CHARS
from recall.capture.statements import Sentence, knows, statements
from recall.llm import has_model
from recall.memories.fields import storable
from recall.memories.forgetting import Forgotten, sentences, spaced, words_of
from recall.memories.transaction import Transaction, change
from recall.memories.writing import finish
from recall.results import HISTORY, Captured
from recall.stores.workspace import Workspace

# Each is a file to be flushed, so this bounds the time under the lock.
_BATCH = 200

_SPEAKERS = {"human": "user", "ai": "assistant", "model": "assistant"}
_NOT_SPEECH = ("system", "developer", "tool", "function", "reasoning")


class Said(NamedTuple):
    """One conversation. Its turns before `start` have been read before, and are only context."""

    turns: Sequence[Memory]
    start: int = 0
    transcript: Transcript | None = None


def capture(workspace: Workspace, conversation: str | Path | Iterable[Any], *, accept: bool, embed: bool) -> Captured:
    """Take a transcript, an application's messages, JSON turns, a note, or plain text."""
    if isinstance(conversation, str):
        said = [_without_recalls(_turns_in_text(conversation))]
    elif not isinstance(conversation, os.PathLike):
        said = [Said(list(_turns_in_messages(conversation)))]
    elif (path := existing(conversation)).is_file():
        name = workspace.layout.name_of(str(path))
        name = path.name if Path(name).is_absolute() else name
        try:
            said = _said_in_file(path, name, workspace.layout.project)
        except UnreadableError as error:
            raise UnreadableError(f"{name} cannot be read: {error}") from None
    else:
        raise UsageError(f"{conversation} is not a file; name a conversation or a note")
    return take(workspace, said, accept=accept, embed=embed)


def learn(workspace: Workspace, conversation: Transcript, after: str = "") -> Captured:
    """Propose what was said after the turn with this id, and each failure that was fixed."""
    turns = conversation.turns
    return take(workspace, [Said(turns, len(turns) - len(conversation.after(after).turns), conversation)])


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
        finish(workspace, store, *active, embed=embed)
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
    new = list({spaced(draft.text): draft for draft in map(workspace.store.redactor.memory, drafts)}.values())
    plans = (partial(_put_new, drafts=new[at : at + _BATCH]) for at in range(0, len(new), _BATCH))
    return [memory for plan in plans for memory in change(workspace, workspace.layout, plan)]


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


def _draft(turn: Memory, statement: Sentence) -> Memory:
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
    """Return whether a sentence stands in one of Recall's own memories, and so is only that memory said again."""
    words = sorted(words_of(sentence), key=len, reverse=True)  # The longest rules most of them out at once.
    return any(all(word in text for word in words) and spaced(sentence) in spaced(text) for text in memories)


def _turns_in_messages(messages: Iterable[Any]) -> Iterator[Memory]:
    """Yield what was said in dicts or objects with a role and content. Instructions and tools' output are left out."""
    if isinstance(messages, Mapping | bytes) or not isinstance(messages, Iterable):
        raise UsageError("that is not a conversation; give a text, a Path or a list of messages")
    for at, message in enumerate(messages):
        role, content = _field(message, "role", "type"), _field(message, "content", "parts", "text")
        if isinstance(message, str):
            content = message
        elif role is None and content is None:
            raise UsageError(f"item {at} is not a message; give dicts such as {{'role': 'user', 'content': '…'}}")
        speaker = str(getattr(role, "value", role) or "")
        if speaker not in _NOT_SPEECH and (text := spoken(as_body(content) or "")):
            created = moment(message.get("created") if isinstance(message, Mapping) else None, "a message's `created`")
            yield Memory(id="", text=text, author=_SPEAKERS.get(speaker, speaker) or None, created=created)


def _field(message: object, *names: str) -> Any:
    values = (message.get(name) if isinstance(message, Mapping) else getattr(message, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def _without_recalls(turns: list[Memory]) -> Said:
    """Leave out the records of an export, hits, and what `get --json` prints."""
    return Said([turn for turn in turns if turn.extra.keys().isdisjoint((HISTORY, "weak", "backlinks"))])


def _said_in_file(path: Path, name: str, project: Path) -> list[Said]:
    """Return the conversations in a host's history or an export. Any other file is read as one."""
    if (kind := file_types.kind_of(path.name, containers=True)) in ("json", "jsonl", "database", "zip"):
        held = conversations_in(SourceFile(path, path.name, project=project))
        if (said := [Said(each.turns, transcript=each) for each in held]) or kind in ("database", "zip"):
            return said
    if file_types.kind_of(path.name):
        turns = list(read(path, name, transcripts=True))
    elif is_binary(text := decode(path.read_bytes())):
        raise UnreadableError("it is binary data, not text; name a conversation or a note")
    else:
        turns = _turns_in_text(text)
    return [_without_recalls([replace(turn, path=name) for turn in turns])]


def _turns_in_text(text: str) -> list[Memory]:
    if text.lstrip().startswith(("{", "[")):
        with suppress(UnreadableError), as_file(text.encode("utf-8", "replace")) as path:
            return list(read(path, path.name, transcripts=True))
    return [Memory(id="", text=text)]


@contextmanager
def as_file(data: bytes) -> Iterator[Path]:
    """Yield the data as a file for the readers. It lies outside the store, and only its owner can read it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stdin.jsonl" if decode(data[:256]).lstrip().startswith(("{", "[")) else "stdin.md")
        path.write_bytes(data)
        yield path
