"""Compares the sources on disk with the catalog's list of files, listing only the groups that have changed.

A scan with a deadline begins where the last one stopped looking at files. When most of its time has gone
it goes on by names alone, which still shows every file that has come, gone or been replaced.
"""

import os
import shlex
import time
from collections.abc import Iterable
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
from indexer.walk import Folder, Group, Walk, size_in, walk

_SOURCE_TAG_LENGTH = 8

Place = tuple[int, ...]
"""Where a folder or a group comes in the order of the walk. It holds no name, as a name may hold a secret."""

_PLACE_FILE = "resume"
_SHARE_FOR_FILES = 0.6
# The groups that changed last hold the logs and notes in use, so their files are looked at in every scan.
_BUSY_GROUPS = 8

_UNREADABLE = "absent or unreadable, or empty, so its memories are kept; check it"
_REFUSED = "config.toml names it, but it is outside the project; name it to `recall index` to allow it"


class _Listed(NamedTuple):
    """A group whose files have to be compared with the catalog."""

    place: Place
    files: dict[str, str]
    """Their stamps by path."""
    row: GroupRow | None = None
    """Its fingerprints, if they could be taken. It lacks the keys of the files."""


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
        scanner = _Scanner(store, catalog, sources, trusted)
        if deadline is None:
            scanner.walk()
        elif (stop := scanner.walk(start := _read_place(store.layout), deadline)) != start:
            _save_place(store.layout, stop)
        result = scanner.compare(keys)
    result.outdated_groups = recorded.keys() - scanner.seen if scanner.complete else set()
    result.groups = [row for row in result.groups if row != recorded.get(row.key)]
    result.problems += [Notice(name, _REFUSED) for name in store.refused_sources]
    return result


def scan_own(store: Store, catalog: Database) -> Scan:
    scanner = _Scanner(store, catalog, [(source, "") for source in store.own_sources], {})
    with catalog.transaction():
        keys, _ = files.keys(catalog, own_only=True)
        scanner.walk()
        return replace(scanner.compare(keys), groups=[])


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


