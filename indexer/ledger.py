"""The ledger: what has happened to memories whose files Recall may not change, or no longer has.

It holds hashes and never text. Lines are only added and carry their time, so branches merge by union.
"""

import json
from collections.abc import Iterable
from datetime import MAXYEAR, UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from indexer.durable import append_lines
from indexer.memory import as_utc

Action = Literal["forget", "readmit", "archive", "supersede", "activate", "pin", "unpin", "confirm", "undo"]

# The ledger is read again whenever it grows, and then only its new lines need parsing.
_CACHED_LINES = 100_000
# Two sound clocks differ by less.
_CLOCK_DRIFT = timedelta(minutes=5)


class LedgerEntry(NamedTuple):
    action: Action
    ref: str
    """The hash of the memory's id and its file."""
    content_hash: str
    """Finds the memory again when its file has been renamed."""
    at: str
    by: str | None = None
    """The id of the memory that superseded it, or for "undo" the time of the line that is cancelled."""
    marks: str = ""
    """Hashes of a forgotten memory's sentences, by which a quotation of one is known."""
    order: str = ""
    """Where it sorts, if it overrules a line that a wrong clock has dated later."""

    @classmethod
    def now(cls, action: Action, ref: str, content_hash: str, by: str | None = None) -> "LedgerEntry":
        return cls(action, ref, content_hash, sortable(datetime.now(UTC)), by)

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)

    @property
    def is_misdated(self) -> bool:
        return self.time > datetime.now(UTC) + _CLOCK_DRIFT

    def after(self, earlier: Iterable["LedgerEntry"]) -> "LedgerEntry":
        """Return this entry so that it overrules the `earlier` ones, whatever their clocks said."""
        last = max(map(place, earlier), default="")
        if last < place(self):
            return self
        return self._replace(order=sortable(datetime.fromisoformat(last) + timedelta(microseconds=1)))


def place(entry: LedgerEntry) -> str:
    """Return the key by which entries sort, so that each overrules those before it."""
    return entry.order or entry.at


def subjects(entries: Iterable[LedgerEntry]) -> set[str]:
    """Return the refs and content hashes that the entries say anything about."""
    return {name for entry in entries for name in (entry.ref, entry.content_hash)}


def sortable(time: datetime) -> str:
    return as_utc(time).isoformat(timespec="microseconds").replace("+00:00", "Z")


def append_ledger(path: Path, entries: Iterable[LedgerEntry]) -> None:
    """Add entries to a ledger. The caller holds the lock."""
    records = ({key: value for key, value in entry._asdict().items() if value} for entry in entries)
    if lines := [json.dumps(record) for record in records]:
        append_lines(path, lines)


def read_ledger(*paths: Path) -> list[LedgerEntry]:
    """Return the entries in order, without those undone or cut short, conflict markers and unknown actions."""
    entries = dict.fromkeys(entry for path in paths for _, entry in numbered_entries(path))
    undone = {(entry.ref, at) for entry in entries if entry.action == "undo" for at in (entry.at, entry.by)}
    return sorted((each for each in entries if each.action == "forget" or (each.ref, each.at) not in undone), key=place)


def numbered_entries(path: Path) -> list[tuple[int, LedgerEntry]]:
    """Return each entry of one file with its line number."""
    lines = path.read_bytes().splitlines() if path.is_file() else ()
    return [(number, entry) for number, entry in enumerate(map(_parsed, lines), 1) if entry]


@lru_cache(_CACHED_LINES)
def _parsed(line: bytes) -> LedgerEntry | None:
    try:
        record = json.loads(line)
        if record["action"] not in get_args(Action):
            return None
        return LedgerEntry(
            record["action"],
            str(record["ref"]),
            str(record.get("content_hash", "")),
            _time(record["at"]),
            str(record.get("by") or "") or None,
            str(record.get("marks", "")),
            _time(record["order"]) if "order" in record else "",
        )
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        return None


def _time(text: str) -> str:
    """Return a time in the form that sorts, leaving room for later ones to follow it."""
    return sortable(min(as_utc(datetime.fromisoformat(text)), datetime(MAXYEAR, 1, 1, tzinfo=UTC)))
