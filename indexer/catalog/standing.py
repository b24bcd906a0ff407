"""Works out where a memory stands when that is not what its own file says.

Later causes overrule earlier ones: a successor, a newer value of its key, the ledger, and for one of
Recall's own rules the lack of an approval. Only such exceptions are visited, never the whole store.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from indexer.catalog.database import Database, as_list
from indexer.ledger import LedgerEntry
from indexer.memory import Memory, Status

_STATUSES: dict[str, Status] = {"archive": "archived", "supersede": "superseded", "activate": "active"}
_EMPTY = Memory(id="", text="").content_hash


class Tombstones:
    """What was forgotten stays so, under its id and, in a source, under any other with the same text."""

    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        forgotten = [entry for entry in ledger if entry.action == "forget"]
        self.refs = {entry.ref for entry in forgotten}
        self.hashes = {entry.content_hash for entry in forgotten} - {_EMPTY}

    def cover(self, ref: str, content_hash: str, *, own: bool) -> bool:
        """Telling Recall the same thing again is deliberate, and makes a new memory."""
        return ref in self.refs or (not own and content_hash in self.hashes)

    def find(self, catalog: Database) -> list[tuple[int, str, bool]]:
        """The number, file and ownership of each forgotten memory that the catalog still has."""
        return catalog.execute(
            """SELECT number, file, own FROM memories m CROSS JOIN files f ON f.key = m.file
               WHERE ref IN (SELECT value FROM json_each(?))
               OR (content_hash IN (SELECT value FROM json_each(?)) AND NOT own)""",
            as_list(self.refs),
            as_list(self.hashes),
        ).fetchall()


@dataclass
class _Standing:
    status: Status | None = None
    pinned: bool | None = None
    confirmed: float | None = None
    successor: str | None = None


def settle(catalog: Database, ledger: Sequence[LedgerEntry], approvals: Mapping[str, str]) -> None:
    standings: defaultdict[int, _Standing] = defaultdict(_Standing)
    recorded = [(number, entry) for entry in ledger if entry.action != "forget" for number in _subjects(catalog, entry)]
    unapproved = _unapproved_rules(catalog, approvals)
    accepted = {number for number, entry in recorded if entry.action == "activate"}

    def counts(number: int, status: str) -> bool:
        """A proposal supersedes nothing until it is accepted."""
        return number not in unapproved and (status != "proposed" or number in accepted)

    successions = [(old, new_id) for old, new_id, new, status in _successions(catalog) if counts(new, status)]
    newest: dict[str, str] = {}
    for key, number, status, memory_id in _keyed(catalog):
        if counts(number, status) and newest.setdefault(key, memory_id) != memory_id and status != "archived":
            successions.append((number, newest[key]))
    for old, successor in successions:
        for number in _with_copies(catalog, old):
            standings[number] = _Standing("superseded", successor=successor)
    for number, entry in recorded:
        _apply(entry, standings[number])
    for number, status in unapproved.items():
        if (standings[number].status or status) == "active":
            standings[number].status = "proposed"
    catalog.execute("DELETE FROM standing")
    rows = ((number, *vars(standing).values()) for number, standing in standings.items())
    catalog.execute_many("INSERT INTO standing VALUES (?, ?, ?, ?, ?)", rows)


def _apply(entry: LedgerEntry, standing: _Standing) -> None:
    if entry.action in _STATUSES:
        standing.status = _STATUSES[entry.action]
        standing.successor = (entry.by or standing.successor) if entry.action == "supersede" else None
    elif entry.action == "confirm":
        standing.confirmed = datetime.fromisoformat(entry.at).timestamp()
    else:
        standing.pinned = entry.action == "pin"


def _subjects(catalog: Database, entry: LedgerEntry) -> list[int]:
    """The memory that a ledger entry is about, with its copies. In a renamed file, its text finds it."""
    numbers = catalog.column("SELECT number FROM memories WHERE ref = ?", entry.ref) or catalog.column(
        "SELECT number FROM memories m JOIN files f ON f.key = m.file WHERE content_hash = ? AND NOT f.own",
        "" if entry.content_hash == _EMPTY else entry.content_hash,
    )
    return [copy for number in numbers for copy in _with_copies(catalog, number)]


def _with_copies(catalog: Database, number: int) -> list[int]:
    query = "SELECT b.number FROM memories a JOIN memories b USING (id, content_hash) WHERE a.number = ?"
    return catalog.column(query, number)


def _unapproved_rules(catalog: Database, approvals: Mapping[str, str]) -> dict[int, str]:
    rules = catalog.execute(
        """SELECT number, id, content_hash, status FROM memories m JOIN files f ON f.key = m.file
           WHERE category = 'rule' AND f.own"""
    )
    return {number: status for number, name, content_hash, status in rules if approvals.get(name) != content_hash}


def _successions(catalog: Database) -> list[tuple[int, str, int, str]]:
    """(Old number, new id, new number, new status). An id means one in the same file, else the same source."""
    return catalog.execute(
        """SELECT old.number, new.id, new.number, new.status
           FROM labels CROSS JOIN memories new ON new.number = labels.memory
           CROSS JOIN memories old ON old.id = labels.value AND old.id != new.id
           JOIN files here ON here.key = new.file JOIN files there ON there.key = old.file
           WHERE labels.kind = 'supersedes' AND here.source = there.source AND (old.file = new.file
               OR NOT EXISTS (SELECT 1 FROM memories near WHERE near.id = old.id AND +near.file = new.file))"""
    ).fetchall()


def _keyed(catalog: Database) -> list[tuple[str, int, str, str]]:
    """Recall's own memories with a key, newest first. After a merge, two branches' values meet here."""
    return catalog.execute(
        """SELECT m.key, number, status, id FROM memories m INDEXED BY memories_key JOIN files f ON f.key = m.file
           WHERE m.key IS NOT NULL AND f.own AND status != 'superseded' AND NOT is_copy
           ORDER BY m.key, created DESC, id DESC"""
    ).fetchall()
