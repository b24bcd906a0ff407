"""Removes memories for good."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.pipeline.upkeep import needs_purge, purge
from indexer.store.durable import write_atomically
from indexer.store.layout import Layout
from recall.memories.desk import Desk, change
from recall.memories.quotations import MIN_WORDS, marks_of, words_of
from recall.memories.resolve import copies, resolve
from recall.workspace import Shelf, Workspace

MASK = "[FORGOTTEN]"
_EVERYTHING = Filter(statuses=())
# Shorter text is not taken for a quotation where another memory has it.
_MIN_QUOTED_CHARS = 16
_PROBE_CHARS = 200
_PURGE_ATTEMPTS = 5


@dataclass
class Erased:
    forgotten: list[str] = field(default_factory=list)
    """Those named, and any other with the same text."""
    masked_in: list[str] = field(default_factory=list)
    """Recall's own memories that quoted one of them, and no longer do."""
    still_in: list[str] = field(default_factory=list)
    """Memories that hold the same words within a source's text or a longer sentence, and were left alone."""


def forget(workspace: Workspace, references: Sequence[str], *, everything: bool = False) -> Erased:
    """Nothing is forgotten unless every id is found."""
    if bool(references) == everything:
        raise UsageError("say what to forget: either some ids, or all")
    if everything:
        return _forget_all(workspace)

    def homes(shelves: list[Shelf]) -> dict[Layout, list[str]]:
        found = defaultdict(list)
        for reference in references:
            for each in copies(shelves, reference):
                found[each.shelf.store.layout].append(reference)
        return found

    erased = Erased()
    for layout, names in workspace.read(workspace.layouts("all"), [], homes).items():
        done = change(workspace, layout, partial(_forget_named, names))
        erased.forgotten += [name for name in done.forgotten if name not in erased.forgotten]
        erased.masked_in += done.masked_in
        erased.still_in += done.still_in
        _scrub(workspace, layout)
    return erased


def _forget_all(workspace: Workspace) -> Erased:
    """All that the store holds, and nothing of the global store unless that is the one."""
    store = workspace.store

    def plan(desk: Desk) -> Erased:
        everything = list(lookup.listing(desk.catalog, _EVERYTHING))
        for stored in _with_copies(desk, everything):
            _bury(desk, stored, marked=stored.own)
        for handoff in store.layout.handoffs.glob("*.md"):
            desk.then(handoff.unlink, True)
        return Erased([each.memory.id for each in everything])

    healing(store, [], partial(sync, store))
    erased = change(workspace, store.layout, plan)
    _scrub(workspace, store.layout)
    return erased


def _forget_named(references: Sequence[str], desk: Desk) -> Erased:
    """The ledger is written last, when nothing needs the text any more. From then on any sync completes the work."""
    named = [resolve([desk.shelf], reference).stored.memory for reference in references]
    traces = _Traces(named)
    doomed = [twin for memory in named for twin in lookup.by_content(desk.catalog, memory.content_hash)]
    own = list(lookup.listing(desk.catalog, replace(_EVERYTHING, own=True)))
    doomed += [each for each in own if traces.is_echoed_by(each.memory) and desk.written(each).status == "proposed"]
    doomed = _with_copies(desk, doomed)
    refs, ids = {each.ref for each in doomed}, dict.fromkeys(each.memory.id for each in doomed)
    erased = Erased(list(ids))
    masked = {}
    for stored in (each for each in own if each.ref not in refs and traces.masked(each.memory) != each.memory):
        masked[stored.ref] = traces.masked(desk.written(stored))
        desk.put(desk.store.redactor.memory(masked[stored.ref]), stored)
        erased.masked_in.append(stored.memory.id)
    for probe in traces.probes:
        for each in lookup.listing(desk.catalog, replace(_EVERYTHING, holding=probe)):
            if each.ref not in refs and probe.lower() in masked.get(each.ref, each.memory).text.lower():
                erased.still_in.append(each.memory.id)
    for stored in lookup.listing(desk.catalog, Filter(statuses=("superseded",))):
        if stored.successor in ids and stored.ref not in refs:
            desk.record("supersede", stored, by=stored.successor)
    for handoff in desk.store.layout.handoffs.glob("*.md"):
        desk.then(_Traces([each.memory for each in doomed]).clean, handoff)
    for stored in doomed:
        _bury(desk, stored, marked=True)
    return erased


