"""Compares the sources on disk with the catalog's list of files, listing only the groups that have changed.

A scan with a deadline begins where the last one stopped looking at files. When most of its time has gone
it goes on by names alone, which still shows every file that has come, gone or been replaced.
"""

import os
import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush, nlargest
from math import inf
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

from indexer.catalog import files
from indexer.catalog.database import Database
from indexer.catalog.files import GroupRow, read_groups
from indexer.errors import Notice
from indexer.memory import digest
from indexer.store.layout import Layout
from indexer.store.store import Source, Store
from indexer.walk import Folder, Group, Walk, key_of, names_of, size_in, stamps_of, walk

_SOURCE_TAG_LENGTH = 8
_Known = dict[str, tuple[str, bool, str]]

Place = tuple[int, ...]
"""Where a folder or a group comes in the order of the walk. It holds no name, as a name may hold a secret."""

_PLACE_FILE = "resume"
_SHARE_FOR_FILES = 0.6
# The groups that changed last hold the logs and notes in use, so their files are looked at in every scan.
_BUSY_GROUPS = 8

_UNREADABLE = "absent or unreadable, or empty, so its memories are kept; check it"
_REFUSED = "config.toml names it, but it is outside the project; name it to `recall index` to allow it"


@dataclass
class _Listed:
    """A group whose files have to be compared with the catalog."""

    place: Place
    files: dict[str, str]
    """Their stamps by path."""
    row: GroupRow | None = None
    """Its fingerprints, if they could be taken. It lacks the keys of the files."""


@dataclass
class _Walked:
    walks: list[Walk]
    listed: list[_Listed] = field(default_factory=list)
    unchanged: set[str] = field(default_factory=set)
    complete: bool = True
    """Whether it reached every folder."""
    resume_at: Place = ()


class Changed(NamedTuple):
    key: str
    path: str
    source: Source
    stamp: str
    known_stamp: str | None

    @property
    def size(self) -> int:
        return size_in(self.stamp)

    @property
    def new_bytes(self) -> int:
        """By how much it has grown, or else its size."""
        growth = self.size - size_in(self.known_stamp or "")
        return growth if growth > 0 else self.size


@dataclass
class Scan:
    """Its paths are real ones, not yet redacted."""

    changed: list[Changed] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)
    """The stamp of each catalogued file that is no longer in any source, by key."""
    unreachable: list[str] = field(default_factory=list)
    """The keys of files that may still exist, in a place that cannot be listed now."""
    files: int = 0
    complete: bool = True
    """False if time ran out after a sign of change, whose extent is then unknown."""
    groups: list[GroupRow] = field(default_factory=list)
    """New fingerprints, each of which holds once its group's changed files have been read."""
    outdated_groups: set[str] = field(default_factory=set)
    skipped: list[Notice] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    problems: list[Notice] = field(default_factory=list)


def file_key(name: str) -> str:
    return digest(name)[:20]


def scan(store: Store, catalog: Database, deadline: float | None = None) -> Scan:
    """Compare the sources with the catalog.

    With a deadline, pass over the groups of files that are unchanged, and so over their notices.
    """
    sources = [(source, _source_tag(store, source)) for source in _in_reading_order(store)]
    # One snapshot from before the sources are read, so that a file which a writer adds meanwhile cannot look deleted.
    with catalog.transaction():
        (keys, unfinished), recorded = files.keys(catalog), read_groups(catalog)
        held = keys - unfinished if unfinished else keys
        trusted = {key: row for key, row in recorded.items() if deadline and held.issuperset(row.files.split())}
        if deadline is None:
            walked = _walk(sources, trusted)
        else:
            walked = _walk(sources, trusted, start := _read_place(store.layout), deadline)
            if walked.resume_at != start:
                _save_place(store.layout, walked.resume_at)
        result = _Comparison(store, catalog, keys).run(sources, walked, trusted)
    seen = walked.unchanged | {each.row.key for each in walked.listed if each.row}
    result.outdated_groups = recorded.keys() - seen if walked.complete else set()
    result.groups = [row for row in result.groups if row != recorded.get(row.key)]
    result.problems += [Notice(name, _REFUSED) for name in store.refused_sources]
    return result