class _Scanner:
    """Lists the sources, each with its tag, and holds what it has listed against the catalog.

    It passes over a group that is as its `trusted` row has it. A place begins with its source's index.
    """

    def __init__(
        self, store: Store, catalog: Database, sources: list[tuple[Source, str]], trusted: dict[str, GroupRow]
    ) -> None:
        self._store, self._catalog, self._sources, self._trusted = store, catalog, sources, trusted
        self._walks = [Walk(source.path, transcripts=source.transcripts) for source, _ in sources]
        # Which source reads a file depends on all of them.
        self._salt = digest(*(f"{tag} {source.transcripts}" for source, tag in sources if not source.own))
        self._busy = {row.key for row in nlargest(_BUSY_GROUPS, trusted.values(), key=lambda row: row.newest)}
        self._result, self._listed, self._found, self._unreadable = Scan(), list[_Listed](), set[str](), list[str]()
        self.seen: set[str] = set()
        """The keys of the groups that it has reached."""
        self.complete = True
        """Whether it has reached every folder."""

    def walk(self, start: Place = (), deadline: float = inf) -> Place:
        """List the sources from `start` on, and return where it has stopped looking at files, if it has."""
        names_from = deadline * _SHARE_FOR_FILES + time.monotonic() * (1 - _SHARE_FOR_FILES)
        pending: list[tuple[bool, Place, Folder | Group]] = []
        stop: Place = ()

        def schedule(place: Place, item: Folder | Group) -> None:
            heappush(pending, (place < start[: len(place)], place, item))

        for at, steps in enumerate(self._walks):
            if top := steps.top():
                schedule((at,), top)
            else:
                self._listed.append(_Listed((at,), steps.listing.files))
        has_begun = False  # Each scan checks at least one group, so that scans always get somewhere.
        while pending:
            _, place, item = heappop(pending)
            if has_begun and (now := time.monotonic()) > min(names_from, deadline):
                stop = stop or place
                if now > deadline:
                    self.complete = False
                    break
            if isinstance(item, Group):
                self._check(place, item, by_name=bool(stop))
                has_begun = True
            else:
                for at, each in enumerate(self._walks[place[0]].open(item)):
                    schedule((*place, at), each)
        return stop

    def _check(self, place: Place, group: Group, *, by_name: bool) -> None:
        source, tag = self._sources[place[0]]
        key, names = group.key(self._salt + tag), group.names()
        alike = known if (known := self._trusted.get(key)) and known.names == names else None
        if alike and by_name and key not in self._busy:
            self.seen.add(key)
            return
        if stamps := group.stamps(every_type=source.transcripts):
            self.seen.add(key)
        if not (alike and stamps and stamps[0] == alike.stamps):
            row = stamps and GroupRow(key, tag, names, *stamps, files="")
            self._listed.append(_Listed(place, self._walks[place[0]].record(group), row))

    def compare(self, known: set[str]) -> Scan:
        """Return how what was listed differs from the catalog's files, whose keys are `known`."""
        result, found = self._result, self._found
        listed = {each.row.key for each in self._listed if each.row}
        # What a scan did not reach is taken to be as it was.
        unchanged = [self._trusted[key] for key in (self.seen if self.complete else self._trusted.keys()) - listed]
        for at, ((source, tag), steps) in enumerate(zip(self._sources, self._walks, strict=True)):
            found.update(" ".join(row.files for row in unchanged if row.source == tag).split())
            for group in sorted((each for each in self._listed if each.place[0] == at), key=lambda each: each.place):
                self._compare(group, source, tag)
            listing = steps.finish()
            result.skipped += listing.skipped
            result.unsupported += (path for path in listing.unsupported if not (source.own and path.endswith(".tmp")))
            self._unreadable += listing.unreadable
        result.files = len(found)
        result.skipped = [each for each in result.skipped if self._key(each.path) not in found]
        if self.complete and known - found:
            self._sort_missing(known - found)
        removable = {str(each.path) for each, _ in self._sources if not each.own}
        for path in dict.fromkeys(self._unreadable):
            remedy = f", or run `recall sources --remove {shlex.quote(path)}`" if path in removable else ""
            result.problems.append(Notice(path, _UNREADABLE + remedy))
        result.complete = self.complete or not (listed or result.changed)
        return result

    def _compare(self, group: _Listed, source: Source, tag: str) -> None:
        layout, (_, listed, fingerprints) = self._store.layout, group
        if source.path == layout.unmerged:  # Which of these count depends on another folder, so no fingerprint holds.
            listed, fingerprints = {path: at for path, at in listed.items() if not layout.is_merged(Path(path))}, None
        keys = list(map(self._key, listed))
        known, unreadable = files.known(self._catalog, keys), len(self._unreadable)
        for key, (path, stamp) in zip(keys, listed.items(), strict=True):
            row = known.get(key)
            if key not in self._found and not (row and row[0] == stamp + tag and row[1]):
                if not os.access(path, os.R_OK) and os.path.exists(path):
                    self._unreadable.append(path)
                    continue
                self._result.changed.append(Changed(key, path, source, stamp + tag, row[0] if row else None))
            self._found.add(key)
        if fingerprints and len(self._unreadable) == unreadable:
            self._result.groups.append(fingerprints._replace(files=" ".join(keys)))

    def _sort_missing(self, keys: set[str]) -> None:
        """Sort the missing files into those that are gone, and those whose place cannot be listed now."""
        store = self._store
        self._unreadable += (str(each.path) for each, _ in self._sources if is_absent(store, self._catalog, each))
        prefixes = tuple(f"{store.redactor.text(store.layout.name_of(path))}/" for path in self._unreadable)
        is_all_unreadable = os.fspath(store.layout.project) in self._unreadable
        for key, (stamp, _, path) in files.known(self._catalog, keys).items():
            if is_all_unreadable or f"{path}/".startswith(prefixes):
                self._result.unreachable.append(key)
            else:
                self._result.gone[key] = stamp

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


def _read_place(layout: Layout) -> Place:
    try:
        return tuple(map(int, (layout.index / _PLACE_FILE).read_bytes().split()))
    except (OSError, ValueError):
        return ()


def _save_place(layout: Layout, place: Place) -> None:
    """Note where the next scan begins. Any place will do, so this needs neither the lock nor to succeed."""
    with suppress(OSError):
        (layout.index / _PLACE_FILE).write_text(" ".join(map(str, place)), "ascii")
