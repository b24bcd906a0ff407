"""Reads the list of messages that an application sends to its model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.readers.conversations.speech import spoken
from indexer.readers.values import as_body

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
            yield Memory(id="", text=text, author=_SPEAKERS.get(speaker, speaker) or None)


def _field(message: object, *names: str) -> Any:
    values = (message.get(name) if isinstance(message, Mapping) else getattr(message, name, None) for name in names)
    return next((value for value in values if value is not None), None)
