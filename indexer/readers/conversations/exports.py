"""The data exports of ChatGPT and Claude.ai, read one conversation at a time."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import IO, Any

from indexer.readers.conversations import ASSISTANT, USER, Transcript
from indexer.readers.conversations.parser import Parser, Record, at, text_at, texts_of
from indexer.readers.mapping import as_items
from indexer.readers.source_file import MAX_LINE_BYTES, MEGABYTE, SourceFile

_MAX_CONVERSATION_CHARS = 256 * MEGABYTE  # Beyond that, it is more likely that the JSON is broken.
_DECODER = json.JSONDecoder(strict=False)
MEMBER = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")
_ARRAY = re.compile(r'\A\s*\[|"conversations"\s*:\s*\[')
_VALUE = re.compile(r"[^\s,]")
_EXPORT_KEY = re.compile(
    rb'"(?:chat_messages"\s*:\s*\[|mapping"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:id|children|message)")'
)

# ChatGPT marks citations and names with private-use characters. A name is kept.
_MARK = re.compile(
    '\ue200(?:entity\ue202\\["[^"]*", ?"([^"]*)")?[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【[^【】†]*†[^【】]*】'
)


def is_large_export(file: SourceFile) -> bool:
    if file.path.stat().st_size <= MAX_LINE_BYTES:
        return False
    with file.path.open("rb") as stream:
        return bool(_EXPORT_KEY.search(stream.read(MEGABYTE)))


def records(stream: IO[bytes], file: SourceFile) -> Iterator[Record]:
    """Yield the objects of the export's array, holding little more than one of them at a time.

    ijson does not serve: its C parser stops at half of a surrogate pair, which a cut emoji leaves in an export,
    and its other parser keeps what it has read.
    """
    source = io.TextIOWrapper(stream, "utf-8-sig", "replace")
    text = source.read(MEGABYTE)
    position, count = start.end() if (start := _ARRAY.search(text)) else 0, 0
    while True:
        position = found.start() if (found := _VALUE.search(text, position)) else len(text)
        if text.startswith("]", position):
            return
        try:
            record, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            text, position = text[position:], 0
            if len(text) > _MAX_CONVERSATION_CHARS or not (more := source.read(max(MEGABYTE, len(text)))):
                file.warn(1, f"the JSON breaks off after {count} conversations; export it again for the rest")
                return
            text += more
        else:
            count += 1
            if isinstance(record, dict):
                yield record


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
