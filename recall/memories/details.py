"""One memory with all that surrounds it, and lists of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from indexer.memory import Memory, Status, as_utc
from recall.arguments import choice
from recall.memories.resolve import Located, candidates, reference_to, resolve
from recall.results import Details, Event, Related, extended
from recall.workspace.stores import OpenStore, Scope, Workspace

_OPENING_CHARS = 100
# A key such as `task` gathers thousands of values. `recall list --key` shows them all.
_MAX_VERSIONS = 50


def get(workspace: Workspace, reference: str) -> Details:
    return workspace.read(
        workspace.layouts("all"), [], lambda open_stores: _details(open_stores, resolve(open_stores, reference))
    )


def listed(workspace: Workspace, scope: Scope, where: Filter, status: str, limit: int | None) -> list[Memory]:
    """Newest first."""
    choice(status, (*get_args(Status), "expired", "all"), "status")
    if limit is not None and limit < 1:
        raise UsageError(f"the limit cannot be {limit}; give a whole number above 0")
    now = datetime.now(UTC)
    where = replace(
        where,
        statuses={"all": (), "expired": ("active",)}.get(status, (status,)),
        valid_at=now if status == "active" else None,
        expired_at=now if status == "expired" else None,
    )

    def work(open_stores: list[OpenStore]) -> list[Memory]:
        rows = [
            [Located(open_store, each) for each in lookup.listing(open_store.catalog, where, limit)]
            for open_store in open_stores
        ]
        memories = [memory for found in rows for memory in presented(found)]
        return sorted(memories, key=lambda memory: memory.created or now, reverse=True)[:limit]

    return workspace.read(workspace.layouts(scope), [], work)


def presented(found: Sequence[Located]) -> list[Memory]:
    """Memories of one store as users see them, with the times that each was said again."""
    repeats = found[0].open_store.store.sightings.repeats([each.stored.ref for each in found]) if found else []
    return [
        replace(memory, seen_count=memory.seen_count + seen[0], last_seen=max(seen[1], memory.last_seen or seen[1]))
        if seen
        else memory
        for memory, seen in zip((each.memory for each in found), repeats, strict=True)
    ]


def related(memory: Memory, kind: str) -> Related:
    return Related(memory.id, kind, memory.status, opening(memory))


def opening(memory: Memory) -> str:
    text = " ".join(memory.text[: 4 * _OPENING_CHARS].split())
    return text if len(text) <= _OPENING_CHARS else text[: _OPENING_CHARS - 1].rstrip() + "…"


def linking_to(open_stores: list[OpenStore], found: Located) -> list[tuple[Located, str]]:
    """Each memory that links to this one, or to one that it has replaced, with the kind of link."""
    names = {reference_to(found), *(each.stored.memory.id for each in [found, *_follow(found, _earlier)])}
    return [
        (Located(open_store, stored), next(link.kind for link in stored.memory.links if link.to in names))
        for open_store in open_stores
        for stored in lookup.by_label(open_store.catalog, "link", names)
        if stored.ref != found.stored.ref
    ]


def latest(found: Located) -> Located:
    return [found, *_follow(found, _later)][-1]


def _details(open_stores: list[OpenStore], found: Located) -> Details:
    later, earlier = _follow(found, _later), _follow(found, _earlier)
    return extended(
        presented([found])[0],
        Details,
        scope=found.open_store.scope,
        superseded_by=found.stored.successor or next((each.stored.memory.id for each in later), None),
        history=[
            *(related(each.stored.memory, "later") for each in reversed(later)),
            *(related(each.stored.memory, "earlier") for each in earlier),
        ],
        events=[
            Event(as_utc(datetime.fromisoformat(entry.at)), entry.action, entry.by)
            for entry in found.open_store.store.ledger
            if entry.ref == found.stored.ref
        ],
        backlinks=[related(each.stored.memory, kind) for each, kind in linking_to(open_stores, found)],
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
    return [Located(found.open_store, each) for each in naming[:1]]