def scan_own(store: Store, catalog: Database) -> Scan:
    sources = [(source, "") for source in store.own_sources]
    with catalog.transaction():
        keys, _ = files.keys(catalog, own_only=True)
        return replace(_Comparison(store, catalog, keys).run(sources, _walk(sources, {}), {}), groups=[])


def scan_written(store: Store, catalog: Database, paths: Iterable[Path]) -> Scan:
    """Compare only these of Recall's own files, which may have been deleted."""
    result, layout = Scan(), store.layout
    for path in map(str, paths):
        key = file_key(layout.name_of(path))
        known, stamp = files.row(catalog, key), None if layout.is_merged(Path(path)) else stamp_of(Path(path))
        if stamp:
            source = Source(Path(path).parent, own=True)
            result.changed.append(Changed(key, path, source, stamp, known.stamp if known else None))
        elif known:
            result.gone[key] = known.stamp
    return result


def stamp_of(path: Path) -> str | None:
    """Return the stamp that a scan would give one of Recall's own Markdown files, or None if it is gone."""
    return walk(path).files.get(str(path))


def is_absent(store: Store, catalog: Database, source: Source) -> bool:
    """Return whether a source is missing, or is as empty as a mount point whose disk has gone.

    A folder in the project whose last note has been deleted is simply empty.
    """
    try:
        if source.own or not S_ISDIR(source.path.stat().st_mode) or any(source.path.iterdir()):
            return False
    except OSError:
        return True
    held = files.of_source(catalog, store.redactor.text(store.layout.name_of(str(source.path))))
    return len(held) > (1 if source.path.is_relative_to(store.layout.project) else 0)


class _Comparison:
    """Holds what a scan has listed against the catalog's files, whose keys are `known`."""

    def __init__(self, store: Store, catalog: Database, known: set[str]) -> None:
        self._store, self._catalog, self._known = store, catalog, known
        self._result = Scan()
        self._found: set[str] = set()
        self._unreadable: list[str] = []

    def run(self, sources: list[tuple[Source, str]], walked: _Walked, trusted: dict[str, GroupRow]) -> Scan:
        result, found = self._result, self._found
        listed = {each.row.key for each in walked.listed if each.row}
        # What a scan did not reach is taken to be as it was.
        unchanged = [trusted[key] for key in (walked.unchanged if walked.complete else trusted.keys() - listed)]
        for at, ((source, tag), steps) in enumerate(zip(sources, walked.walks, strict=True)):
            found.update(" ".join(row.files for row in unchanged if row.source == tag).split())
            for group in walked.listed:
                if group.place[0] == at:
                    self._compare(group, source, tag)
            listing = steps.finish()
            result.skipped += listing.skipped
            result.unsupported += (path for path in listing.unsupported if not (source.own and path.endswith(".tmp")))
            self._unreadable += listing.unreadable
        result.files = len(found)
        result.skipped = [each for each in result.skipped if self._key(each.path) not in found]
        missing = files.known(self._catalog, self._known - found) if walked.complete else {}
        if missing:
            self._unreadable += (str(each.path) for each, _ in sources if is_absent(self._store, self._catalog, each))
        unreadable = list(dict.fromkeys(self._unreadable))
        removable = {str(each.path) for each, _ in sources if not each.own}
        for path in unreadable:
            remedy = f", or run `recall sources --remove {shlex.quote(path)}`" if path in removable else ""
            result.problems.append(Notice(path, _UNREADABLE + remedy))
        _sort_missing(self._store, missing, unreadable, result)
        result.complete = walked.complete or not (listed or result.changed)
        return result

    def _compare(self, group: _Listed, source: Source, tag: str) -> None:
        layout = self._store.layout
        if source.path == layout.unmerged:  # Which of these count depends on another folder, so no fingerprint holds.
            group = _Listed(
                group.place, {path: at for path, at in group.files.items() if not layout.is_merged(Path(path))}
            )
        keys = list(map(self._key, group.files))
        known, unreadable = files.known(self._catalog, keys), len(self._unreadable)
        for key, (path, stamp) in zip(keys, group.files.items(), strict=True):
            row = known.get(key)
            if key not in self._found and not (row and row[0] == stamp + tag and row[1]):
                if not os.access(path, os.R_OK) and os.path.exists(path):
                    self._unreadable.append(path)
                    continue
                self._result.changed.append(Changed(key, path, source, stamp + tag, row[0] if row else None))
            self._found.add(key)
        if group.row and len(self._unreadable) == unreadable:
            self._result.groups.append(group.row._replace(files=" ".join(keys)))

    def _key(self, path: str) -> str:
        return file_key(self._store.layout.name_of(path))


