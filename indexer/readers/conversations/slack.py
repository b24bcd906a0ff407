"""Slack's export: a folder for each channel, with a JSON file for each day, beside a list of the users."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from indexer.readers.conversations.parser import at, text_at
from indexer.readers.conversations.transcript import Transcript, Turn
from indexer.readers.json_files import parse_document
from indexer.readers.source_file import decode, line_of
from indexer.readers.values import as_items
from indexer.text.dates import parse_time

DAY = re.compile(r"(?:.*/)?[^/]+/\d{4}-\d\d-\d\d\.json")
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast", "channel_topic", "channel_purpose")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        at(each, "type") == "message" and at(each, "ts") for each in document[:20]
    )


def in_file(path: Path, messages: list[Any]) -> Iterator[Transcript]:
    users = path.parent.parent / "users.json"
    return _threads(path.parent.name, messages, _names_at(users, users.stat().st_mtime_ns) if users.is_file() else {})


def in_zip(members: list[str], read: Callable[[str], str]) -> Iterator[Transcript]:
    days = list(filter(DAY.fullmatch, members))
    users = (PurePath(days[0]).parent.parent / "users.json").as_posix()
    names = _names(read(users)) if users in members else {}
    for day in days:
        yield from _threads(PurePath(day).parent.name, as_items(parse_document(read(day))), names)


@lru_cache(maxsize=1)
def _names_at(users: Path, changed: int) -> dict[str, str]:
    return _names(decode(users.read_bytes()))


def _names(users: str) -> dict[str, str]:
    with suppress(ValueError):
        return {text_at(user, "id"): _name(at(user, "profile")) or _name(user) for user in as_items(json.loads(users))}
    return {}


def _name(profile: Any) -> str:
    return text_at(profile, "real_name") or text_at(profile, "display_name") or text_at(profile, "name")


def _threads(channel: str, messages: list[Any], known: dict[str, str]) -> Iterator[Transcript]:
    """Yield the channel's own messages as one conversation, and each thread as another."""
    names = {text_at(each, "user"): name for each in messages if (name := _name(at(each, "user_profile")))} | known

    def readable(match: re.Match[str]) -> str:
        sign, target, label = match.groups()
        if sign:
            return sign.replace("!", "@") + (names.get(target) or label or target).lstrip("@")
        return f"{label} ({target})" if label and not target.endswith(label) else label or target

    threads: dict[str, Transcript] = {}
    for message in messages:
        user, stamp, root = text_at(message, "user"), text_at(message, "ts"), text_at(message, "thread_ts")
        shared = [
            text_at(each, "name") or text_at(each, "fallback")
            for key in ("files", "attachments")
            for each in as_items(at(message, key))
        ]
        text = html.unescape(_MARKUP.sub(readable, "\n".join([text_at(message, "text"), *shared]))).strip()
        if text and at(message, "subtype") in _SPOKEN:
            author = names.get(user) or text_at(message, "username") or _name(at(message, "bot_profile")) or user
            thread = threads.setdefault(root, Transcript(f"{channel}/{root}".rstrip("/"), f"#{channel}"))
            time = parse_time(stamp)
            thread.events.append(Turn(f"{channel}/{stamp}", author, text, time and time.time, line_of(message)))
    return iter(threads.values())
