"""OpenCode's sessions: rows of its database, or what `opencode export` prints."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from pathlib import Path

from indexer.readers.conversations.parser import Parser, Record, at, loads, text_at
from indexer.readers.conversations.transcript import ASSISTANT, USER, Transcript
from indexer.readers.values import as_items

TABLES = ("session", "message", "part")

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
                call, state = text_at(part, "callID"), at(part, "state")
                self.use(call, text_at(part, "tool"), at(state, "input"))
                if at(state, "status") in ("completed", "error"):
                    failed = bool(at(state, "error") or at(state, "metadata", "exit"))
                    output = text_at(state, "output") or text_at(state, "error")
                    self.finish(call, output, failed=failed, answers=at(state, "metadata", "answers"))


def as_typed(text: str) -> str:
    """Return a prompt without the quotes that `opencode run` puts around an argument with spaces."""
    return found[1].replace('\\"', '"') if (found := _ARGUMENT.fullmatch(text)) else text


def sessions(database: sqlite3.Connection) -> list[Transcript]:
    """List the sessions, oldest first, without their events and without those of subagents."""
    query = "SELECT id, title, directory FROM session WHERE parent_id IS NULL ORDER BY time_updated"
    return [Transcript(text_at(row[0]), text_at(row[1]), text_at(row[2])) for row in database.execute(query)]


def read(database: sqlite3.Connection, session: Transcript, path: Path) -> Transcript:
    parts = defaultdict(list)
    for message, data in database.execute(
        "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (session.id,)
    ):
        parts[message].append(loads(data))
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    messages = [
        {"info": loads(data) | {"id": message, "time": {"created": created}}, "parts": parts[message]}
        for message, created, data in database.execute(query, (session.id,))
    ]
    row = dict(database.execute("SELECT * FROM session WHERE id = ?", (session.id,)).fetchone() or {})
    info = {"id": session.id, "title": session.title, "directory": session.folder, "revert": loads(row.get("revert"))}
    return OpenCode(path).feed([(1, {"info": info, "messages": messages})])
