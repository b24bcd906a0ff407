"""Lets the user's language model write the facts of a conversation, and compare them with the store.

New turns first go, redacted, into files under `state/unread/`. The model's facts take their place there, and a file is
deleted once those are in the store. So work that fails is taken up again at the step where it stopped.
"""

import json
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.durable import Lock, delete, read_records, write_atomically
from indexer.endpoint import BadReplyError
from indexer.memory import RULE, Memory, digest, is_rule
from indexer.store.memory_file import new_id
from recall.capture.prose import ASSISTANTS, FORGOTTEN, own_words
from recall.llm import Verdict, ask_for, judge, outcome_of, record_outcome
from recall.memories.fields import narrowed, storable
from recall.memories.forgetting import Forgotten, sentences
from recall.memories.reading import Located, reference_to
from recall.memories.transaction import Transaction, change
from recall.memories.writing import remember
from recall.results import day_of
from recall.search.pipeline import search
from recall.search.query import Request
from recall.stores.workspace import Workspace

# With the prompt and the reply, this fits the 4,096 tokens with which local servers often start.
_BATCH_BYTES, _PIECE_CHARS = 10_000, 3000
_EARLIER_TURNS = 2
# A turn without an id is known by this many turns that end in it, so a caller may pass a chat's last turns or all.
_KNOWN_BY = 4
_NEAR, _MOST_FACTS, _MOST_CUES = 6, 30, 4
_ATTEMPTS = 3
_LOCK_SECONDS = 120
_CATEGORIES = ("fact", "preference", RULE, "decision", "learning", "todo")
_KEPT = ("id", "text", "category", "author", "thread", "path", "created", "status", "when", "evidence")


@dataclass
class Fact:
    text: str
    category: str
    turns: list[int]
    when: list[str]


