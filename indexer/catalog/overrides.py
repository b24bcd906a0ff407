"""Works out what overrides a memory's own file: that it is forgotten, or has another status or pin.

Later causes overrule earlier ones: a successor, a newer value of its key, the ledger, and for one of
Recall's own rules the lack of an approval. Then what two branches have left at odds is settled: a circle
of successors, and several current values of one key. Only exceptions are visited, never the whole store.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from indexer.catalog.database import Database, as_list
from indexer.catalog.filters import IN_LIST
from indexer.ledger import LedgerEntry
from indexer.memory import CLOCK_SLACK, Memory, Status, text_hash

_STATUSES: dict[str, Status] = {"archive": "archived", "supersede": "superseded", "activate": "active"}
_ERASURES = ("forget", "readmit")
NO_TEXT = Memory(id="", text="").content_hash
"""Many memories have only a title, so this hash identifies none of them."""
Name = tuple[str, str]
"""An id and a content hash, which a memory shares with its copies."""


class Tombstones:
    """What was forgotten stays so, under its id and, in a source, under any other with the same text."""

    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        forgotten = [entry for entry in ledger if entry.action == "forget"]
        last = {entry.ref: entry.action for entry in ledger if entry.action in _ERASURES}
        self.refs = {ref for ref, action in last.items() if action == "forget"}
        self.readmitted = last.keys() - self.refs
        """The ids that may hold new text again. Their old text stays forgotten."""
        self.hashes = {entry.content_hash for entry in forgotten} - {NO_TEXT}

    def has_text_of(self, memory: Memory) -> bool:
        return bool(self.hashes) and (memory.content_hash in self.hashes or text_hash(memory) in self.hashes)

    def find(self, catalog: Database) -> list[tuple[int, str, bool]]:
        """Return the number, file and ownership of each forgotten memory that the catalog still has."""
        query = f"""SELECT number, file, own FROM memories m CROSS JOIN files f ON f.key = m.file
            WHERE ref {IN_LIST} OR (content_hash {IN_LIST} AND NOT own)
            OR (number IN (SELECT memory FROM labels WHERE kind = 'text hash' AND value {IN_LIST}) AND NOT own)"""
        return catalog.execute(query, *map(as_list, (self.refs, self.hashes, self.hashes))).fetchall()


class _Row(NamedTuple):
    number: int
    id: str
    ref: str
    content_hash: str
    status: Status
    category: str
    key: str | None
    created: float
    file: str
    source: str
    own: bool

    @property
    def name(self) -> Name:
        return self.id, self.content_hash


@dataclass
class _Override:
    status: Status | None = None
    pinned: bool | None = None
    confirmed: float | None = None
    successor: str | None = None
    circle: str | None = None


def settle(
    catalog: Database, ledger: Sequence[LedgerEntry], approvals: Mapping[str, str], around: Iterable[str] | None = None
) -> None:
    """Bring the `overrides` table up to date: all of it, or the part that depends on the ids in `around`."""
    entries = [entry for entry in ledger if entry.action not in _ERASURES]
    rows = _load(catalog, _exceptional(catalog, entries) if around is None else related(catalog, around))
    overrides = _Settlement(catalog, rows, entries, approvals).run()
    if around is None:
        catalog.execute("DELETE FROM overrides")
    else:
        catalog.execute(f"DELETE FROM overrides WHERE memory {IN_LIST}", as_list(row.number for row in rows))
    values = ((row.number, *vars(overrides[row.name]).values()) for row in rows if row.name in overrides)
    catalog.execute_many("INSERT INTO overrides VALUES (?, ?, ?, ?, ?, ?)", values)


def related(catalog: Database, ids: Iterable[str]) -> set[str]:
    """Return these ids, and those that keys and successions tie to them, however indirectly."""
    found, new = set[str](), set(ids)
    while new:
        found |= new
        query = f"""
            WITH these AS (SELECT number, key FROM memories WHERE id {IN_LIST})
            SELECT id FROM memories WHERE key IN (SELECT key FROM these)
            UNION SELECT value FROM these CROSS JOIN labels ON memory = number WHERE +kind = 'supersedes'
            UNION SELECT id FROM labels CROSS JOIN memories ON number = memory
                WHERE kind = 'supersedes' AND value {IN_LIST}
            UNION SELECT successor FROM these CROSS JOIN overrides ON memory = number WHERE +successor IS NOT NULL
            UNION SELECT id FROM overrides CROSS JOIN memories ON number = memory WHERE successor {IN_LIST}"""
        new = set(catalog.column(query, *[as_list(new)] * 3)) - found
    return found


def circles(catalog: Database) -> list[list[str]]:
    """Return the ids of memories that supersede one another. The first of each list has been kept."""
    return list(map(json.loads, catalog.column("SELECT DISTINCT circle FROM overrides WHERE circle IS NOT NULL")))


class _Settlement:
    def __init__(
        self, catalog: Database, rows: list[_Row], entries: list[LedgerEntry], approvals: Mapping[str, str]
    ) -> None:
        self._rows, self._supersessions = rows, _supersessions(catalog, rows)
        self._recorded = _subjects(catalog, rows, entries)
        rules = (row for row in rows if row.own and row.category == "rule")
        self._unapproved = {row for row in rules if approvals.get(row.id) != row.content_hash}
        self._ledger_successors = {name: entry.by for name, entry in self._recorded if entry.action in _STATUSES}
        self._overrides: defaultdict[Name, _Override] = defaultdict(_Override)
        # The place in the ledger at which each id last became current, by being restored or by replacing another.
        self._turns = {
            entry.by if entry.action == "supersede" else name[0]: turn
            for turn, (name, entry) in enumerate(self._recorded)
            if entry.action in ("supersede", "activate")
        }
        self._accepted = {name for name, entry in self._recorded if entry.action == "activate"}
        self._horizon = (datetime.now(UTC) + CLOCK_SLACK).timestamp()

    def run(self) -> dict[Name, _Override]:
        for old, new in self._supersessions:
            if self._counts(new):
                self._supersede(old, new)
        keys = self._values_by_key()
        for values in keys:
            self._keep_newest(values)
        for name, entry in self._recorded:
            _apply(entry, self._overrides[name])
        self._break_circles()
        for row in self._unapproved:
            if self._status(row) == "active":
                self._overrides[row.name].status = "proposed"
        for values in keys:
            current = [row for row in values if self._status(row) == "active"]
            self._supersede(current, max(current, key=self._precedence, default=None))
        return self._overrides

    def _counts(self, row: _Row) -> bool:
        """A proposal supersedes nothing until it is accepted."""
        return row not in self._unapproved and (row.status != "proposed" or row.name in self._accepted)

    def _status(self, row: _Row) -> Status:
        override = self._overrides.get(row.name)
        return (override and override.status) or row.status

    def _supersede(self, rows: list[_Row], successor: _Row | None) -> None:
        for row in rows:
            if successor and row.id != successor.id:
                override = self._overrides[row.name]
                override.status, override.successor = "superseded", successor.id

    def _age(self, row: _Row) -> tuple[bool, float, str]:
        """Return a key by which the newest sorts last. A date in the future counts for nothing."""
        return row.created <= self._horizon, row.created, row.id

    def _values_by_key(self) -> list[list[_Row]]:
        keys = defaultdict(list)
        for row in self._rows:
            if row.own and row.key is not None and self._counts(row):
                keys[row.key].append(row)
        return [values for values in keys.values() if len(values) > 1]

    def _keep_newest(self, values: list[_Row]) -> None:
        """After a merge, two branches' values meet here. One that the ledger has already replaced is no rival."""
        ids = {row.id for row in values}
        rivals = [it for it in values if it.status != "superseded" and self._ledger_successors.get(it.name) not in ids]
        self._supersede([row for row in rivals if row.status != "archived"], max(rivals, key=self._age, default=None))

    def _precedence(self, row: _Row) -> tuple[int, tuple[bool, float, str]]:
        return self._turns.get(row.id, -1), self._age(row)

    def _break_circles(self) -> None:
        """Where each of some memories is hidden by the next, the one that was chosen last stays."""
        overrides = ((row, self._overrides.get(row.name)) for row in self._rows)
        hidden = {row.id: (row, each.successor) for row, each in overrides if each and each.status == "superseded"}
        while hidden:
            path, name = dict[str | None, _Row](), next(reversed(hidden))
            while name in hidden:
                path[name], successor = hidden.pop(name)
                name = successor or ""
            circle = list(path.values())[list(path).index(name) :] if name in path else []
            if len(circle) > 1:
                circle.sort(key=self._precedence, reverse=True)
                override = self._overrides[circle[0].name]
                override.status, override.successor = None, None
                override.circle = json.dumps([row.id for row in circle])


