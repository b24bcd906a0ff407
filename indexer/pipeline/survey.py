"""Compares the sources on disk with the catalog's list of files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from indexer.catalog import files
from indexer.catalog.database import Database
from indexer.memory import digest
from indexer.sources.notice import Notice
from indexer.sources.walk import walk
from indexer.store.sources import Source, own_sources, refused, registered
from indexer.store.store import Store

_SOURCE_TAG_LENGTH = 8
_Known = dict[str, tuple[str, bool, str]]


class Changed(NamedTuple):
    key: str
    path: str
    source: Source
    stamp: str
    known_stamp: str | None


@dataclass
class Survey:
    """Its paths are real ones, not yet redacted."""

    changed: list[Changed] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)
    """The stamp of each catalogued file that is no longer in any source, by key."""
    unreachable: list[str] = field(default_factory=list)
    """The keys of files that may still exist, in a place that cannot be listed now."""
    files: int = 0
    complete: bool = True
    skipped: list[Notice] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    problems: list[Notice] = field(default_factory=list)


def file_key(name: str) -> str:
    return digest(name)[:20]


def survey(store: Store, catalog: Database, deadline: float | None = None) -> Survey:
    # Read before the sources are, so that a file which another writer adds meanwhile cannot look deleted.
    known = files.known(catalog)
    result = _compare(store, known, _in_reading_order(store), deadline)
    result.problems += [Notice(name, _REFUSED) for name in refused(store)]
    return result


def survey_own(store: Store, catalog: Database) -> Survey:
    return _compare(store, files.known(catalog, own_only=True), own_sources(store), None)


def survey_written(store: Store, catalog: Database, paths: Iterable[Path]) -> Survey:
    """Compare only these of Recall's own files, which may have been deleted."""
    result, layout = Survey(), store.layout
    sources = Source(layout.memories, own=True), Source(layout.private, own=True)
    for path in map(str, paths):
        key = file_key(layout.name_of(path))
        known, stamp = files.row(catalog, key), stamp_of(Path(path))
        if stamp:
            source = sources[path.startswith(str(layout.private))]
            result.changed.append(Changed(key, path, source, stamp, known.stamp if known else None))
        elif known:
            result.gone[key] = known.stamp
    return result


def stamp_of(path: Path) -> str | None:
    """Return the stamp that a survey would give one of Recall's own Markdown files, or None if it is gone."""
    return walk(path).files.get(str(path))


def _compare(store: Store, known: _Known, sources: list[Source], deadline: float | None) -> Survey:
    result = Survey()
    found: set[str] = set()
    unreadable = []
    for source in sources:
        listing = walk(source.path, transcripts=source.transcripts, deadline=deadline)
        through = _source_tag(store, source)
        for path, stamp in listing.files.items():
            key = file_key(store.layout.name_of(path))
            row = known.get(key)
            if key not in found and not (row and row[0] == stamp + through and row[1]):
                if not os.access(path, os.R_OK) and os.path.exists(path):
                    unreadable.append(path)
                    continue
                result.changed.append(Changed(key, path, source, stamp + through, row[0] if row else None))
            found.add(key)
        result.complete &= listing.complete
        result.skipped += listing.skipped
        result.unsupported += (path for path in listing.unsupported if not (source.own and path.endswith(".tmp")))
        unreadable += listing.unreadable
    result.files = len(found)
    unreadable = list(dict.fromkeys(unreadable))
    result.skipped = [each for each in result.skipped if file_key(store.layout.name_of(each.path)) not in found]
    if result.complete:
        _sort_missing(store, {key: known[key] for key in known.keys() - found}, unreadable, result)
    result.problems += [Notice(path, _UNREADABLE) for path in unreadable]
    return result


def _source_tag(store: Store, source: Source) -> str:
    """Part of a file's stamp: ids depend on the source, so a file that passes to another one is read again."""
    return "" if source.own else "@" + file_key(store.layout.name_of(str(source.path)))[:_SOURCE_TAG_LENGTH]


def _in_reading_order(store: Store) -> list[Source]:
    """Where sources overlap, the first to list a file reads it.

    A source that is absent from within another has simply been deleted there, and is left out.
    """
    sources = sorted(registered(store), key=lambda source: not source.transcripts)
    present = {source.path for source in sources if os.path.exists(source.path)}
    reachable = (each for each in sources if each.path in present or present.isdisjoint(each.path.parents))
    return [*own_sources(store), *reachable]


def _sort_missing(store: Store, missing: _Known, unreadable: list[str], into: Survey) -> None:
    """A place that cannot be listed is not an empty one."""
    names = [store.redactor.text(store.layout.name_of(path)) for path in unreadable]
    prefixes = tuple(f"{name}/" for name in names)
    project_unreadable = os.fspath(store.layout.project) in unreadable
    for key, (stamp, _, path) in missing.items():
        if project_unreadable or f"{path}/".startswith(prefixes):
            into.unreachable.append(key)
        else:
            into.gone[key] = stamp


_UNREADABLE = (
    "absent or unreadable, so its memories are kept; check it, or `recall sources --remove` a source that is gone"
)
_REFUSED = "config.toml names it, but it is outside the project; name it to `recall index` to allow it"
