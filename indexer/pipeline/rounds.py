"""One round of the sources, which lists only the groups of files whose fingerprints have changed.

A round with a deadline begins where the last one stopped looking at files. When most of its time has gone
it goes on by names alone, which still shows every file that has come, gone or been replaced.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import heappop, heappush, nlargest
from math import inf

from indexer.catalog.groups import GroupRow
from indexer.memory import digest
from indexer.sources import groups
from indexer.sources.walk import Folder, Group, Walk
from indexer.store.layout import Layout
from indexer.store.sources import Source

Place = tuple[int, ...]
"""Where a folder or a group comes in the order of the walk. It holds no name, as a name may hold a secret."""

_PLACE_FILE = "round"
_SHARE_FOR_FILES = 0.6
# The groups that changed last hold the logs and notes in use, so their files are looked at in every round.
_BUSY_GROUPS = 8


@dataclass
class Listed:
    """A group whose files have to be compared with the catalog."""

    place: Place
    files: dict[str, str]
    """Their stamps by path."""
    row: GroupRow | None = None
    """Its fingerprints, if they could be taken. It lacks the keys of the files."""


@dataclass
class Round:
    walks: list[Walk]
    listed: list[Listed] = field(default_factory=list)
    unchanged: set[str] = field(default_factory=set)
    complete: bool = True
    """Whether it reached every folder."""
    resume_at: Place = ()


def make_round(
    sources: Sequence[tuple[Source, str]],
    trusted: Mapping[str, GroupRow],
    start: Place = (),
    deadline: float = inf,
) -> Round:
    """Each source comes with its tag, and a place begins with its source's index."""
    result = Round([Walk(source.path, transcripts=source.transcripts) for source, _ in sources])
    # Which source reads a file depends on all of them.
    salt = digest(*(f"{tag} {source.transcripts}" for source, tag in sources if not source.own))
    busy = {row.key for row in nlargest(_BUSY_GROUPS, trusted.values(), key=lambda row: row.newest)}
    names_from = deadline * _SHARE_FOR_FILES + time.monotonic() * (1 - _SHARE_FOR_FILES)
    pending: list[tuple[bool, Place, Folder | Group]] = []

    def schedule(place: Place, item: Folder | Group) -> None:
        heappush(pending, (place < start[: len(place)], place, item))

    def check(place: Place, group: Group) -> None:
        (source, tag), entries = sources[place[0]], group.entries
        key, names = groups.key_of(entries, salt + tag), groups.names_of(entries, group.folder.context)
        known = trusted.get(key)
        is_alike = known is not None and known.names == names
        by_name_alone = is_alike and result.resume_at and key not in busy
        stamps = None if by_name_alone else groups.stamps_of(entries, every_type=source.transcripts)
        if by_name_alone or (is_alike and known and stamps and stamps.fingerprint == known.stamps):
            result.unchanged.add(key)
        else:
            row = stamps and GroupRow(key, tag, names, *stamps, files="")
            result.listed.append(Listed(place, result.walks[place[0]].record(group), row))

    for at, walk in enumerate(result.walks):
        if top := walk.top():
            schedule((at,), top)
        else:
            result.listed.append(Listed((at,), walk.listing.files))
    has_begun = False  # Each round checks at least one group, so that rounds always get somewhere.
    while pending:
        _, place, item = heappop(pending)
        if has_begun and (now := time.monotonic()) > min(names_from, deadline):
            result.resume_at = result.resume_at or place
            if now > deadline:
                result.complete = False
                break
        if isinstance(item, Group):
            check(place, item)
            has_begun = True
        else:
            for at, each in enumerate(result.walks[place[0]].open(item)):
                schedule((*place, at), each)
    result.listed.sort(key=lambda each: each.place)
    return result


def read_place(layout: Layout) -> Place:
    try:
        return tuple(map(int, (layout.index / _PLACE_FILE).read_bytes().split()))
    except (OSError, ValueError):
        return ()


def save_place(layout: Layout, place: Place) -> None:
    """Note where the next round begins. Any place will do, so this needs neither the lock nor to succeed."""
    with suppress(OSError):
        (layout.index / _PLACE_FILE).write_text(" ".join(map(str, place)), "ascii")
