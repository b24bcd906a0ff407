"""One memory with all that surrounds it, and lists of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import get_args

from indexer.catalog import lookup, timeline
from indexer.catalog.filters import Filter
from indexer.errors import NotAllowedError, UsageError
from indexer.memory import SUPERSEDED_BY, Memory, Status, as_utc, is_shareable
from indexer.text.link_names import wikilinks_to
from recall.arguments import choice
from recall.memories.resolve import Located, candidates, reference_to, resolve
from recall.memories.succession import is_approved
from recall.memories.surroundings import beside, section
from recall.results import Details, Event, Related, extended, opening
from recall.workspace.stores import OpenStore, Scope, Workspace

# A key such as `task` gathers thousands of values. `recall list --key` shows them all.
_MAX_VERSIONS = 50
_MOST_AROUND = 100


def get(workspace: Workspace, reference: str, *, around: int = 0, shareable: bool = False) -> Details:
    """Return one memory whole. With `shareable`, a private one is refused, and none is named in it."""
    if not isinstance(around, int) or not 0 <= around <= _MOST_AROUND:
        raise UsageError(f"around cannot be {around!r}; give a whole number from 0 to {_MOST_AROUND}")

    def work(open_stores: list[OpenStore]) -> Details:
        found = section(open_stores, reference) or resolve(open_stores, reference)
        if shareable:
            require_shareable(found.stored.memory)
        details = partial(_details, open_stores, shown=lambda each: not shareable or is_shareable(each.stored.memory))
        before, after = beside(found, around, shareable=shareable) if around else ([], [])
        return replace(details(found), before=list(map(details, before)), after=list(map(details, after)))

    return workspace.read(workspace.layouts("all"), [], work)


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
            for has_come, created, number in timeline.newest(open_store.catalog, where, end)
        ]
        page = [(-at, number) for _, _, at, number in sorted(keys, reverse=True)[offset:end]]
        loaded = []
        for at, open_store in enumerate(open_stores):
            stored = lookup.load(open_store.catalog, (number for home, number in page if home == at))
            loaded.append(iter(presented([Located(open_store, each) for each in stored])))
        return [next(loaded[at]) for at, _ in page]

    return workspace.read(workspace.layouts(scope), [], work)


def presented(found: Sequence[Located]) -> list[Memory]:
    """Return memories of one store as users see them, with the times that each was said again."""
    repeats = found[0].open_store.store.sightings.repeats([each.stored.ref for each in found]) if found else []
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


def _details(open_stores: list[OpenStore], found: Located, shown: Callable[[Located], bool]) -> Details:
    later, earlier = _follow(found, _later), _follow(found, _earlier)
    return extended(
        presented([found])[0],
        Details,
        scope=found.open_store.scope,
        own=found.stored.own,
        approved=is_approved(found.open_store.store, found.stored.memory),
        superseded_by=found.stored.successor or next((each.stored.memory.id for each in later), None),
        history=[
            *(related(each.stored.memory, "later") for each in reversed(later) if shown(each)),
            *(related(each.stored.memory, "earlier") for each in earlier if shown(each)),
        ],
        events=[
            Event(as_utc(datetime.fromisoformat(entry.at)), entry.action, entry.by)
            for entry in found.open_store.store.ledger
            if entry.ref == found.stored.ref
        ],
        backlinks=[related(each.stored.memory, kind) for each, kind in linking_to(open_stores, found) if shown(each)],
    )


def _follow(start: Located, step: Callable[[Located], list[Located]]) -> list[Located]:
    """Nearest first. Files can be edited into a circle, so none is visited twice."""
    path, seen = [start], {start.stored.ref}
    for found in path:
        for each in step(found) if len(path) <= _MAX_VERSIONS else ():
            if each.stored.ref not in seen:
                seen.add(each.stored.ref)
                path.append(each)
    return path[1:]


def _earlier(found: Located) -> list[Located]:
    return [each for name in found.stored.memory.supersedes for each in candidates([found.open_store], name)]


def _later(found: Located) -> list[Located]:
    if found.stored.memory.status != "superseded":
        return []
    if found.stored.successor:
        return candidates([found.open_store], found.stored.successor)[:1]
    naming = lookup.by_label(found.open_store.catalog, "supersedes", [found.stored.memory.id])
    stated = (link.to for link in found.stored.memory.links if link.kind == SUPERSEDED_BY)
    later = [Located(found.open_store, each) for each in naming]
    return (later or [each for name in stated for each in candidates([found.open_store], name)])[:1]