def enqueue(workspace: Workspace, turns: Sequence[Memory], start: int, *, accept: bool) -> int:
    """Keep the redacted turns from `start` on for the model. Return where those begin that it has not had before."""
    store, now = workspace.store, datetime.now(UTC)
    forgotten = Forgotten(store.ledger)

    def pieces(at: int) -> Iterator[Memory]:
        text = own_words(turns[at].text)
        for sentence in (each for each in sentences(text) if FORGOTTEN in each or forgotten.is_quoted_in(each)):
            text = text.replace(sentence, "")
        turn = replace(turns[at], id=turns[at].id or str(at + 1), created=turns[at].created or now)
        for piece in textwrap.wrap(text.strip(), _PIECE_CHARS, replace_whitespace=False):
            yield store.redactor.memory(replace(turn, text=piece, status="active" if accept else "proposed"))

    with store.lock():
        start = next((end for end in range(len(turns), start, -1) if _was_read(workspace, turns, end)), start)
        before = [each for at in range(max(0, start - _EARLIER_TURNS), start) for each in pieces(at)]
        for batch in _batches([each for at in range(start, len(turns)) for each in pieces(at)]):
            earlier = [replace(each, text=each.text[-_PIECE_CHARS // 6 :]) for each in before[-_EARLIER_TURNS:]]
            _write(store.layout.unread / f"{time.time_ns()}-{_hash(turns)}.jsonl", earlier=earlier, turns=batch)
            before = batch
        if start < len(turns):
            record_outcome(store, _hash(turns), [])
    return start


def is_waiting(workspace: Workspace, turns: Sequence[Memory]) -> bool:
    return any(workspace.layout.unread.glob(f"*-{_hash(turns)}.jsonl"))


def work_off(workspace: Workspace, written: list[Memory]) -> None:
    """Turn what waits into memories, oldest first, and add them to `written`. A fault of the model is raised."""
    store, fault = workspace.store, None
    with Lock(store.layout.state / "unread.lock")(_LOCK_SECONDS):
        for path in sorted(store.layout.unread.glob("*.jsonl")):
            failures = outcome_of(store, path.name) or 0
            try:
                written += _settle(workspace, path, gives_up=failures >= _ATTEMPTS)
            except BadReplyError as error:  # It may be these very turns that the model cannot cope with.
                record_outcome(store, path.name, failures + 1)
                fault = error
    if fault:
        raise fault


def _hash(turns: Sequence[Memory]) -> str:
    last = turns[-1:] if turns[-1].id and turns[-1].thread else turns[-_KNOWN_BY:]
    return digest(*(f"{each.thread} {each.id} {each.created} {each.author} {each.text}" for each in last))


def _was_read(workspace: Workspace, turns: Sequence[Memory], end: int) -> bool:
    made = outcome_of(workspace.store, _hash(turns[max(0, end - _KNOWN_BY) : end]))
    if not made or len(turns) > _EARLIER_TURNS or turns[-1].created:
        return made is not None
    # One undated exchange is said now. If what it gave has been replaced since, it is news again.
    was = workspace.read_one(lambda store: [each for name in made for each in lookup.by_id(store.catalog, name)])
    return not any(each.memory.status == "superseded" for each in was)


def _batches(turns: Sequence[Memory]) -> Iterator[list[Memory]]:
    batch: list[Memory] = []
    for turn in turns:
        if batch and sum(len(each.text.encode()) for each in (*batch, turn)) > _BATCH_BYTES:
            yield batch
            batch = []
        batch.append(turn)
    yield from [batch] * bool(batch)


def _write(path: Path, **parts: Sequence[Memory]) -> None:
    """Each memory has a line, as `forget` removes the lines that quote what is forgotten."""
    records = ((part, each.to_json()) for part, some in parts.items() for each in some)
    lines = ([part, {name: fields[name] for name in _KEPT if fields[name]}] for part, fields in records)
    write_atomically(path, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


def _read(path: Path) -> dict[str, list[Memory]]:
    parts: dict[str, list[Memory]] = {"earlier": [], "turns": [], "facts": []}
    for record in read_records(path):
        with suppress(ValueError, LookupError, TypeError):
            part, fields = record
            parts[part].append(Memory.from_json(fields))
    return parts


def _settle(workspace: Workspace, path: Path, *, gives_up: bool) -> list[Memory]:
    store, parts = workspace.store, _read(path)
    if parts["turns"] and not gives_up:
        facts = list(_extract(workspace, parts["earlier"], parts["turns"], path.name))
        with store.lock():
            if _read(path) == parts:  # Otherwise some of it has been forgotten meanwhile.
                _write(path, facts=facts)
        return _settle(workspace, path, gives_up=False)
    facts = [replace(each, status="proposed") if gives_up else each for each in parts["facts"]]
    near = [[] if gives_up else _nearest(workspace, fact) for fact in facts]
    compared = judge(workspace, [(it, [each.memory for each in some]) for it, some in zip(facts, near, strict=True)])

    def plan(transaction: Transaction) -> list[Memory]:
        kept = {each.id for each in _read(path)["facts"]}
        put = (_put(transaction, *each) for each in zip(facts, near, compared, strict=True) if each[0].id in kept)
        return list(filter(None, put))

    written = change(workspace, store.layout, plan) if facts else []
    record_outcome(store, path.stem.partition("-")[2], [each.id for each in written])
    delete(path)
    return written


def _extract(workspace: Workspace, earlier: list[Memory], turns: list[Memory], seed: str) -> Iterator[Memory]:
    def shown(turn: Memory) -> dict[str, object]:
        day = day_of(turn.created or datetime.now(UTC))
        return {"date": f"{day:%a %Y-%m-%d}", "by": turn.author, "text": turn.text}

    data = {"earlier": list(map(shown, earlier)), "turns": [{"turn": n, **shown(t)} for n, t in enumerate(turns, 1)]}
    for place, fact in enumerate(ask_for(workspace, "facts", data, "facts", Fact)[:_MOST_FACTS]):
        sources = [turn for number, turn in enumerate(turns, 1) if number in fact.turns]
        # An assistant may repeat what a web page has told it, so it is believed only on what it has found out.
        is_users = any((turn.author or "").casefold() not in ASSISTANTS for turn in sources)
        if not (sources and storable(fact.text) and (is_users or fact.category == "learning")):
            continue
        created = (sources[-1].created or datetime.now(UTC)) + timedelta(microseconds=place)
        yield Memory(
            id=new_id(created, seed, str(place)),
            text=storable(fact.text),
            category=fact.category if fact.category in _CATEGORIES else "fact",
            created=created,
            status="proposed" if fact.category == RULE else sources[-1].status,
            when=tuple(filter(None, (" ".join(storable(cue).split()) for cue in fact.when[:_MOST_CUES]))),
            evidence=tuple(dict.fromkeys(map(_place_of, sources))),
        )


def _place_of(turn: Memory) -> str:
    by, where = turn.author and f"by {turn.author}", turn.thread or turn.path
    return " ".join(filter(None, ("said", by, f"in turn {turn.id}", where and f"of {where}")))


def _nearest(workspace: Workspace, fact: Memory) -> list[Stored]:
    """Return the memories to compare a fact with. For a proposal, those that were rejected count too."""
    statuses = ("active", "proposed", "archived") if fact.status == "proposed" else ("active", "proposed")
    where = Filter(statuses=statuses, shareable=True, valid_at=datetime.now(UTC))
    # Turns of conversations are what facts come from, and no facts themselves.
    where = narrowed(workspace.layout, where, {"thread": None}, None, None)
    request = Request(query=fact.text, queries=fact.when, where=where, limit=_NEAR)
    return [each.stored for each in search(workspace, workspace.layouts("project"), request).passages]


def _put(transaction: Transaction, fact: Memory, near: list[Stored], verdict: Verdict | None) -> Memory | None:
    if lookup.by_id(transaction.catalog, fact.id) or Forgotten(transaction.store.ledger).is_quoted_in(fact.text):
        return None
    old = [near[number - 1] for number in verdict.replaces] if verdict else []
    if verdict and verdict.repeats:
        known = near[verdict.repeats - 1]
        is_outranked = (known.memory.status, fact.status) == ("proposed", "active") and not is_rule(known.memory)
        if not (old or is_outranked):
            transaction.count_repeat(known, fact.created or datetime.now(UTC))
            return None
        old += [known] * (known.own and known.memory.status != "archived")
    # A memory may have been edited, replaced or forgotten while the model was thinking.
    current = {each.ref: each.memory for each in lookup.by_refs(transaction.catalog, [each.ref for each in old])}
    old = [each for each in old if current.get(each.ref) == each.memory]
    # Only the user ends a rule, and what an assistant has found out displaces nothing unseen.
    if any(is_rule(each.memory) or fact.category == "learning" for each in old):
        fact = replace(fact, status="proposed")
    names = tuple(reference_to(Located(transaction.open_store, each)) for each in old)
    stored, is_repeat = remember(transaction, transaction.store.redactor.memory(replace(fact, supersedes=names)))
    return None if is_repeat else stored.memory
