"""Reads memories: the one that an id means, all that surrounds it, lists of them, and the hits of a search."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from indexer.catalog import lookup, totals
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import AmbiguousIdError, NotAllowedError, NotFoundError, RecallError, UsageError
from indexer.memory import SUPERSEDED_BY, Memory, Status, as_utc, is_rule, is_shareable
from indexer.pipeline.scan import file_key
from indexer.readers import read, text_of
from indexer.redaction import hide_private, policy
from indexer.redaction.private import PRIVATE
from indexer.text.headings import page_name, section_at, wikilink, wikilinks_to
from recall.arguments import choice
from recall.memories.staleness import why_stale
from recall.results import OWN_SOURCE, Details, Event, Hit, Learned, Related, SearchResult, extended, opening
from recall.stores.workspace import OpenStore, Scope, Workspace, on_snapshot

if TYPE_CHECKING:  # Only a search pays for loading its modules.
    from recall.search.passages import Passage
    from recall.search.query import Request

_PLACE = re.compile(r"(.+):([0-9]{1,9})", re.DOTALL)

# A key such as `task` gathers thousands of values. `recall list --key` shows them all.
_MAX_VERSIONS = 50
_MOST_AROUND = 100
_MOST_NAMED = 20
# An agent is given no more at once, so a line beyond that would not be among what it reads.
_LONG_SECTION_CHARS, _LEAD_CHARS = 12_000, 2000

# It stands for the "<" of a tag while secrets are masked, which would otherwise hide the span again.
_STAND_IN = "\ue000"
_TAG_OPENING = re.compile(r"<(?=\s*/?\s*private)", re.IGNORECASE)
_END = "\nend"


class Located(NamedTuple):
    open_store: OpenStore
    stored: Stored

    @property
    def memory(self) -> Memory:
        """The memory, with a path that opens from the working directory."""
        return replace(self.stored.memory, path=self.open_store.path_of(self.stored.memory.path))


def resolve(open_stores: list[OpenStore], reference: str) -> Located:
    """Find the memory that an id, a `[[wikilink]]` or `path#id` means."""
    return copies(open_stores, reference)[0]


locate = on_snapshot(resolve)


def copies(open_stores: list[OpenStore], reference: str) -> list[Located]:
    """Return the memory in each store that has it, an active one first."""
    clean = open_stores[0].store.redactor.text(str(reference))
    if not (found := candidates(open_stores, clean)):
        raise NotFoundError(f"no memory has the id {clean!r}; {_ids_in_file(open_stores, clean)}")
    if len({each.stored.memory.content_hash for each in found}) > 1:
        choices = ", ".join(repr(f"{each.memory.path}#{each.memory.id}") for each in found)
        raise AmbiguousIdError(f"several memories have the id {clean!r}; name one of {choices}")
    return sorted(found, key=lambda each: each.stored.memory.status != "active")


def _ids_in_file(open_stores: list[OpenStore], name: str) -> str:
    """Say which ids a file of this name holds, as a PDF has one for each page. An agent may read this."""
    held = (it for each in open_stores for it in lookup.in_file(each.catalog, _file_named(each, name)))
    if not (ids := [each.memory.id for each in held if is_shareable(each.memory)]):
        return "`recall search` shows ids"
    more = f", and {len(ids) - _MOST_NAMED:,} more that `recall list --file` shows" * (len(ids) > _MOST_NAMED)
    return f"name those that you mean of the file's: {', '.join(ids[:_MOST_NAMED])}{more}"


def _file_named(open_store: OpenStore, name: str) -> str:
    return file_key(open_store.store.layout.name_given(name))


def candidates(open_stores: list[OpenStore], reference: str) -> list[Located]:
    """Return every memory that `reference` could mean."""
    return [Located(open_store, stored) for open_store in open_stores for stored in _candidates(open_store, reference)]


def named_in(open_store: OpenStore, *references: str) -> list[Stored]:
    return [stored for reference in references for stored in _candidates(open_store, reference)]


def reference_to(found: Located) -> str:
    """Return what a file should call it: its id, unless another memory has that too."""
    memory = found.stored.memory
    return memory.id if len(lookup.by_id(found.open_store.catalog, memory.id)) == 1 else f"{memory.path}#{memory.id}"


def _candidates(open_store: OpenStore, reference: str) -> list[Stored]:
    if found := lookup.by_id(open_store.catalog, reference):
        return found
    if reference.startswith("[[") and reference.endswith("]]"):
        return _named(open_store, wikilink(reference[2:-2]))
    for at in (at for at, character in enumerate(reference) if character == "#"):
        path, memory_id = reference[:at], reference[at + 1 :]
        paths = (path, open_store.store.layout.name_of(os.path.abspath(path)))
        named = lookup.by_id(open_store.catalog, memory_id, copies=True)
        found += [each for each in named if each.memory.path in paths]
    return found or lookup.only_in_file(open_store.catalog, _file_named(open_store, reference))


def _named(open_store: OpenStore, link: str) -> list[Stored]:
    """Return the notes that a wikilink means. A file's name counts for more than a title or an alias."""
    found = lookup.by_label(open_store.catalog, "name", [link])
    return [each for each in found if wikilink(page_name(os.path.basename(each.memory.path))) == link] or found


