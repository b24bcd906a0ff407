"""WhatsApp's export of a chat: a text in which each message starts with a time, spelled as the phone does."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePath

from indexer.memory import is_future
from indexer.readers.conversations.transcript import Transcript, Turn
from indexer.readers.source_file import SourceFile, short_hash, tidy
from indexer.text.languages import AFTERNOON, MORNING

# Android writes `3/14/26, 9:05 PM - Ann: …`, and an iPhone `[14.03.26, 21:05:59] Ann: …`.
_MESSAGE = re.compile(
    r"^\u200e?\[?(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{1,4})([^\d\n]{1,12})"
    r"(\d\d?)[:.](\d\d)(?:[:.](\d\d))?([^\d\n\]]{0,16}?)(?:\]| [-–]) (?:~ )?(?:([^:\n]{1,60}): )?",
    re.MULTILINE,
)
_DIRECTION_MARKS = re.compile("[\u200f\u202a-\u202e\u2066-\u2069]")
# The app's own words in a message: Android puts them in angle brackets, and an iPhone after a direction mark.
_NOT_SPOKEN = re.compile(r"\u200e.*|\A<(?!private)[^<>\n]+>\Z|<This message was edited>\Z|\Anull\Z", re.IGNORECASE)
NAMED = re.compile(r"(?:.*whatsapp.*|(?:.*/)?_chat)\.txt", re.IGNORECASE)
_ORDERS = {"day first": (4, 3, 1), "month first": (4, 1, 3), "year first": (1, 3, 4)}


def read(file: SourceFile, text: str, name: str) -> Transcript | None:
    """Return the chat in the text of the file or zip member of this name, or None if it is not one."""
    if not _MESSAGE.match(_plain(text[:200])):
        return None
    messages = list(_MESSAGE.finditer(text := _plain(text)))
    speakers = [each[10] for each in messages if each[10] and not each[10].isupper()]
    # A log or a diary may have such lines too, but no people who take turns.
    if not NAMED.fullmatch(name) and not (2 * len(speakers) > len(messages) and 1 < len(set(speakers)) < len(speakers)):
        return None
    if not (times := _times(file, messages)):
        return None
    is_unnamed = file.path.stem == "_chat"
    chat, line = Transcript(file.name, PurePath(file.name).parent.name if is_unnamed else file.path.stem), 1
    for message, time, end in zip(messages, times, [*(each.start() for each in messages[1:]), None], strict=True):
        author, said = (
            (message[10] or "").strip("\u200e"),
            _NOT_SPOKEN.sub("", text[message.end() : end].strip()).strip(),
        )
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
        file.warn(
            1, f"its dates are ambiguous (day or month first?) and were read {best[0]}; a longer export settles it"
        )
    return readings[best[0]] if best else []


def _time(message: re.Match[str], year: int, month: int, day: int) -> datetime:
    hour, words = int(message[6]), re.sub(r"[\s.,،]", "", message[5] + message[9]).lower()
    if words in MORNING or words in AFTERNOON:
        hour = hour % 12 + 12 * (words in AFTERNOON)
    return datetime(year + 2000 * (year < 100), month, day, hour, int(message[7]), int(message[8] or 0), tzinfo=UTC)