def _apply(entry: LedgerEntry, override: _Override) -> None:
    if entry.action in _STATUSES:
        override.status = _STATUSES[entry.action]
        override.successor = (entry.by or override.successor) if entry.action == "supersede" else None
    elif entry.action == "confirm":
        override.confirmed = override.confirmed if entry.is_misdated else entry.time.timestamp()
    else:
        override.pinned = entry.action == "pin"


def _exceptional(catalog: Database, entries: list[LedgerEntry]) -> list[str]:
    return catalog.column(
        f"""SELECT id FROM memories m INDEXED BY memories_key JOIN files f ON f.key = m.file
                WHERE m.key IS NOT NULL AND f.own
            UNION SELECT id FROM memories WHERE category = 'rule'
            UNION SELECT value FROM labels WHERE kind = 'supersedes'
            UNION SELECT id FROM labels CROSS JOIN memories ON number = memory WHERE kind = 'supersedes'
            UNION SELECT id FROM memories WHERE ref {IN_LIST}
            UNION SELECT id FROM memories WHERE content_hash {IN_LIST}""",
        as_list({entry.ref for entry in entries}),
        as_list({entry.content_hash for entry in entries} - {NO_TEXT}),
    )


def _load(catalog: Database, ids: Iterable[str]) -> list[_Row]:
    query = f"""SELECT number, id, ref, content_hash, status, category, m.key, created, file, source, own
                FROM memories m CROSS JOIN files f ON f.key = m.file WHERE id {IN_LIST} ORDER BY number"""
    return list(map(_Row._make, catalog.execute(query, as_list(ids))))


