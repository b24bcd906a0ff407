"""Connects to a catalog's file, and knows which file is the live one. The tables are in `schema.sql`."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from indexer.catalog.filters import IN_LIST, Matcher
from indexer.durable import delete, sqlite_uri, write_atomically
from indexer.errors import BusyError, DamagedIndexError, StoreError

T = TypeVar("T", str, int)
Role = Literal["live", "draft"]
CatalogError = sqlite3.Error
"""What any use of a catalog may raise, until `store_errors` has named its cause."""

# Raise it with any change to the schema, the chunker or the analyser. Other versions are rebuilt.
VERSION = 4

_SCHEMA = Path(__file__).with_name("schema.sql")
_NAME = re.compile(r"catalog-[0-9a-f]{12}\.db")
_BUSY_SECONDS = 20
_CACHE_KIB = 64 * 1024
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
_REMOVED = "was removed while in use, as happens when a namespace is dropped; try again"
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_PERM")


class _Meta(Generic[T]):
    """One value of the `meta` table, as an attribute."""

    def __init__(self, key: str, default: T) -> None:
        self._key = key
        self._default: T = default

    def __get__(self, catalog: "Database", owner: type | None = None) -> T:
        value: T = catalog.get(self._key, self._default)
        return value

    def __set__(self, catalog: "Database", value: T) -> None:
        catalog.set(self._key, value)


class Database:
    """One catalog file. It has a write-ahead log, so that readers and the writer never wait for each other."""

    version = _Meta("version", "")
    """Names the code and the redaction rules that made it."""
    verdicts = _Meta("verdicts", "")
    """The stamp of the ledgers and approvals that it reflects. It is empty before the first sync."""
    own_folders = _Meta("own folders", "")
    """The stamp that the folders of Recall's own files had when it last held them all."""
    next_chunk = _Meta("next", 1)
    removed_chunks = _Meta("removed", 0)
    """How many have ever been removed. With `next_chunk` it changes whenever the chunks do."""

    def __init__(self, path: Path | None, *, new: bool = False) -> None:
        """Without a path, the catalog lives in memory."""
        self.path = path
        self.is_frozen = False
        """It can neither write nor see later changes, so it serves for one operation only."""
        try:
            self._connect("rwc" if new else "rw")
        except sqlite3.OperationalError as error:
            if new or not error.sqlite_errorname.startswith(_NOT_DAMAGE):
                raise
            self._connect("ro&immutable=1")  # Even reading needs the log's files, which cannot be made here.
            self.is_frozen = True
        if new:
            schema = _SCHEMA.read_text("utf-8")
            self._db.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; {schema} COMMIT;")
        elif path and path.stat().st_size % self.value("PRAGMA page_size"):
            # SQLite would read the lost end of the last page as zeros, and notice nothing.
            raise DamagedIndexError("the index is cut short; run `recall reindex`")

    def _connect(self, mode: str) -> None:
        uri = f"{sqlite_uri(self.path)}?mode={mode}" if self.path else "file::memory:"
        self._db = sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        self._db.create_function("prepare", 1, (matcher := Matcher()).prepare, deterministic=True)
        self._db.create_function("meets", 3, matcher.meets, deterministic=True)
        # Temporary tables stay in memory, so that no text is written outside the store.
        self._db.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -{_CACHE_KIB};"
            "PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;"
        )

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def execute(self, statement: str, *arguments: object) -> sqlite3.Cursor:
        return self._db.execute(statement, arguments)

    def execute_many(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        self._db.executemany(statement, rows)

    def value(self, query: str, *arguments: object) -> Any:
        row = self.execute(query, *arguments).fetchone()
        return row[0] if row else None

    def column(self, query: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.execute(query, *arguments)]

    def get(self, key: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM meta WHERE key = ?", key)
        return default if value is None else value

    def set(self, key: str, value: str | float | None) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """Hold one snapshot, or make one atomic change. A writer holds the store's lock."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self._db:
            yield

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Hold a snapshot in which changes can be tried out. None of them is kept."""
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def is_sound(self) -> bool:
        """Return whether the file is undamaged, which takes reading all of it."""
        try:
            return bool(self.value("PRAGMA quick_check(1)") == "ok" and self.version)
        except sqlite3.DatabaseError:
            return False

    def schema(self, *tables: str) -> list[str]:
        return self.column(f"SELECT sql FROM sqlite_schema WHERE name {IN_LIST} ORDER BY name", as_list(tables))

    def scrub(self) -> None:
        """Rewrite the file and empty its log, so that no deleted byte stays in either."""
        self.execute("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise BusyError("another process is still reading the old index; end it, then run `recall index`")


def as_list(values: Iterable[object]) -> str:
    """Return any number of values as one argument, for `IN_LIST`."""
    return json.dumps(list(values))


class Generations:
    """Keeps the pointers to the live catalog and to a draft. Whoever changes them holds the store's lock.

    A rebuilt catalog gets a new name and the pointer moves to it. Replacing a SQLite file in place would pair it with
    the old one's log, which other processes may still have open.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[Role, Database] = {}

    def open(self, role: Role = "live") -> Database | None:
        """Return the catalog that the pointer names at this moment, if there is one."""
        path, known = self._target(role), self._open.pop(role, None)
        catalog = None
        try:
            if path and path.is_file():
                catalog = known if known and known.path == path and not known.is_frozen else Database(path)
        except (sqlite3.DatabaseError, OSError):
            if self._target(role) == path:
                raise
        if self._target(role) != path:
            return self.open(role)  # A rebuild has switched meanwhile, and is deleting what was opened.
        if catalog:
            self._open[role] = catalog
        return catalog

    def reopen(self) -> None:
        """Forget open connections, whose cached pages may hide what has happened to the file."""
        self._open.clear()

    def holds(self, catalog: Database) -> bool:
        return catalog.path in (self._target("live"), self._target("draft"))

    def is_empty(self) -> bool:
        return not any(self._folder.glob("[!.]*"))

    def create(self) -> Database:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        (path := self._folder / f"catalog-{os.urandom(6).hex()}.db").touch(0o600)
        return Database(path, new=True)

    def appoint(self, role: Role, catalog: Database) -> None:
        """Point at `catalog`. A new live catalog ends the draft, and files that nothing points at go."""
        assert catalog.path
        write_atomically(self._folder / role, catalog.path.name)
        self._open[role] = catalog
        if role == "live":
            self.drop_draft()

    def drop_draft(self, *, surely: bool = False) -> None:
        """Delete every catalog but the live one. On Windows an open file stays, which with `surely` is an error."""
        (self._folder / "draft").unlink(missing_ok=True)
        self._open.pop("draft", None)
        live = self._target("live")
        for file in (each for each in self._folder.glob("catalog-*") if not (live and each.name.startswith(live.name))):
            try:
                delete(file) if surely else file.unlink()
            except OSError:
                if surely:
                    remedy = "end it, then run `recall index`"
                    raise BusyError(f"another process has the old index {file} open; {remedy}") from None

    def _target(self, role: Role) -> Path | None:
        try:
            name = (self._folder / role).read_text("ascii")
        except (OSError, ValueError):
            return None
        return self._folder / name if _NAME.fullmatch(name) else None


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn what SQLite and the file system raise into errors that name a remedy."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise  # A fault of the code, for which the index must not be thrown away.
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_BUSY):
            raise BusyError("another process holds the index; try again, or end it if it is stuck") from error
        if name in ("SQLITE_READONLY_DBMOVED", "SQLITE_IOERR_DELETE_NOENT"):
            raise StoreError(f"the index {_REMOVED}") from error
        if name.startswith(_NOT_DAMAGE):
            raise StoreError(f"the store cannot be written ({error}); check its disk space and permissions") from error
        raise DamagedIndexError(f"the index is damaged ({error}); run `recall reindex`") from error
    except OSError as error:
        # What was not found may be there again by now, since another writer makes the store anew.
        is_in_the_way = isinstance(error, FileExistsError) and not os.path.isfile(error.filename or "")
        if isinstance(error, FileNotFoundError) or is_in_the_way:
            raise StoreError(f"{error.filename} {_REMOVED}") from error
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)
        raise StoreError(f"the store cannot be used ({cause}); check its disk space and permissions") from error
