"""Reads the end of a Claude Code transcript."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.readers import parse_transcript_line
from indexer.readers.values import Fields, as_items
from indexer.text.dates import parse_time
from recall.results import Transcript

# A handoff looks back this far, whatever has been read before.
_LOOK_BACK_BYTES = 4 << 20
# More could not be parsed before the deadline.
_MOST_BYTES = 24 << 20
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def read_transcript(path: Path, cursor: int, after: datetime | None) -> Transcript:
    """With `after`, only records that are known to be later are read."""
    size = path.stat().st_size
    cursor = cursor if cursor <= size else 0  # It has been replaced.
    transcript = Transcript(end=max(0, min(cursor, size - _LOOK_BACK_BYTES), size - _MOST_BYTES))
    with path.open("rb") as file:
        file.seek(transcript.end)
        for line in file:
            record = _parsed(line)
            if record is None and not line.endswith(b"\n"):
                break  # The host is still writing it.
            if record and _is_later(record, after):
                _take(transcript, record, transcript.end >= cursor)
            transcript.end += len(line)
    return transcript


def _parsed(line: bytes) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line.decode("utf-8", "replace")), dict):
            return record
    return None


def _is_later(record: dict[str, Any], time: datetime | None) -> bool:
    return time is None or bool((parsed := parse_time(record.get("timestamp"))) and parsed.time > time)


def _take(transcript: Transcript, record: dict[str, Any], is_new: bool) -> None:
    if turn := parse_transcript_line(record):
        transcript.turns.append(turn)
        transcript.new_turns += [turn] * is_new
    fields = Fields(record)
    transcript.branch = fields.text("gitBranch") or transcript.branch
    for block in map(Fields, as_items(Fields(fields.get("message")).get("content"))):
        tool, given = block.get("type") == "tool_use" and block.text("name"), Fields(block.get("input"))
        if tool in _EDITING_TOOLS:
            transcript.edited.append(given.text("file_path") or given.text("notebook_path"))
        elif tool == "TodoWrite" and not fields.get("isSidechain"):
            todos = (todo for todo in map(Fields, as_items(given.get("todos"))) if todo.get("status") != "completed")
            transcript.todos = [todo.text("content") for todo in todos]