def _source_tag(store: Store, source: Source) -> str:
    """Part of a file's stamp: ids depend on the source, so a file that passes to another one is read again."""
    return "" if source.own else "@" + file_key(store.layout.name_of(str(source.path)))[:_SOURCE_TAG_LENGTH]


def _in_reading_order(store: Store) -> list[Source]:
    """Return the sources in order. Where they overlap, the first to list a file reads it.

    A source that is absent from within another has simply been deleted there, and is left out.
    """
    sources = sorted(store.sources, key=lambda source: not source.transcripts)
    present = {source.path for source in sources if os.path.exists(source.path)}
    reachable = (each for each in sources if each.path in present or present.isdisjoint(each.path.parents))
    return [*store.own_sources, *reachable]


def _sort_missing(store: Store, missing: _Known, unreadable: list[str], into: Scan) -> None:
    """Sort the missing files into those that are gone, and those whose place cannot be listed now."""
    names = [store.redactor.text(store.layout.name_of(path)) for path in unreadable]
    prefixes = tuple(f"{name}/" for name in names)
    project_unreadable = os.fspath(store.layout.project) in unreadable
    for key, (stamp, _, path) in missing.items():
        if project_unreadable or f"{path}/".startswith(prefixes):
            into.unreachable.append(key)
        else:
            into.gone[key] = stamp


def _walk(
    sources: Sequence[tuple[Source, str]],
    trusted: Mapping[str, GroupRow],
    start: Place = (),
    deadline: float = inf,
) -> _Walked:
    """List the sources. Each comes with its tag, and a place begins with its source's index."""
    result = _Walked([Walk(source.path, transcripts=source.transcripts) for source, _ in sources])
    # Which source reads a file depends on all of them.
    salt = digest(*(f"{tag} {source.transcripts}" for source, tag in sources if not source.own))
    busy = {row.key for row in nlargest(_BUSY_GROUPS, trusted.values(), key=lambda row: row.newest)}
    names_from = deadline * _SHARE_FOR_FILES + time.monotonic() * (1 - _SHARE_FOR_FILES)
    pending: list[tuple[bool, Place, Folder | Group]] = []

    def schedule(place: Place, item: Folder | Group) -> None:
        heappush(pending, (place < start[: len(place)], place, item))

    def check(place: Place, group: Group) -> None:
        (source, tag), entries = sources[place[0]], group.entries
        key, names = key_of(entries, salt + tag), names_of(entries, group.folder.context)
        known = trusted.get(key)
        is_alike = known is not None and known.names == names
        by_name_alone = is_alike and result.resume_at and key not in busy
        stamps = None if by_name_alone else stamps_of(entries, every_type=source.transcripts)
        if by_name_alone or (is_alike and known and stamps and stamps.fingerprint == known.stamps):
            result.unchanged.add(key)
        else:
            row = stamps and GroupRow(key, tag, names, *stamps, files="")
            result.listed.append(_Listed(place, result.walks[place[0]].record(group), row))

    for at, steps in enumerate(result.walks):
        if top := steps.top():
            schedule((at,), top)
        else:
            result.listed.append(_Listed((at,), steps.listing.files))
    has_begun = False  # Each scan checks at least one group, so that scans always get somewhere.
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


def _read_place(layout: Layout) -> Place:
    try:
        return tuple(map(int, (layout.index / _PLACE_FILE).read_bytes().split()))
    except (OSError, ValueError):
        return ()


def _save_place(layout: Layout, place: Place) -> None:
    """Note where the next scan begins. Any place will do, so this needs neither the lock nor to succeed."""
    with suppress(OSError):
        (layout.index / _PLACE_FILE).write_text(" ".join(map(str, place)), "ascii")
