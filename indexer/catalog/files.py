"""What the catalog knows of each file, and of each group of files that it last agreed with."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from indexer.catalog import lookup
from indexer.catalog.database import Database, as_list
from indexer.catalog.entries import FileRow
from indexer.catalog.filters import IN_LIST
from indexer.errors import Notice
from indexer.memory import Memory

KEPT = "What was read from it before is kept."
"""Ends the reason for skipping a file that is spoilt for now, such as a zip that was cut short."""
UNCLOSED = "a `<private>` tag is never closed"
"""In backticks the tag is a mention. Bare, it would hide the rest of this very warning."""
FORGOTTEN_ID = "its id was forgotten, so its new text is left out; `recall sources --readmit PATH` lets it in"


def row(catalog: Database, key: str) -> FileRow | None:
    return next(iter(_where(catalog, "key = ?", key)), None)


def holding(catalog: Database, number: int) -> FileRow:
    """Return the file that a memory came from."""
    return _where(catalog, "key = (SELECT file FROM memories WHERE number = ?)", number)[0]


def keys(catalog: Database, *, own_only: bool = False) -> tuple[set[str], set[str]]:
    """Return the keys of all files, and of those that were not read whole."""
    # Fetching a row for each key would take five times as long.
    query = "SELECT group_concat(key, ' '), group_concat(iif(complete, NULL, key), ' ') FROM files"
    every, unfinished = catalog.execute(f"{query} WHERE own" if own_only else query).fetchone()
    return set((every or "").split()), set((unfinished or "").split())


def known(catalog: Database, wanted: Iterable[str]) -> dict[str, tuple[str, bool, str]]:
    """Return these files' stamps, whether they were read whole, and their paths, by key."""
    query = f"SELECT key, stamp, complete, path FROM files WHERE key {IN_LIST}"
    return {each[0]: each[1:] for each in catalog.execute(query, as_list(wanted))}


def of_source(catalog: Database, source: str) -> list[FileRow]:
    return _where(catalog, "source = ? AND NOT own", source)


def spoilt(catalog: Database) -> list[FileRow]:
    """Return the files that cannot be read for now, and keep their earlier memories."""
    return _where(catalog, "skipped IS NOT NULL AND instr(skipped, ?)", KEPT)


def warned_of(catalog: Database, cause: str) -> list[FileRow]:
    return _where(catalog, "warnings IS NOT NULL AND instr(warnings, ?) ORDER BY path", cause)


def skipped(catalog: Database, cause: str = "") -> list[Notice]:
    """Return the files that were skipped: all, or those whose reason names this cause."""
    query = "SELECT path, skipped FROM files WHERE skipped IS NOT NULL AND instr(skipped, ?) ORDER BY path"
    return list(map(Notice._make, catalog.execute(query, cause)))


def warnings(catalog: Database, cause: str = "") -> list[Notice]:
    """Return the warnings about files that were read: all, or those that name this cause."""
    warned = warned_of(catalog, cause)
    return [Notice(file.path, each) for file in warned for each in file.all_warnings if cause in each]


def own_with_warnings(catalog: Database) -> list[FileRow]:
    return _where(catalog, "own AND warnings IS NOT NULL")


def own_at_odds(catalog: Database) -> list[tuple[str, str]]:
    """Return each id that several of Recall's own files have with another text or sensitivity, and their names."""
    return catalog.execute(
        """SELECT id, group_concat(path, ' and ') FROM files f CROSS JOIN memories m ON m.file = f.key WHERE own
           GROUP BY id HAVING count(DISTINCT content_hash || sensitivity) > 1"""
    ).fetchall()


def held(catalog: Database, key: str, ref: str) -> tuple[str | None, str | None]:
    """Return the version and the content hash of the memory that the catalog has from this file under this ref."""
    query = "SELECT version, content_hash FROM memories INDEXED BY memories_ref WHERE ref = ? AND file = ?"
    return catalog.execute(query, ref, key).fetchone() or (None, None)


def contents(catalog: Database, key: str) -> Iterator[tuple[Memory, str, int]]:
    """Yield each memory as the file had it, with its version and its position in its thread."""
    query = "SELECT number, version, position FROM memories WHERE file = ?"
    for number, version, position in catalog.execute(query, key).fetchall():
        yield lookup.as_written(catalog, number), version, position


def passages(catalog: Database, key: str) -> list[tuple[str, str, str]]:
    """Return the hash, heading and text of each of a file's chunks."""
    query = """SELECT hash, heading, c.text FROM memories m
               JOIN chunks c ON c.number BETWEEN m.number AND m.number + m.chunks - 1 WHERE file = ?"""
    return catalog.execute(query, key).fetchall()


def last_position(catalog: Database, thread: str) -> int:
    return int(catalog.value("SELECT max(position) FROM memories WHERE thread = ?", thread) or 0)


def _where(catalog: Database, condition: str, *arguments: object) -> list[FileRow]:
    return list(map(FileRow._make, catalog.execute(f"SELECT * FROM files WHERE {condition}", *arguments)))


class GroupRow(NamedTuple):
    key: str
    source: str
    """Its source's tag."""
    names: str
    stamps: int
    newest: int
    files: str
    """The keys of its files, with spaces between them."""


def read_groups(catalog: Database) -> dict[str, GroupRow]:
    return {row[0]: GroupRow(*row) for row in catalog.execute("SELECT * FROM groups")}


def write_groups(catalog: Database, current: Iterable[GroupRow], outdated: Iterable[str]) -> None:
    catalog.execute(f"DELETE FROM groups WHERE key {IN_LIST}", as_list(outdated))
    catalog.execute_many("INSERT OR REPLACE INTO groups VALUES (?, ?, ?, ?, ?, ?)", current)