def _with_copies(desk: Desk, memories: Sequence[Stored]) -> list[Stored]:
    return list(
        {
            each.ref: each
            for stored in memories
            for each in lookup.by_id(desk.catalog, stored.memory.id, copies=True)
            if each.memory.content_hash == stored.memory.content_hash
        }.values()
    )


def _bury(desk: Desk, stored: Stored, *, marked: bool) -> None:
    if stored.own:
        desk.file_of(stored)  # Its file will be deleted, so it must hold nothing else.
    desk.record("forget", stored, marks=marks_of(stored.memory) if marked else "")
    desk.withdraw_approval(stored.memory.id)


def _scrub(workspace: Workspace, layout: Layout) -> None:
    store = workspace.shelf(layout).store

    def work(catalog: Database) -> None:
        # A purge steps back if anyone has written to the ledger since the sync.
        for _ in range(_PURGE_ATTEMPTS):
            if needs_purge(store):
                sync(store, catalog)
                purge(store, catalog)
        if needs_purge(store):
            with store.table_lock(), store.lock():
                sync(store, catalog)
                purge(store, catalog)

    healing(store, [], work)


class _Traces:
    """Where the text of some memories shows in other text."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        self._ids = [memory.id for memory in memories]
        self._texts = [words for memory in memories if (words := words_of(memory.text))]
        self._titles = [words for memory in memories if (words := words_of(memory.title))]
        quotable = [memory.text.rstrip(".!?") for memory in memories if len(memory.text) >= _MIN_QUOTED_CHARS]
        self.probes = [text[:_PROBE_CHARS] for text in quotable]
        self._quotations = [re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE) for text in quotable]

    def is_echoed_by(self, proposal: Memory) -> bool:
        """Whether one of the two holds the other."""
        own = words_of(proposal.text)
        pairs = (sorted((own, text), key=len) for text in self._texts)
        return any(
            short == long or (len(short) >= MIN_WORDS and f" {' '.join(short)} " in f" {' '.join(long)} ")
            for short, long in pairs
        )

    def masked(self, memory: Memory) -> Memory:
        evidence = tuple(map(self._mask, memory.evidence))
        return replace(memory, text=self._mask(memory.text), title=self._mask(memory.title), evidence=evidence)

    def clean(self, handoff: Path) -> None:
        """A handoff may have cut or wrapped the text, so any line that shares a run of words with it goes."""
        lines = handoff.read_text("utf-8", "replace").split("\n")
        placed = [(word, number) for number, line in enumerate(lines) for word in words_of(line)]
        words = [word for word, _ in placed]
        runs = {run for text in (*self._texts, *self._titles) for run in _runs(text, min(MIN_WORDS, len(text)))}
        doomed = {number for number, line in enumerate(lines) if not set(self._ids).isdisjoint(_names_in(line))}
        for size in set(map(len, runs)):
            for at in (at for at, run in enumerate(_runs(words, size)) if run in runs):
                doomed.update(number for _, number in placed[at : at + size])
        if doomed:
            write_atomically(handoff, "\n".join(line for number, line in enumerate(lines) if number not in doomed))

    def _mask(self, text: str) -> str:
        for quotation in self._quotations:
            text = quotation.sub(_mask_if_whole, text)
        return text


def _mask_if_whole(found: re.Match[str]) -> str:
    """A longer sentence, such as "We deploy on Fridays and Mondays", says something of its own."""
    before, after = found.string[: found.start()].rstrip(" ")[-1:], found.string[found.end() :].lstrip(" ")[:1]
    return found[0] if before.isalnum() or after.isalnum() else MASK


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + size]) for at in range(len(words) - size + 1))


def _names_in(line: str) -> list[str]:
    return re.findall(r"[^\s\[\]()\"'`,]+", line)
