"""Which catalog file is the live one.

A rebuilt catalog gets a new name and a pointer file moves to it. Replacing a SQLite file in place
would pair it with the old one's log, which other processes may still have open.
"""

import os
import re
import sqlite3
from pathlib import Path
from typing import Literal

from indexer.catalog.database import Database
from indexer.durable import delete, write_atomically
from indexer.errors import BusyError

Role = Literal["live", "draft"]
_NAME = re.compile(r"catalog-[0-9a-f]{12}\.db")


class Generations:
    """Whoever changes them holds the store's lock."""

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
        for file in self._folder.glob("catalog-*"):
            if not (live and file.name.startswith(live.name)):
                try:
                    delete(file) if surely else file.unlink()
                except OSError:
                    if surely:
                        raise BusyError(
                            f"another process has the old index {file} open; end it, then run `recall index`"
                        ) from None

    def _target(self, role: Role) -> Path | None:
        try:
            name = (self._folder / role).read_text("ascii")
        except (OSError, ValueError):
            return None
        return self._folder / name if _NAME.fullmatch(name) else None
