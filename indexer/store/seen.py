"""When each undated memory was first seen, and how often a memory was repeated."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from indexer.durable import make_folder, sqlite_uri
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
_BUSY_SECONDS = 20


class Seen:
    """Writers hold the store's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def first_seen(self, memories: Sequence[tuple[str, str]]) -> list[Dated | None]:
        """Return the recorded date of each (ref, content hash). The hash finds a memory whose file was renamed."""
        query = """SELECT at, source FROM first_seen WHERE ref = ?1 UNION ALL
                   SELECT at, source FROM first_seen WHERE content_hash = ?2 LIMIT 1"""
        rows = self._read(query, memories)
        return [(datetime.fromtimestamp(row[0], UTC), row[1]) if row else None for row in rows]

    def record_first_seen(self, memories: Sequence[tuple[str, str, Dated]]) -> None:
        self._write(
            "INSERT OR REPLACE INTO first_seen VALUES (?, ?, ?, ?)",
            [(ref, content_hash, int(at.timestamp()), source) for ref, content_hash, (at, source) in memories],
        )

    def repeats(self, refs: Sequence[str]) -> list[tuple[int, datetime] | None]:
        """Return how often each memory was said again, and when last."""
        rows = self._read("SELECT count, at FROM repeats WHERE ref = ?", [(ref,) for ref in refs])
        return [(row[0], datetime.fromtimestamp(row[1], UTC)) if row else None for row in rows]

    def record_repeats(self, repeats: Sequence[tuple[str, datetime]]) -> None:
        self._write(
            "INSERT INTO repeats VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE SET count = count + 1, at = max(at, ?2)",
            [(ref, int(at.timestamp())) for ref, at in repeats],
        )

    def absorb(self, other: Path) -> None:
        """Take over the dates and counts of another such file, where this one has none."""
        for table, columns in (("first_seen", 4), ("repeats", 3)):
            rows = []
            with (
                suppress(sqlite3.DatabaseError),
                closing(sqlite3.connect(f"{sqlite_uri(other)}?mode=rw", uri=True)) as db,
            ):
                rows = db.execute(f"SELECT * FROM {table}").fetchall()
            self._write(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * columns)})", rows)

    def _read(self, query: str, arguments: Sequence[tuple[str, ...]]) -> list[sqlite3.Row | None]:
        try:
            if arguments and self._path.exists():
                with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db:
                    db.execute("BEGIN")
                    return [db.execute(query, each).fetchone() for each in arguments]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise
        return [None] * len(arguments)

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
