"""Reads `<private>` text back from a source's file. No index has it."""

import os
import re
from pathlib import Path

from indexer.errors import RecallError, UsageError
from indexer.readers import read
from indexer.readers.decoding import decode
from indexer.redaction import hide_private
from indexer.redaction.private import PRIVATE
from recall.memories.resolve import locate
from recall.workspace.stores import Workspace

# It stands for the "<" of a tag while secrets are masked, which would otherwise hide the span again.
_STAND_IN = "\ue000"
_TAG_OPENING = re.compile(r"<(?=\s*/?\s*private)", re.IGNORECASE)
_END = "\nend"


def with_private(workspace: Workspace, reference: str) -> str:
    """Return the memory's text with its private spans. Secrets within them are still masked."""
    if os.environ.get("RECALL_SHOW_PRIVATE") != "1":
        raise UsageError("--show-private needs RECALL_SHOW_PRIVATE=1 in the environment too")
    found = locate(workspace, reference)
    memory, store = found.stored.memory, found.open_store.store
    if PRIVATE not in memory.text:
        return memory.text
    path = store.layout.project / memory.path
    if memory.verbatim:
        raw = _lines_of(path, memory.line - 1, memory.line + memory.text.count("\n"))
    else:
        on_line = (each.text for each in read(path, memory.path, transcripts=True) if each.line == memory.line)
        raw = next((text for text in on_line if store.redactor.text(text) == memory.text), "")
    if not raw:
        raise RecallError(f"{found.memory.path} no longer has this memory in its place; run `recall index`")
    return store.redactor.text(_TAG_OPENING.sub(_STAND_IN, raw)).replace(_STAND_IN, "<")


def _lines_of(path: Path, start: int, end: int) -> str:
    """A span at the end leaves only blank lines, which the memory does not count; so go on until it closes."""
    lines = decode(path.read_bytes()).split("\n")
    while end < len(lines) and not hide_private("\n".join(lines[start:end]) + _END).endswith(_END):
        end += 1
    return "\n".join(lines[start:end]).rstrip()
