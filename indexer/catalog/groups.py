"""The groups of files that the catalog was last found to agree with."""

from collections.abc import Iterable
from typing import NamedTuple

from indexer.catalog.database import Database, as_list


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
    catalog.execute("DELETE FROM groups WHERE key IN (SELECT value FROM json_each(?))", as_list(outdated))
    catalog.execute_many("INSERT OR REPLACE INTO groups VALUES (?, ?, ?, ?, ?, ?)", current)
