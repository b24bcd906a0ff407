"""Copilot CLI's events. Injected context is only in `transformedContent`, which is not read."""

from __future__ import annotations

import re

from indexer.readers.conversations.parser import Parser, Record, at, text_at
from indexer.readers.conversations.transcript import ASSISTANT, USER
from indexer.readers.values import as_items

# The agent keeps its plan in a table, through a tool that takes SQL. The statements are read, and never run.
_NEW_TODOS = re.compile(r"INSERT (?:OR \w+ )?INTO todos ?\(id, ?title[^)]*\)((?:'[^']*'|[^';])*)", re.IGNORECASE)
_ID_AND_TITLE = re.compile(r"\(\s*'([^']*)',\s*'((?:[^']|'')*)'")
_DONE_TODOS = re.compile(r"UPDATE todos SET status ?= ?'done'([^;]*)", re.IGNORECASE)


class Copilot(Parser):
    shared = True
    title_mark = b"session.title_changed"

    @staticmethod
    def recognises(record: Record) -> bool:
        kinds = ("session.start", "user.message", "assistant.message")
        return record.get("type") in kinds and isinstance(record.get("data"), dict)

    def take(self, record: Record) -> None:
        data = record.get("data")
        if record.get("agentId") or at(data, "parentToolCallId"):
            return  # A subagent's.
        match record.get("type"):
            case "session.start":
                self.about.id, self.about.folder = text_at(data, "sessionId"), text_at(data, "context", "cwd")
                self.about.branch = text_at(data, "context", "branch")
            case "session.title_changed":
                self.about.title = text_at(data, "title")
            case "user.message" if at(data, "source") in (None, "", "user") and not at(data, "isAutopilotContinuation"):
                self.say(USER, [text_at(data, "content")], text_at(record, "id"))
            case "assistant.message":
                self.say(ASSISTANT, [text_at(data, "content")], text_at(record, "id"))
                for call in as_items(at(data, "toolRequests")):
                    self.use(text_at(call, "toolCallId"), text_at(call, "name"), at(call, "arguments"))
                    if at(call, "name") == "sql":
                        self._take_plan(" ".join(text_at(call, "arguments", "query").split()))
            case "tool.execution_complete":
                output = text_at(data, "result", "content") or text_at(data, "error", "message")
                self.finish(text_at(data, "toolCallId"), output, failed=at(data, "success") is False)

    def _take_plan(self, statements: str) -> None:
        for item, title in _ID_AND_TITLE.findall(" ".join(_NEW_TODOS.findall(statements))):
            self.plan(item, title.replace("''", "'"), "pending")
        for item in re.findall(r"'([^']*)'", " ".join(_DONE_TODOS.findall(statements))):
            self.plan(item, "", "completed")
