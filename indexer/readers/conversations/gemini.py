"""Gemini CLI's chats: a log of changes to replay, or in older versions one object."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from indexer.readers.conversations.parser import Parser, Record, at, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER, Transcript
from indexer.readers.values import as_items

_SPEAKERS = {"user": USER, "gemini": ASSISTANT}
_BEFORE_FILES = "--- Content from referenced files ---"


class Gemini(Parser):
    appends = False

    @staticmethod
    def recognises(record: Record) -> bool:
        return "sessionId" in record and "projectHash" in record

    def feed(self, records: Iterable[tuple[int, Record]]) -> Transcript:
        return super().feed(self._replay(records))

    def take(self, record: Record) -> None:
        if author := _SPEAKERS.get(text_at(record, "type")):
            parts = as_items(record.get("displayContent") or record.get("content"))
            text = "\n\n".join(texts_of([part for part in parts if not at(part, "thought")], (None,)))
            self.say(author, [text.partition(_BEFORE_FILES)[0]], text_at(record, "id"))
        for call in as_items(record.get("toolCalls")):
            results = (at(part, "functionResponse", "response") for part in as_items(at(call, "result")))
            output = "\n".join(text_at(result, "output") or text_at(result, "error") for result in results)
            self.use(text_at(call, "id"), text_at(call, "name"), at(call, "args"))
            self.finish(text_at(call, "id"), output.replace("Output: ", "", 1), failed=at(call, "status") == "error")

    def _replay(self, records: Iterable[tuple[int, Record]]) -> Iterable[tuple[int, Record]]:
        """Return the messages that stand after every change."""
        messages: dict[str, tuple[int, Record]] = {}
        for line, record in records:
            if "$rewindTo" in record:
                while messages and messages.popitem()[0] != record["$rewindTo"]:
                    pass
            elif patch := record.get("$patch"):
                for update in (patch, *as_items(at(patch, "updates"))):
                    if known := messages.get(text_at(update, "id")):
                        known[1].update(update)
                for removed in as_items(at(patch, "removeIds")):
                    messages.pop(text_at(removed), None)
            elif "id" in record:
                messages[text_at(record, "id")] = (line, record)
            else:
                header = record.get("$set", record)
                self._take_header(header)
                if isinstance(listed := at(header, "messages"), list):
                    messages = {text_at(each, "id"): (line, each) for each in listed if isinstance(each, dict)}
        return messages.values()

    def _take_header(self, header: Any) -> None:
        self.about.id = text_at(header, "sessionId") or self.about.id
        self.about.title = text_at(header, "summary") or self.about.title
        self.is_delegated |= at(header, "kind") == "subagent"
