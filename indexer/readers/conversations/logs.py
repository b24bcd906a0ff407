"""The parsers of the hosts that keep each conversation in a log."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from indexer.readers.conversations import ASSISTANT, USER, Transcript
from indexer.readers.conversations.parser import Parser, Record, at, between, text_at, texts_of
from indexer.readers.memory_fields import as_count, as_items
from indexer.readers.source_file import short_hash

_BOOKKEEPING = ("queue-operation", "file-history-snapshot", "ai-title", "permission-mode", "last-prompt")
# Flags of records that Claude Code wrote, or in which an agent instructs a subagent.
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSidechain", "isApiErrorMessage")
# What follows these commands is a setting, and says nothing about the work.
_SETTINGS = ("/add-dir", "/config", "/effort", "/export", "/mcp", "/model", "/plugin", "/rename", "/resume", "/theme")

_CODEX_SPEAKERS = {"user_message": USER, "UserMessage": USER, "agent_message": ASSISTANT, "AgentMessage": ASSISTANT}
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"

# Copilot keeps its plan in a table, through a tool that takes SQL. The statements are read, and never run.
_NEW_TODOS = re.compile(r"INSERT (?:OR \w+ )?INTO todos ?\(id, ?title[^)]*\)((?:'[^']*'|[^';])*)", re.IGNORECASE)
_ID_AND_TITLE = re.compile(r"\(\s*'([^']*)',\s*'((?:[^']|'')*)'")
_DONE_TODOS = re.compile(r"UPDATE todos SET status ?= ?'done'([^;]*)", re.IGNORECASE)

_GEMINI_SPEAKERS = {"user": USER, "gemini": ASSISTANT}
_BEFORE_FILES = "--- Content from referenced files ---"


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
        is_spoken, content = _is_spoken(record), at(record, "message", "content")
        if not record.get("isSidechain"):
            self._place(record, is_prompt=is_spoken and kind == USER and any(texts_of(content)))
        if not is_spoken:
            return
        if kind in (USER, ASSISTANT):
            self._say(str(kind), content, record)
            for block in as_items(content):
                self._take_block(block, record)
        elif kind == "attachment" and _is_typed_meanwhile(record.get("attachment")):
            self._say(USER, at(record, "attachment", "prompt"), record)

    def _place(self, record: Record, *, is_prompt: bool) -> None:
        """Put a record in the tree. After a rewind, the next prompt names an earlier parent, or none."""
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
    """Return whether the person typed this while a tool ran. Such words have no `user` record."""
    is_prompt = at(attachment, "type") == "queued_command" and at(attachment, "commandMode") == "prompt"
    return is_prompt and not at(attachment, "isMeta") and at(attachment, "origin", "kind") in (None, "human")


def _as_typed(text: str) -> str:
    """Return a slash command as the person typed it, if they gave it words of their own."""
    name, words = between(text, "command-name"), between(text, "command-args")
    has_words = text.lstrip().startswith("<command-") and name and words and name not in _SETTINGS
    return f"{name} {words}" if has_words else text


class Codex(Parser):
    """Codex's rollouts. Speech comes from the events, as the model's own items also hold injected context."""

    shared = True
    title_mark = b"thread_name_updated"

    @staticmethod
    def recognises(record: Record) -> bool:
        kinds = ("session_meta", "event_msg", "response_item")
        return record.get("type") in kinds and isinstance(record.get("payload"), dict)

    def take(self, record: Record) -> None:
        payload = record.get("payload")
        match record.get("type"), at(payload, "type"):
            case "session_meta", _ if not self.about.id:  # A fork repeats its parent's after its own.
                self.about.id, self.about.folder = text_at(payload, "id"), text_at(payload, "cwd")
                self.about.branch = text_at(payload, "git", "branch")
                self.is_delegated = bool(at(payload, "source", "subagent"))
            case "event_msg", "thread_name_updated":
                self.about.title = text_at(payload, "thread_name")
            case "event_msg", "thread_rolled_back":
                self.branches.undo(as_count(at(payload, "num_turns")) or 0)
            case "event_msg", "item_completed":
                self._take_event(at(payload, "item"))
            case "event_msg", _:
                self._take_event(payload)
            case "response_item", "function_call" | "custom_tool_call":
                given = at(payload, "arguments") or at(payload, "input")
                self.use(text_at(payload, "call_id"), text_at(payload, "name"), given)
            case "response_item", "function_call_output":
                self.finish(text_at(payload, "call_id"), "\n".join(texts_of(at(payload, "output"), ("input_text",))))

    def _take_event(self, event: Any) -> None:
        kind, call = text_at(event, "type"), text_at(event, "call_id") or text_at(event, "id")
        if kind in _CODEX_SPEAKERS:
            if _CODEX_SPEAKERS[kind] == USER:
                self.branches.add(str(self.line), is_prompt=True)
            texts = texts_of(at(event, "message") or at(event, "content"), ("text", "Text"))
            self.say(_CODEX_SPEAKERS[kind], (text.rpartition(_AFTER_EDITOR_CONTEXT)[2] for text in texts))
        elif kind in ("CommandExecution", "exec_command_end"):
            self.use(call, "shell", event)
            self.finish(call, text_at(event, "aggregated_output"), failed=bool(at(event, "exit_code")))
        elif kind in ("FileChange", "patch_apply_end") and isinstance(changes := at(event, "changes"), dict):
            self.edit(call, map(text_at, changes))


class Copilot(Parser):
    """Copilot CLI's events. Injected context is only in `transformedContent`, which is not read."""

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


class Cursor(Parser):
    """Cursor's agent transcripts. Their lines have no ids and no times, so the file's name and time stand in."""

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


class Gemini(Parser):
    """Gemini CLI's chats: a log of changes to replay, or in older versions one object."""

    appends = False

    @staticmethod
    def recognises(record: Record) -> bool:
        return "sessionId" in record and "projectHash" in record

    def feed(self, records: Iterable[tuple[int, Record]]) -> Transcript:
        return super().feed(self._replay(records))

    def take(self, record: Record) -> None:
        if author := _GEMINI_SPEAKERS.get(text_at(record, "type")):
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
                self.about.id = text_at(header, "sessionId") or self.about.id
                self.about.title = text_at(header, "summary") or self.about.title
                self.is_delegated |= at(header, "kind") == "subagent"
                if isinstance(listed := at(header, "messages"), list):
                    messages = {text_at(each, "id"): (line, each) for each in listed if isinstance(each, dict)}
        return messages.values()
