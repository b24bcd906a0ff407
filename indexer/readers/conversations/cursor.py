"""Cursor's agent transcripts. Their lines have no ids and no times, so the file's name and time stand in."""

from __future__ import annotations

from pathlib import Path

from indexer.readers.conversations.parser import Parser, Record, at, between, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER
from indexer.readers.values import as_items


class Cursor(Parser):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.about.id = path.stem
        self._changed = int(path.stat().st_mtime)

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("role") in (USER, ASSISTANT) and isinstance(at(record, "message", "content"), list)

    def take(self, record: Record) -> None:
        if not self.recognises(record):
            return
        self.stamp, content = self._changed, at(record, "message", "content")
        texts = texts_of(content)
        typed = between("\n".join(texts), "user_query") if record["role"] == USER else None
        self.say(record["role"], texts if typed is None else [typed])
        for block in as_items(content):
            if at(block, "type") == "tool_use":
                self.use("", text_at(block, "name"), at(block, "input"))
