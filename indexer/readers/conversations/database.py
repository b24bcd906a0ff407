"""Opens another program's SQLite database, which may be in use and may also hold its credentials."""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from indexer.readers.source_file import UnreadableError

_WAIT_SECONDS = 0.5


@contextmanager
def opened(path: Path, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    """Yield a read-only connection on which SQLite refuses to read any table but these."""

    def authorise(action: int, table: str | None, *_: object) -> int:
        is_refused = action == sqlite3.SQLITE_READ and table != "sqlite_master" and table not in tables
        return sqlite3.SQLITE_DENY if is_refused else sqlite3.SQLITE_OK

    # Even a reader would create a write-ahead log beside a database that nobody has open, and leave it there.
    in_use = any(os.path.exists(f"{path}-{journal}") for journal in ("wal", "journal"))
    address = f"{path.absolute().as_uri()}?mode=ro&immutable={int(not in_use)}"
    try:
        with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.set_authorizer(authorise)
            yield database
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_IOERR")):
            raise OSError(errno.EBUSY, str(error)) from None  # It may pass, so what was read before is kept.
        raise UnreadableError(f"not a database of conversations that Recall can read ({error})") from None


def tables_of(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
