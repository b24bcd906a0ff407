"""Reads the exports of ChatGPT, Claude.ai, Slack and WhatsApp.

The first two are read one conversation at a time. Slack's has a folder for each channel, with a JSON file for each day,
beside a list of the users. WhatsApp's is a text in which each message starts with a time, spelled as the phone does.
"""

import html
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePath
from typing import IO, Any

from indexer.memory import is_future
from indexer.readers.conversations import ASSISTANT, USER, Transcript, Turn
from indexer.readers.conversations.parser import Parser, Record, at, text_at, texts_of
from indexer.readers.json_files import line_of, parse_document
from indexer.readers.memory_fields import as_items, from_json
from indexer.readers.source_file import MAX_LINE_BYTES, MEGABYTE, SourceFile, decode, short_hash, tidy
from indexer.text.analysis import AFTERNOON, MORNING
from indexer.text.dates import parse_time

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

SLACK_DAY = re.compile(r"(?:.*/)?[^/]+/\d{4}-\d\d-\d\d\.json")
# The messages of Slack that someone wrote, as opposed to its notices.
_SUBTYPES = (None, "bot_message", "file_share", "me_message", "thread_broadcast", "channel_topic", "channel_purpose")
_SLACK_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")

# WhatsApp on Android writes `3/14/26, 9:05 PM - Ann: …`, and an iPhone `[14.03.26, 21:05:59] Ann: …`.
_MESSAGE = re.compile(
    r"^\u200e?\[?(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{1,4})([^\d\n]{1,12})"
    r"(\d\d?)[:.](\d\d)(?:[:.](\d\d))?([^\d\n\]]{0,16}?)(?:\]| [-–]) (?:~ )?(?:([^:\n]{1,60}): )?",
    re.MULTILINE,
)
_DIRECTION_MARKS = re.compile("[\u200f\u202a-\u202e\u2066-\u2069]")
# The app's own words in a message: Android puts them in angle brackets, and an iPhone after a direction mark.
_NOT_SPOKEN = re.compile(r"\u200e.*|\A<(?!private)[^<>\n]+>\Z|<This message was edited>\Z|\Anull\Z", re.IGNORECASE)
WHATSAPP_FILE = re.compile(r"(?:.*whatsapp.*|(?:.*/)?_chat)\.txt", re.IGNORECASE)
_ORDERS = {"day first": (4, 3, 1), "month first": (4, 1, 3), "year first": (1, 3, 4)}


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


def is_slack_day(document: Any) -> bool:
    return isinstance(document, list) and any(
        at(each, "type") == "message" and at(each, "ts") for each in document[:20]
    )


def read_slack_day(path: Path, messages: list[Any]) -> Iterator[Transcript]:
    users = path.parent.parent / "users.json"
    return _threads(path.parent.name, messages, _names_at(users, users.stat().st_mtime_ns) if users.is_file() else {})


def read_slack_zip(members: list[str], read: Callable[[str], str]) -> Iterator[Transcript]:
    days = list(filter(SLACK_DAY.fullmatch, members))
    users = (PurePath(days[0]).parent.parent / "users.json").as_posix()
    names = _names(read(users)) if users in members else {}
    for day in days:
        yield from _threads(PurePath(day).parent.name, as_items(parse_document(read(day))), names)


@lru_cache(maxsize=1)
def _names_at(users: Path, changed: int) -> dict[str, str]:
    return _names(decode(users.read_bytes()))


def _names(users: str) -> dict[str, str]:
    return {text_at(user, "id"): _name(at(user, "profile")) or _name(user) for user in as_items(from_json(users))}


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
        text = html.unescape(_SLACK_MARKUP.sub(readable, "\n".join([text_at(message, "text"), *shared]))).strip()
        if text and at(message, "subtype") in _SUBTYPES:
            author = names.get(user) or text_at(message, "username") or _name(at(message, "bot_profile")) or user
            thread = threads.setdefault(root, Transcript(f"{channel}/{root}".rstrip("/"), f"#{channel}"))
            time = parse_time(stamp)
            thread.events.append(Turn(f"{channel}/{stamp}", author, text, time and time.time, line_of(message)))
    return iter(threads.values())


def read_whatsapp(file: SourceFile, text: str, name: str) -> Transcript | None:
    """Return the chat in the text of the file or zip member of this name, or None if it is not one."""
    if not _MESSAGE.match(_plain(text[:200])):
        return None
    messages = list(_MESSAGE.finditer(text := _plain(text)))
    speakers = [each[10] for each in messages if each[10] and not each[10].isupper()]
    # A log or a diary may have such lines too, but no people who take turns.
    has_turns = 2 * len(speakers) > len(messages) and 1 < len(set(speakers)) < len(speakers)
    if not (WHATSAPP_FILE.fullmatch(name) or has_turns) or not (times := _times(file, messages)):
        return None
    is_unnamed = file.path.stem == "_chat"
    chat, line = Transcript(file.name, PurePath(file.name).parent.name if is_unnamed else file.path.stem), 1
    for message, time, end in zip(messages, times, [*(each.start() for each in messages[1:]), None], strict=True):
        author = (message[10] or "").strip("\u200e")
        said = _NOT_SPOKEN.sub("", text[message.end() : end].strip()).strip()
        if said and (author or chat.events):  # A chat opens with the app's notices.
            chat.events.append(Turn(f"{file.name}:{short_hash(message[0], said)}", author, said, time, line))
        line += text.count("\n", message.start(), end)
    return chat


def _plain(text: str) -> str:
    return _DIRECTION_MARKS.sub("", unicodedata.normalize("NFC", tidy(text))).replace("\u202f", " ").lstrip("\n")


def _times(file: SourceFile, messages: list[re.Match[str]]) -> list[datetime]:
    """Return the times in the order of day, month and year under which the chat runs forwards, and in the past."""
    readings = {}
    for order, places in _ORDERS.items():
        with suppress(ValueError):
            readings[order] = [_time(each, *map(int, each.group(*places))) for each in messages]
    faults = {
        order: (sum(a.date() > b.date() for a, b in pairwise(times)), is_future(times[-1]), order == "year first")
        for order, times in readings.items()
    }
    best = [order for order in readings if faults[order] == min(faults.values())]
    if len(best) > 1 and messages[0][2] != "." and readings[best[0]] != readings[best[1]]:
        best.sort(key=lambda order: readings[order][-1] - readings[order][0])
        doubt = f"its dates are ambiguous (day or month first?) and were read {best[0]}"
        file.warn(1, f"{doubt}; a longer export settles it")
    return readings[best[0]] if best else []


def _time(message: re.Match[str], year: int, month: int, day: int) -> datetime:
    hour, words = int(message[6]), re.sub(r"[\s.,،]", "", message[5] + message[9]).lower()
    if words in MORNING or words in AFTERNOON:
        hour = hour % 12 + 12 * (words in AFTERNOON)
    return datetime(year + 2000 * (year < 100), month, day, hour, int(message[7]), int(message[8] or 0), tzinfo=UTC)