def section(open_stores: list[OpenStore], reference: str) -> Located | None:
    """Return the memory at `PATH:LINE`, cut down to that section. A memory with that very id comes first."""
    place = _PLACE.fullmatch(str(reference))
    if not place or any(lookup.by_id(each.catalog, place[0]) for each in open_stores):
        return None
    for open_store in open_stores:
        if number := lookup.at_line(open_store.catalog, _file_named(open_store, place[1]), int(place[2])):
            (stored,) = lookup.load(open_store.catalog, [number])
            return Located(open_store, stored._replace(memory=_cut_to(stored.memory, int(place[2]))))
    return None


def _cut_to(memory: Memory, line: int) -> Memory:
    """Return the section around a line. A very long one starts shortly before the line, and not at its top."""
    text, first, _ = section_at(memory, line)
    if memory.verbatim and len(text) > _LONG_SECTION_CHARS:
        at = len(text) - len(text.split("\n", max(0, line - first))[-1])
        start = text.find("\n", at - _LEAD_CHARS) + 1 if at > _LEAD_CHARS else 0
        text, first = text[start:], first + text.count("\n", 0, start)
    return replace(memory, text=text, line=first)


@on_snapshot
def get(open_stores: list[OpenStore], reference: str, *, around: int = 0, shareable: bool = False) -> Details:
    """Return one memory whole. With `shareable`, a private one is refused, and none is named in it."""
    if not isinstance(around, int) or not 0 <= around <= _MOST_AROUND:
        raise UsageError(f"around cannot be {around!r}; give a whole number from 0 to {_MOST_AROUND}")
    found = section(open_stores, reference) or resolve(open_stores, reference)
    if shareable:
        require_shareable(found.stored.memory)
    details, catalog = partial(_details, open_stores, shareable=shareable), found.open_store.catalog
    sides = lookup.beside(catalog, found.stored.number, Filter(shareable=shareable), around) if around else ([], [])
    before, after = ([details(Located(found.open_store, it)) for it in lookup.load(catalog, side)] for side in sides)
    return replace(details(found), before=before, after=after)


def require_shareable(memory: Memory) -> None:
    if not is_shareable(memory):
        raise NotAllowedError(f"{memory.id} is private; only the user can read or change it")


def listed(
    workspace: Workspace, scope: Scope, where: Filter, status: str, limit: int | None, offset: int = 0
) -> list[Memory]:
    """Return the memories that pass a filter, newest first."""
    choice(status, (*get_args(Status), "expired", "all"), "status")
    if limit is not None and limit < 1:
        raise UsageError(f"the limit cannot be {limit}; give a whole number above 0")
    if offset < 0:
        raise UsageError(f"the offset cannot be {offset}; give a whole number from 0")
    now, end = datetime.now(UTC), limit and offset + limit
    where = replace(
        where,
        statuses={"all": (), "expired": ("active",)}.get(status, (status,)),
        valid_at=now if status == "active" else None,
        expired_at=now if status == "expired" else None,
    )

    def work(open_stores: list[OpenStore]) -> list[Memory]:
        # Only the page itself is loaded, so that a late one costs little more than the first.
        keys = [
            (has_come, created, -at, number)
            for at, open_store in enumerate(open_stores)
            for has_come, created, number in totals.newest(open_store.catalog, where, end)
        ]
        page = [(-at, number) for _, _, at, number in sorted(keys, reverse=True)[offset:end]]
        loaded = []
        for at, open_store in enumerate(open_stores):
            stored = lookup.load(open_store.catalog, (number for home, number in page if home == at))
            loaded.append(iter(presented([Located(open_store, each) for each in stored])))
        return [next(loaded[at]) for at, _ in page]

    return workspace.read(scope, work)


