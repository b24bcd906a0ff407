"""The data exports of ChatGPT and Claude.ai. In both, one record is a whole conversation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from indexer.readers.conversations.parser import Parser, Record, at, text_at, texts_of
from indexer.readers.conversations.transcript import ASSISTANT, USER, Transcript
from indexer.readers.values import as_items

# ChatGPT marks citations and names with private-use characters. A name is kept.
_MARK = re.compile(
    '\ue200(?:entity\ue202\\["[^"]*", ?"([^"]*)")?[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【[^【】†]*†[^【】]*】'
)


class ChatGpt(Parser):
    appends = False
    whole = True

    @staticmethod
    def recognises(record: Record) -> bool:
        return isinstance(record.get("mapping"), dict) and ("current_node" in record or "create_time" in record)

    def take(self, record: Record) -> None:
        self.about = Transcript(text_at(record, "conversation_id") or text_at(record, "id"), text_at(record, "title"))
        if record.get("is_do_not_remember"):
            return
        nodes, self.stamp = record["mapping"], record.get("create_time")
        for key in _visible(nodes, text_at(record, "current_node"), "parent"):
            message = at(nodes[key], "message")
            self.stamp = at(message, "create_time") or self.stamp
            if _is_shown(message):
                parts = (text_at(part) or text_at(part, "text") for part in as_items(at(message, "content", "parts")))
                self.say(at(message, "author", "role"), (_MARK.sub(r"\1", part) for part in parts), text_at(key))


class ClaudeAi(Parser):
    appends = False
    whole = True

    @staticmethod
    def recognises(record: Record) -> bool:
        return isinstance(record.get("chat_messages"), list) and "uuid" in record

    def take(self, record: Record) -> None:
        self.about = Transcript(text_at(record, "uuid"), text_at(record, "name"))
        listed = enumerate(record["chat_messages"])
        messages = {text_at(message, "uuid") or f"{self.about.id}:{number}": message for number, message in listed}
        has_tree = any(text_at(message, "parent_message_uuid") in messages for message in messages.values())
        leaf = text_at(record, "current_leaf_message_uuid")
        for key in _visible(messages, leaf, "parent_message_uuid") if has_tree else messages:
            message = messages[key]
            self.stamp = at(message, "created_at") or record.get("created_at")
            if author := {"human": USER, "assistant": ASSISTANT}.get(text_at(message, "sender")):
                self.say(author, texts_of(at(message, "content") or at(message, "text"), ("text", "voice_note")), key)


def _visible(nodes: Mapping[str, Any], leaf: str, parent: str) -> list[str]:
    """Return the keys from the root down to the leaf, by default the last node. Edits leave other branches."""
    chain: dict[str, None] = {}
    key = leaf if leaf in nodes else next(reversed(list(nodes)), "")
    while key in nodes and key not in chain:
        chain[key] = None
        key = text_at(nodes[key], parent)
    return list(reversed(chain))


def _is_shown(message: Any) -> bool:
    return (
        at(message, "author", "role") in (USER, ASSISTANT)
        and at(message, "content", "content_type") in ("text", "multimodal_text")
        and at(message, "recipient") in (None, "all")
        and not at(message, "metadata", "is_visually_hidden_from_conversation")
    )
