"""OpenCode's sessions: rows of its database, or what `opencode export` prints."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from indexer.readers.conversations.database import tables_of
from indexer.readers.conversations.parser import Parser, Record, at, loads, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER, Transcript
from indexer.readers.values import as_items

SESSION_TABLES = {"session", "session_v2"}
TABLES = (*SESSION_TABLES, "message", "part", "session_message")

_ARGUMENT = re.compile(r'"((?:\\"|[^"])*+)"\s*')


class OpenCode(Parser):
    appends = False
    whole = True
    shared = True

    @staticmethod
    def recognises(record: Record) -> bool:
        return bool(at(record, "info", "directory")) and isinstance(record.get("messages"), list)

    def take(self, record: Record) -> None:
        info = record.get("info")
        self.about = Transcript(text_at(info, "id"), text_at(info, "title"), text_at(info, "directory"))
        if self.about.title.startswith("New session - "):
            self.about.title = ""
        self.is_delegated = bool(at(info, "parentID"))
        for message in as_items(record.get("messages")):
            # What was undone stays until the next prompt, so that it can be redone.
            if (undone := at(info, "revert", "messageID")) and undone == at(message, "info", "id"):
                break
            self._take_message(at(message, "info"), as_items(at(message, "parts")))

    def _take_message(self, info: Record, parts: list[Record]) -> None:
        self.stamp, role = at(info, "time", "created"), at(info, "role")
        # For an assistant, `summary` marks the text of a compaction.
        if role == USER or (role == ASSISTANT and not at(info, "summary")):
            said = (part for part in parts if at(part, "type") == "text" and not at(part, "synthetic"))
            self.say(role, (as_typed(text_at(part, "text")) for part in said), text_at(info, "id"))
        for part in parts:
            if at(part, "type") == "tool":
                call, state = text_at(part, "callID") or text_at(part, "id"), at(part, "state")
                self.use(call, text_at(part, "tool") or text_at(part, "name"), at(state, "input"))
                if at(state, "status") in ("completed", "error"):
                    failed = bool(at(state, "error") or at(state, "metadata", "exit"))
                    given = (
                        at(state, "output"),
                        at(state, "content"),
                        at(state, "error", "message"),
                        at(state, "error"),
                    )
                    output = "\n".join(next(filter(any, map(texts_of, given)), []))
                    self.finish(call, output, failed=failed, answers=at(state, "metadata", "answers"))


def as_typed(text: str) -> str:
    """Return a prompt without the quotes that `opencode run` puts around an argument with spaces."""
    return found[1].replace('\\"', '"') if (found := _ARGUMENT.fullmatch(text)) else text


def sessions(database: sqlite3.Connection) -> list[Transcript]:
    """List the sessions, oldest first, without their events and without those of subagents."""
    return [Transcript(name, text_at(row, "title"), text_at(row, "directory")) for name, row in _rows(database).items()]


def _rows(database: sqlite3.Connection, session: str | None = None) -> dict[str, Record]:
    """Return the sessions' rows. After an upgrade, one that both versions have is read as version 2 has it."""
    query = "SELECT *, '{0}' AS kept_in FROM {0} WHERE parent_id IS NULL AND id = coalesce(?, id) ORDER BY time_updated"
    tables = sorted(tables_of(database) & SESSION_TABLES)
    return {
        text_at(row["id"]): dict(row) for name in tables for row in database.execute(query.format(name), (session,))
    }


def read(database: sqlite3.Connection, session: Transcript, path: Path) -> Transcript:
    row = _rows(database, session.id).get(session.id, {})
    messages = list((_messages if row.get("kept_in") == "session" else _messages_v2)(database, session.id))
    info = row | {"revert": loads(row.get("revert"))}
    return OpenCode(path).feed([(1, {"info": info, "messages": messages})])


def _messages(database: sqlite3.Connection, session: str) -> Iterator[Record]:
    parts = defaultdict(list)
    query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for message, data in database.execute(query, (session,)):
        parts[message].append(loads(data))
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for message, created, data in database.execute(query, (session,)):
        yield {"info": loads(data) | {"id": message, "time": {"created": created}}, "parts": parts[message]}


def _messages_v2(database: sqlite3.Connection, session: str) -> Iterator[Record]:
    query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for message, kind, data in database.execute(query, (session,)):
        record = loads(data)
        parts = record.get("content") or {"type": "text", "text": record.get("text")}
        yield {"info": {"id": message, "role": kind, "time": record.get("time")}, "parts": parts}
