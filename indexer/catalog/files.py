"""Reads what the catalog knows of each file."""

from collections.abc import Iterator

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.entries import FileRow
from indexer.memory import Memory


def row(catalog: Database, key: str) -> FileRow | None:
    found = catalog.execute("SELECT * FROM files WHERE key = ?", key).fetchone()
    return FileRow(*found) if found else None


def holding(catalog: Database, number: int) -> FileRow:
    """Return the file that a memory came from."""
    query = "SELECT f.* FROM memories m JOIN files f ON f.key = m.file WHERE number = ?"
    return FileRow(*catalog.execute(query, number).fetchone())


def known(catalog: Database, *, own_only: bool = False) -> dict[str, tuple[str, bool, str]]:
    """Return each file's stamp, whether it was read whole, and its path, by its key."""
    rows = catalog.execute("SELECT key, stamp, complete, path FROM files WHERE own OR NOT ?", own_only)
    return {each[0]: each[1:] for each in rows}


def of_source(catalog: Database, source: str) -> list[FileRow]:
    return list(map(FileRow._make, catalog.execute("SELECT * FROM files WHERE source = ? AND NOT own", source)))


def own_with_warnings(catalog: Database) -> list[FileRow]:
    return list(map(FileRow._make, catalog.execute("SELECT * FROM files WHERE own AND warnings IS NOT NULL")))


def skipped_for(catalog: Database, reason: str) -> list[str]:
    return catalog.column("SELECT path FROM files WHERE skipped = ? ORDER BY path", reason)


def holds(catalog: Database, key: str, ref: str, version: str) -> bool:
    """Return whether the catalog has this very version of a memory from this file."""
    query = "SELECT 1 FROM memories INDEXED BY memories_ref WHERE ref = ? AND file = ? AND version = ?"
    return bool(catalog.value(query, ref, key, version))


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
