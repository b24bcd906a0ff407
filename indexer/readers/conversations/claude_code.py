"""Claude Code's transcripts."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from indexer.readers.conversations.parser import Parser, Record, at, between, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER
from indexer.readers.source_file import short_hash
from indexer.readers.values import as_items

_BOOKKEEPING = ("queue-operation", "file-history-snapshot", "ai-title", "permission-mode", "last-prompt")
# Flags of records that the program wrote, or in which an agent instructs a subagent.
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSidechain", "isApiErrorMessage")
# What follows these commands is a setting, and says nothing about the work.
_SETTINGS = ("/add-dir", "/config", "/effort", "/export", "/mcp", "/model", "/plugin", "/rename", "/resume", "/theme")


class ClaudeCode(Parser):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._own_title = ""
        self._is_linked = False
        self._new_tasks: dict[str, str] = {}

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        is_turn = kind in (USER, ASSISTANT) and "uuid" in record and isinstance(record.get("message"), dict)
        return is_turn or kind in _BOOKKEEPING or "leafUuid" in record

    def take(self, record: Record) -> None:
        about, kind = self.about, record.get("type")
        self._own_title = text_at(record, "customTitle") or self._own_title
        about.title = self._own_title or text_at(record, "aiTitle") or about.title
        about.id = about.id or text_at(record, "sessionId")
        about.folder = about.folder or text_at(record, "cwd")
        about.branch = text_at(record, "gitBranch") or about.branch
        is_spoken = _is_spoken(record)
        if not record.get("isSidechain"):
            self._place(
                record, is_prompt=is_spoken and kind == USER and any(texts_of(at(record, "message", "content")))
            )
        if not is_spoken:
            return
        if kind in (USER, ASSISTANT):
            content = at(record, "message", "content")
            self._say(str(kind), content, record)
            for block in as_items(content):
                self._take_block(block, record)
        elif kind == "attachment" and _is_typed_meanwhile(record.get("attachment")):
            self._say(USER, at(record, "attachment", "prompt"), record)

    def _place(self, record: Record, *, is_prompt: bool) -> None:
        """A rewind leaves the undone turns in the log, and the next prompt names an earlier parent, or none."""
        if uuid := text_at(record, "uuid"):
            if is_prompt and self._is_linked and record.get("parentUuid", "") is None:
                self.branches.undo(sys.maxsize)
            self._is_linked |= bool(parent := text_at(record, "parentUuid"))
            self.branches.add(uuid, parent, is_prompt=is_prompt)

    def resume(self, ends: Iterable[str]) -> None:
        super().resume(ends)
        self._is_linked = True

    def _say(self, author: str, content: Any, record: Record) -> None:
        if texts := texts_of(content):
            turn_id = text_at(record, "uuid") or short_hash(*texts, text_at(record, "timestamp"))
            self.say(author, map(_as_typed, texts) if author == USER else texts, turn_id)

    def _take_block(self, block: Any, record: Record) -> None:
        if at(block, "type") == "tool_use":
            call, tool, given = text_at(block, "id"), text_at(block, "name"), at(block, "input")
            if tool == "TaskCreate":
                self._new_tasks[call] = text_at(given, "subject")
            elif tool == "TaskUpdate":
                self.plan(text_at(given, "taskId"), text_at(given, "subject"), text_at(given, "status"))
            else:
                self.use(call, tool, given)
        elif at(block, "type") == "tool_result":
            call = text_at(block, "tool_use_id")
            if task := text_at(record, "toolUseResult", "task", "id"):
                self.plan(task, self._new_tasks.pop(call, ""), "pending")
            output, answers = "\n".join(texts_of(at(block, "content"))), at(record, "toolUseResult", "answers")
            if answers and (questions := at(record, "toolUseResult", "questions")):
                self.use(call, "AskUserQuestion", {"questions": questions})
            self.finish(call, output, failed=bool(at(block, "is_error")), answers=answers)


def _is_spoken(record: Record) -> bool:
    is_automatic = (
        at(record, "origin", "kind") not in (None, "human")
        or record.get("promptSource") == "system"
        or record.get("turnOrigin") == "scheduled"
    )
    is_flagged = any(map(record.get, _NOT_SPOKEN))
    # The replies and tool results within such a turn may carry its origin too.
    is_prompt = record.get("type") == USER and "toolUseResult" not in record
    return not (is_flagged or (is_prompt and is_automatic) or at(record, "message", "model") == "<synthetic>")


def _is_typed_meanwhile(attachment: Any) -> bool:
    """What the person types while a tool runs has no `user` record."""
    is_prompt = at(attachment, "type") == "queued_command" and at(attachment, "commandMode") == "prompt"
    return is_prompt and not at(attachment, "isMeta") and at(attachment, "origin", "kind") in (None, "human")


def _as_typed(text: str) -> str:
    """Return a slash command as the person typed it, if they gave it words of their own."""
    name, words = between(text, "command-name"), between(text, "command-args")
    return (
        f"{name} {words}"
        if text.lstrip().startswith("<command-") and name and words and name not in _SETTINGS
        else text
    )