def _subjects(catalog: Database, rows: list[_Row], entries: list[LedgerEntry]) -> list[tuple[Name, LedgerEntry]]:
    """Pair each entry with the memory that it is about. In a renamed source, its text finds that."""
    by_ref, by_text = defaultdict(list), defaultdict(list)
    for row in rows:
        by_ref[row.ref].append(row.name)
        if not row.own and row.content_hash != NO_TEXT:
            by_text[row.content_hash].append(row.name)
    return [
        (name, entry)
        for entry in entries
        if entry.ref in by_ref
        or (entry.content_hash in by_text and not catalog.value("SELECT 1 FROM memories WHERE ref = ?", entry.ref))
        for name in by_ref.get(entry.ref) or by_text[entry.content_hash]
    ]


def _supersessions(catalog: Database, rows: list[_Row]) -> list[tuple[list[_Row], _Row]]:
    """Return what each memory's file says it replaces. An id means one in the same file, or else in the same source."""
    by_number, by_id = {row.number: row for row in rows}, defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    query = f"SELECT memory, value FROM labels INDEXED BY labels_memory WHERE memory {IN_LIST} AND kind = 'supersedes'"
    pairs = []
    for number, name in catalog.execute(query, as_list(by_number)):
        new = by_number[number]
        named = [old for old in by_id[name] if old.source == new.source]
        pairs.append(([old for old in named if old.file == new.file] or named, new))
    return pairs
