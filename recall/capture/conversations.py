"""Reads what `capture` is given: a transcript, an application's messages, JSON turns, a note, or plain text."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.readers import UnreadableError, known_paths, read
from indexer.readers.conversations import Transcript
from indexer.readers.conversations.files import conversations_in
from indexer.readers.conversations.parser import spoken
from indexer.readers.mapping import as_body
from indexer.readers.source_file import SourceFile, decode, is_binary
from indexer.store.sources import existing
from recall.arguments import moment
from recall.capture.proposals import Said, take
from recall.results import HISTORY, Captured
from recall.stores.workspace import Workspace

_SPEAKERS = {"human": "user", "ai": "assistant", "model": "assistant"}
_NOT_SPEECH = ("system", "developer", "tool", "function", "reasoning")


def turns_in_messages(messages: Iterable[Any]) -> Iterator[Memory]:
    """Yield what was said in dicts or objects with a role and content. Instructions and tools' output are left out."""
    if isinstance(messages, Mapping | bytes) or not isinstance(messages, Iterable):
        raise UsageError("that is not a conversation; give a text, a Path or a list of messages")
    for at, message in enumerate(messages):
        role, content = _field(message, "role", "type"), _field(message, "content", "parts", "text")
        if isinstance(message, str):
            content = message
        elif role is None and content is None:
            raise UsageError(f"item {at} is not a message; give dicts such as {{'role': 'user', 'content': '…'}}")
        speaker = str(getattr(role, "value", role) or "")
        if speaker not in _NOT_SPEECH and (text := spoken(as_body(content) or "")):
            created = moment(message.get("created") if isinstance(message, Mapping) else None, "a message's `created`")
            yield Memory(id="", text=text, author=_SPEAKERS.get(speaker, speaker) or None, created=created)


def _field(message: object, *names: str) -> Any:
    values = (message.get(name) if isinstance(message, Mapping) else getattr(message, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def capture(
    workspace: Workspace, conversation: str | Path | Iterable[Any], *, accept: bool = False, embed: bool = False
) -> Captured:
    if isinstance(conversation, str):
        said = [_without_recalls(turns_in_text(conversation))]
    elif not isinstance(conversation, os.PathLike):
        said = [Said(list(turns_in_messages(conversation)))]
    elif (path := existing(conversation)).is_file():
        name = workspace.layout.name_of(str(path))
        name = path.name if Path(name).is_absolute() else name
        try:
            if (held := _conversations_in(path, workspace.layout.project)) is None:
                said = [_without_recalls(turns_in_file(path, name))]
            else:
                said = [Said(each.turns, transcript=each) for each in held]
        except UnreadableError as error:
            raise UnreadableError(f"{name} cannot be read: {error}") from None
    else:
        raise UsageError(f"{conversation} is not a file; name a conversation or a note")
    return take(workspace, said, accept=accept, embed=embed)


def _without_recalls(turns: list[Memory]) -> Said:
    """Leave out the records of an export, hits, and what `get --json` prints."""
    return Said([turn for turn in turns if turn.extra.keys().isdisjoint((HISTORY, "weak", "backlinks"))])


def _conversations_in(path: Path, project: Path) -> list[Transcript] | None:
    """Return the conversations in a host's history or an export, or None for any other file."""
    kind = known_paths.kind_of(path.name, containers=True)
    if kind not in ("json", "jsonl", "database", "zip"):
        return None
    held = list(conversations_in(SourceFile(path, path.name, project=project)))
    return held if held or kind in ("database", "zip") else None


def turns_in_file(path: Path, name: str) -> list[Memory]:
    if known_paths.kind_of(path.name) is None:
        if is_binary(text := decode(path.read_bytes())):
            raise UnreadableError("it is binary data, not text; name a conversation or a note")
        return [replace(turn, path=name) for turn in turns_in_text(text)]
    return [replace(turn, path=name) for turn in read(path, name, transcripts=True)]


def turns_in_text(text: str) -> list[Memory]:
    if text.lstrip().startswith(("{", "[")):
        with suppress(UnreadableError), as_file(text.encode("utf-8", "replace")) as path:
            return list(read(path, path.name, transcripts=True))
    return [Memory(id="", text=text)]


@contextmanager
def as_file(data: bytes) -> Iterator[Path]:
    """For the readers, which take files. It lies outside the store, and only its owner can read it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stdin.jsonl" if decode(data[:256]).lstrip().startswith(("{", "[")) else "stdin.md")
        path.write_bytes(data)
        yield path