def oldest_first(open_store: OpenStore, where: Filter) -> list[Located]:
    return [Located(open_store, each) for each in lookup.listing(open_store.catalog, where)][::-1]


def presented(found: Sequence[Located]) -> list[Memory]:
    """Return memories of one store as users see them, with the times that each was said again."""
    repeats = found[0].open_store.store.seen.repeats([each.stored.ref for each in found]) if found else []
    return [
        replace(memory, seen_count=memory.seen_count + seen[0], last_seen=max(seen[1], memory.last_seen or seen[1]))
        if seen
        else memory
        for memory, seen in zip((each.memory for each in found), repeats, strict=True)
    ]


def related(memory: Memory, kind: str) -> Related:
    return Related(memory.id, kind, memory.status, opening(memory))


def linking_to(open_stores: list[OpenStore], found: Located) -> list[tuple[Located, str]]:
    """Return each memory that links to this one, or to one that it has replaced, with the kind of link."""
    names = {reference_to(found), *(each.stored.memory.id for each in [found, *_follow(found, _earlier)])}
    names.update(() if found.stored.own else wikilinks_to(found.stored.memory))
    return [
        (Located(open_store, stored), next(link.kind for link in stored.memory.links if link.to in names))
        for open_store in open_stores
        for stored in lookup.by_label(open_store.catalog, "link", names)
        if stored.ref != found.stored.ref
    ]


def latest(found: Located) -> Located:
    return [found, *_follow(found, _later)][-1]


def shareable_of(open_stores: list[OpenStore], others: Sequence[Related]) -> list[Related]:
    """Leave out those whose id may mean a private memory."""
    return [it for it in others if all(is_shareable(each.stored.memory) for each in candidates(open_stores, it.id))]


def _details(open_stores: list[OpenStore], found: Located, shareable: bool) -> Details:
    def shown(others: Iterable[tuple[Located, str]]) -> list[Related]:
        pairs = ((each.stored.memory, kind) for each, kind in others)
        return [related(memory, kind) for memory, kind in pairs if is_shareable(memory) or not shareable]

    later, earlier, similar = _follow(found, _later), _follow(found, _earlier), list[Related]()
    if found.stored.memory.status == "proposed":  # Its reviewer is to see what it may repeat, contradict or update.
        from recall.search.updates import around

        similar = around(found.open_store, found.stored, None)
    return extended(
        presented([found])[0],
        Details,
        scope=found.open_store.scope,
        own=found.stored.own,
        approved=found.open_store.store.trust.approves(found.stored.memory),
        stale=why_stale(found.open_store, found.stored.memory),
        superseded_by=found.stored.successor or next((each.stored.memory.id for each in later), None),
        history=shown((each, "later") for each in reversed(later)) + shown((each, "earlier") for each in earlier),
        events=[
            Event(as_utc(datetime.fromisoformat(entry.at)), entry.action, entry.by)
            for entry in found.open_store.store.ledger
            if entry.ref == found.stored.ref
        ],
        backlinks=shown(linking_to(open_stores, found)),
        similar=shareable_of([found.open_store], similar) if shareable else similar,
    )


def _follow(start: Located, step: Callable[[OpenStore, Stored], list[Stored]]) -> list[Located]:
    """Return the versions that the steps lead to, nearest first. None is visited twice."""
    path, seen = [start], {start.stored.ref}
    for found in path:
        for each in step(*found) if len(path) <= _MAX_VERSIONS else ():
            if each.ref not in seen:
                seen.add(each.ref)
                path.append(Located(found.open_store, each))
    return path[1:]


def _earlier(open_store: OpenStore, stored: Stored) -> list[Stored]:
    return named_in(open_store, *stored.memory.supersedes)


def _later(open_store: OpenStore, stored: Stored) -> list[Stored]:
    if stored.memory.status != "superseded":
        return []
    if stored.successor:
        return named_in(open_store, stored.successor)[:1]
    stated = (link.to for link in stored.memory.links if link.kind == SUPERSEDED_BY)
    return (lookup.by_label(open_store.catalog, "supersedes", [stored.memory.id]) or named_in(open_store, *stated))[:1]


