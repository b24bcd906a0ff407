"""`ledger.jsonl`: what has happened to memories whose files Recall may not change, or no longer has.

It holds hashes and never text. Lines are only added and carry their time, so branches merge by union.
"""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from indexer.durable import append_lines
from indexer.memory import as_utc

Action = Literal["forget", "archive", "supersede", "activate", "pin", "unpin", "confirm"]


class LedgerEntry(NamedTuple):
    action: Action
    ref: str
    """The hash of the memory's id and its file."""
    content_hash: str
    """Finds the memory again when its file has been renamed."""
    at: str
    by: str | None = None
    """The id of the memory that superseded it."""
    marks: str = ""
    """Hashes of a forgotten memory's sentences, by which a quotation of one is known."""

    @classmethod
    def now(cls, action: Action, ref: str, content_hash: str, by: str | None = None) -> "LedgerEntry":
        return cls(action, ref, content_hash, sortable(datetime.now(UTC)), by)


def sortable(time: datetime) -> str:
    return as_utc(time).isoformat(timespec="microseconds").replace("+00:00", "Z")


def append_ledger(path: Path, entries: Iterable[LedgerEntry]) -> None:
    """The caller holds the lock."""
    records = ({key: value for key, value in entry._asdict().items() if value} for entry in entries)
    if lines := [json.dumps(record) for record in records]:
        append_lines(path, lines)


def read_ledger(path: Path) -> list[LedgerEntry]:
    """Oldest first. Lines that a kill cut short, conflict markers and unknown actions are passed over."""
    entries = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            record = json.loads(line)
            datetime.fromisoformat(record["at"])
            if record["action"] in get_args(Action):
                ref, content_hash = str(record["ref"]), str(record.get("content_hash", ""))
                by, marks = str(record.get("by", "")) or None, str(record.get("marks", ""))
                entries.append(LedgerEntry(record["action"], ref, content_hash, record["at"], by, marks))
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
    return sorted(entries, key=lambda entry: entry.at)
