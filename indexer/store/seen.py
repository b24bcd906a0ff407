"""When each undated memory was first seen, and how often a memory was repeated."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from indexer.durable import make_folder
from indexer.memory import DateSource

SEEN_FILE = "sightings.db"
Dated = tuple[datetime, DateSource]

# With a write-ahead log, a suspended writer cannot hold up a reader.
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS first_seen (
    ref TEXT PRIMARY KEY, content_hash TEXT NOT NULL, at INTEGER NOT NULL, source TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS first_seen_content ON first_seen (content_hash);
CREATE TABLE IF NOT EXISTS repeats (ref TEXT PRIMARY KEY, count INTEGER NOT NULL, at INTEGER NOT NULL);
"""
_COLUMNS = {"first_seen": 4, "repeats": 3}
_BUSY_SECONDS = 20


class Seen:
    """Keeps these dates and counts in a SQLite file. Whoever writes to it holds the store's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def first_seen(self, memories: Sequence[tuple[str, str]]) -> list[Dated | None]:
        """Return the recorded date of each (ref, content hash). The hash finds a memory whose file was renamed."""
        query = """SELECT at, source FROM first_seen WHERE ref = ?1 UNION ALL
                   SELECT at, source FROM first_seen WHERE content_hash = ?2 LIMIT 1"""
        rows = self._read(query, memories)
        return [(datetime.fromtimestamp(each[0][0], UTC), each[0][1]) if each else None for each in rows]

    def record_first_seen(self, memories: Sequence[tuple[str, str, Dated]]) -> None:
        rows = [(ref, content_hash, int(at.timestamp()), source) for ref, content_hash, (at, source) in memories]
        self._write("INSERT OR REPLACE INTO first_seen VALUES (?, ?, ?, ?)", rows)

    def repeats(self, refs: Sequence[str]) -> list[tuple[int, datetime] | None]:
        """Return how often each memory was said again, and when last."""
        rows = self._read("SELECT count, at FROM repeats WHERE ref = ?", [(ref,) for ref in refs])
        return [(each[0][0], datetime.fromtimestamp(each[0][1], UTC)) if each else None for each in rows]

    def record_repeats(self, repeats: Sequence[tuple[str, datetime]]) -> None:
        query = "INSERT INTO repeats VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE SET count = count + 1, at = max(at, ?2)"
        self._write(query, [(ref, int(at.timestamp())) for ref, at in repeats])

    def rows(self) -> dict[str, list[Any]]:
        return {table: self._read(f"SELECT * FROM {table}", [()])[0] for table in _COLUMNS}

    def add_rows(self, rows: Mapping[str, list[Any]]) -> None:
        """Take over the dates and counts of another such file, where this one has none."""
        for table, columns in _COLUMNS.items():
            self._write(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * columns)})", rows.get(table, []))

    def _read(self, query: str, arguments: Sequence[tuple[str, ...]]) -> list[list[Any]]:
        """Return the rows for each of the arguments. A file that is absent or damaged has none."""
        try:
            if arguments and self._path.exists():
                with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db:
                    db.execute("BEGIN")
                    return [db.execute(query, each).fetchall() for each in arguments]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise
        return [[] for _ in arguments]

    def _write(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        if not rows:
            return
        try:
            self._execute(statement, rows)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            # Dates and counts are not worth stopping for. The file is kept for whoever wants to rescue it.
            self._path.replace(self._path.with_suffix(".damaged"))
            self._execute(statement, rows)

    def _execute(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        make_folder(self._path.parent)
        with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db, db:
            db.executescript(_SCHEMA)
            db.executemany(statement, rows)
