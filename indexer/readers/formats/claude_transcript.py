"""Claude Code transcripts: what the person and the assistant said, and nothing that tools put there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from indexer.memory import Memory
from indexer.readers.decoding import tidy
from indexer.readers.source_file import short_hash
from indexer.readers.values import Fields, as_items, as_text
from indexer.text.dates import parse_time

SPEAKERS = ("user", "assistant")
BOOKKEEPING = ("queue-operation", "file-history-snapshot", "ai-title", "permission-mode", "last-prompt")
# Flags of records that the program wrote, or in which an agent instructs a subagent.
NOT_SPOKEN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSidechain", "isApiErrorMessage")

_WRAPPER = re.compile(
    r"<(recalled-memories|system-reminder|task-notification|user-prompt-submit-hook|ide_\w{1,30}"
    r"|command-(?:name|message|args|contents)|local-command-(?:stdout|stderr|caveat)"
    r"|bash-(?:input|stdout|stderr))(?=[\s>])"
)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]")


def recognises(record: object) -> bool:
    fields = Fields(record)
    spoken = fields.get("type") in SPEAKERS and "uuid" in fields and isinstance(fields.get("message"), dict)
    return spoken or fields.get("type") in BOOKKEEPING or "leafUuid" in fields


def read(records: Iterable[tuple[int, Mapping[str, Any]]]) -> Iterator[Memory]:
    for line, record in records:
        if memory := parse_line(record):
            yield replace(memory, line=line)


def parse_line(record: Mapping[str, Any]) -> Memory | None:
    fields = Fields(record)
    speaker = fields.text("type")
    message = Fields(fields.get("message"))
    if speaker not in SPEAKERS or any(map(fields.get, NOT_SPOKEN)) or message.get("model") == "<synthetic>":
        return None
    text = "\n\n".join(filter(None, map(_spoken, as_items(message.get("content")))))
    if not text:
        return None
    parsed = parse_time(fields.get("timestamp"))
    return Memory(
        id=fields.text("uuid") or short_hash(text, fields.text("timestamp")),
        text=text,
        category="message",
        thread=fields.text("sessionId") or None,
        author=speaker,
        created=parsed.time if parsed else None,
        date_source="field" if parsed else None,
        verbatim=False,
    )


def _spoken(block: object) -> str:
    if not isinstance(block, str):
        fields = Fields(block)
        block = fields.get("text") if fields.get("type") == "text" else ""
    return _INTERRUPTED.sub("", _without_wrappers(tidy(as_text(block) or ""))).strip()


def _without_wrappers(text: str) -> str:
    """An unclosed wrapper that starts a line was cut short. Within a line, it is someone naming the tag."""
    kept, position = [], 0
    unclosed: set[str] = set()
    for opener in _WRAPPER.finditer(text):
        if opener.start() < position:
            continue
        closer = f"</{opener[1]}>"
        end = -1 if closer in unclosed else text.find(closer, opener.end())
        if end >= 0 or opener.start() == position or text[opener.start() - 1] == "\n":
            kept.append(text[position : opener.start()])
            position = end + len(closer) if end >= 0 else len(text)
        else:
            unclosed.add(closer)
    return "".join(kept) + text[position:]
