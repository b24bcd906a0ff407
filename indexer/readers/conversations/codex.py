"""Codex's rollouts. Speech comes from the events, as the model's own items also hold injected context."""

from __future__ import annotations

from typing import Any

from indexer.readers.conversations.parser import Parser, Record, at, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER
from indexer.readers.values import as_count

_SPEAKERS = {"user_message": USER, "UserMessage": USER, "agent_message": ASSISTANT, "AgentMessage": ASSISTANT}
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


class Codex(Parser):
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
        if kind in _SPEAKERS:
            if _SPEAKERS[kind] == USER:
                self.branches.add(str(self.line), is_prompt=True)
            texts = texts_of(at(event, "message") or at(event, "content"), ("text", "Text"))
            self.say(_SPEAKERS[kind], (text.rpartition(_AFTER_EDITOR_CONTEXT)[2] for text in texts))
        elif kind in ("CommandExecution", "exec_command_end"):
            self.use(call, "shell", event)
            self.finish(call, text_at(event, "aggregated_output"), failed=bool(at(event, "exit_code")))
        elif kind in ("FileChange", "patch_apply_end") and isinstance(changes := at(event, "changes"), dict):
            self.edit(call, map(text_at, changes))
