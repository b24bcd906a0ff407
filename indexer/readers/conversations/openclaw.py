"""OpenClaw's sessions: events in its database, or in older versions in JSON Lines."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from indexer.readers.conversations.database import tables_of
from indexer.readers.conversations.parser import Parser, Record, at, loads, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER, Transcript
from indexer.readers.source_file import zstd
from indexer.readers.values import as_items

TABLES = ("transcript_events", "session_windows")


class OpenClaw(Parser):
    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record and "cwd" in record
        return record.get("type") == "message" and "parentId" in record and bool(at(record, "message", "role"))

    def take(self, record: Record) -> None:
        message, name = record.get("message"), text_at(record, "id")
        role, content = at(message, "role"), at(message, "content")
        self.branches.add(name or str(self.line), text_at(record, "parentId"), is_prompt=role == USER)
        if record.get("type") == "session":
            self.about.id, self.about.folder = name, text_at(record, "cwd")
        elif record.get("type") == "message":
            if role == "toolResult":
                failed = bool(at(message, "isError") or at(message, "details", "exitCode"))
                self.finish(text_at(message, "toolCallId"), "\n".join(texts_of(content)), failed=failed)
            elif role in (USER, ASSISTANT):
                if role == ASSISTANT or at(message, "provenance", "kind") in (None, "external_user"):
                    self.say(role, texts_of(content), f"{self.about.id}:{name or self.line}")
                for block in as_items(content):
                    if at(block, "type") == "toolCall":
                        self.use(text_at(block, "id"), text_at(block, "name"), at(block, "arguments"))


def sessions(database: sqlite3.Connection) -> list[Transcript]:
    """List the sessions, oldest first, without their events."""
    named = "session_windows" in tables_of(database)
    titles = dict(database.execute("SELECT session_id, display_name FROM session_windows")) if named else {}
    query = "SELECT session_id, event_json, min(seq) FROM transcript_events GROUP BY session_id ORDER BY created_at"
    return [
        Transcript(text_at(session), text_at(titles.get(session)), text_at(loads(header), "cwd"))
        for session, header, _ in database.execute(query)
    ]


def read(database: sqlite3.Connection, session: Transcript, path: Path) -> Transcript:
    parser = OpenClaw(path)
    parser.about = session
    return parser.feed((1, event) for event in _events(database, session.id))


def _events(database: sqlite3.Connection, session: str) -> Iterator[Record]:
    rows = database.execute("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (session,))
    for row in rows:  # Only later versions have the column `event_zstd`.
        try:
            yield loads(row["event_json"] or zstd().decompress(row["event_zstd"]))
        except (zstd().ZstdError, IndexError, TypeError):
            continue