def with_private(workspace: Workspace, reference: str) -> str:
    """Return the memory's text with its private spans. Secrets within them are still masked."""
    if os.environ.get("RECALL_SHOW_PRIVATE") != "1":
        raise UsageError("--show-private needs RECALL_SHOW_PRIVATE=1 in the environment too")
    found = locate(workspace, reference)
    memory, store = found.stored.memory, found.open_store.store
    if PRIVATE not in memory.text:
        return memory.text
    path = store.layout.project / memory.path
    if memory.verbatim:
        raw = _lines_of(path, memory.line - 1, memory.line + memory.text.count("\n"))
    else:
        on_line = (each.text for each in read(path, memory.path, transcripts=True) if each.line == memory.line)
        raw = next((text for text in on_line if store.redactor.text(text) == memory.text), "")
    if not raw:
        raise RecallError(f"{found.memory.path} no longer has this memory in its place; run `recall index`")
    return store.redactor.text(_TAG_OPENING.sub(_STAND_IN, raw)).replace(_STAND_IN, "<")


def _lines_of(path: Path, start: int, end: int) -> str:
    """Return these lines of a file, and more if a private span is still open at their end."""
    lines = text_of(path).split("\n")
    while end < len(lines) and not hide_private("\n".join(lines[start:end]) + _END).endswith(_END):
        end += 1
    return "\n".join(lines[start:end]).rstrip()


def timeline(workspace: Workspace, *, shareable: bool) -> list[Learned]:
    from recall.search.legs import derived

    def count(open_store: OpenStore) -> list[tuple[str, str, str, str, int]]:
        catalog, where = open_store.catalog, Filter(statuses=(), shareable=shareable)
        # Counting reads every memory, so it is kept until one of them, or its status, changes.
        stamp = (catalog.path, catalog.next_chunk, catalog.removed_chunks, catalog.verdicts, where)
        return derived(open_store, "timeline", stamp, lambda: totals.by_day(catalog, where))

    return [row._replace(source=row.source or OWN_SOURCE) for row in map(Learned._make, workspace.read_one(count))]


def _neighbours(stores: list[OpenStore], request: Request, found: list[Passage], foreign: bool) -> dict[Passage, str]:
    """Follow one hop of links, through the search's own filters and up to its limit. Each has its origin's id."""
    from recall.search.passages import openings

    seen = {(each.store.scope, each.stored.ref) for each in found}
    score = min((each.probability for each in found), default=0.0) / 2  # Scores go on falling down the list.
    added: dict[Passage, str] = {}
    for origin in found:
        if foreign and origin.memory.sensitivity not in policy("cross-project").admits:
            continue  # Its links are as private as its text.
        for open_store, stored in _linked(stores, Located(origin.store, origin.stored)):
            if (open_store.scope, stored.ref) not in seen:
                seen.add((open_store.scope, stored.ref))
                for passage in openings(open_store, [stored.number], request.where):
                    passage.stored, passage.probability, passage.weak = stored, score, origin.weak
                    added[passage] = origin.memory.id
    return dict(list(added.items())[: request.limit])


def _linked(open_stores: list[OpenStore], origin: Located) -> Iterator[Located]:
    """Yield what a memory links to, or the successor of that, and what links to it."""
    for link in origin.stored.memory.links:
        yield from map(latest, candidates(open_stores, link.to))
    yield from (each for each, _ in linking_to(open_stores, origin))


def find(workspace: Workspace, request: Request, scope: Scope, *, expand: bool, project: str | None) -> SearchResult:
    """Search, and return the hits as the caller may see them. Those of another project pass its gate."""
    from recall.search.pipeline import search

    if project is None:
        layouts = workspace.layouts(scope)
    else:
        from recall.stores.projects import gated, granting

        layouts = granting(workspace, project)
    found = search(workspace, layouts, request)
    follow = partial(_neighbours, request=request, found=found.passages, foreign=project is not None)
    linked = workspace.read(layouts, follow) if expand else {}
    hits = {each: each.hit() for each in found.passages}
    hits |= {each: replace(each.hit(), linked_from=origin) for each, origin in linked.items()}
    if project is None:
        return found.result([_marked(hit, passage, request.where.shareable) for passage, hit in hits.items()])
    redactor = workspace.open_store(*layouts.values()).store.redactor
    found.warnings = [redactor.text(warning, "cross-project") for warning in found.warnings]
    return found.result([gated(hit, passage.stored, redactor) for passage, hit in hits.items()])


def _marked(hit: Hit, passage: Passage, whole: bool) -> Hit:
    """Mark what is stale, and an approved rule. An approval binds its text alone, so an agent gets just that."""
    memory = passage.memory
    if stale := why_stale(passage.store, memory, hit.text):
        hit = replace(hit, stale=stale)
    if not (is_rule(memory) and passage.store.store.trust.approves(memory)):
        return hit
    hit = replace(hit, approved=True)
    return replace(hit, title="", text=memory.text, line=memory.line) if whole else hit
