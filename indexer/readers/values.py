"""Loosely typed values from files, as the types of `Memory`. Each `as_` function gives None if it cannot."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from indexer.memory import Link
from indexer.readers.source_file import MAX_DEPTH, TOO_DEEP

LEVELS = {"critical": 1.0, "high": 0.9, "medium": 0.5, "low": 0.2}
TRUTHS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
MAX_COUNT = 2**31  # Fits any database's integers.

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_IN_KEY = re.compile(r"[\s_-]")
_LIST_SEPARATOR = re.compile(r"[,;\n]|\s(?=#)")


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(TOO_DEEP)


class Fields:
    """An object's keys, whatever their spelling: `createdAt`, `created_at` and `Created At` are one."""

    def __init__(self, data: object) -> None:
        self.rest: dict[str, Any] = dict(data) if isinstance(data, Mapping) else {}
        """What has not been taken, under its original keys."""
        self._keys = {_fold(key): key for key in self.rest}

    def key(self, name: str) -> str | None:
        """Return the key that stands for `name`, if it is there."""
        key = name if name in self.rest else self._keys.get(_fold(name))
        return key if key in self.rest else None

    def __contains__(self, name: str) -> bool:
        return self.key(name) is not None

    def get(self, name: str) -> Any:
        key = self.key(name)
        return None if key is None else self.rest[key]

    def take(self, *names: str) -> Any:
        """Remove all these keys, and return the first value that is not blank."""
        values = [self.rest.pop(key) for name in names if (key := self.key(name)) is not None]
        return next((value for value in values if not is_blank(value)), None)

    def text(self, *names: str) -> str:
        """Take a value as text, which is empty if there is none."""
        return (as_text(self.take(*names)) or "").strip()


@lru_cache(maxsize=1024)
def _fold(key: str) -> str:
    return _NOT_IN_KEY.sub("", key).casefold()


def is_blank(value: object) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def as_json(value: Any, depth: int = 0) -> Any:
    """Return the value with nothing that strict JSON or UTF-8 would refuse."""
    if depth > MAX_DEPTH:
        raise TooDeepError
    if isinstance(value, Mapping):
        return {as_text(str(key)): as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, int | float) else as_text(str(value))


def as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    return json.dumps(value) if isinstance(value, int | float) else None


def as_name(value: object) -> str | None:
    """Return one short value, also when it is given as a list of one."""
    text = as_text(value[0] if isinstance(value, list) and len(value) == 1 else value)
    return text and text.strip()


def as_body(value: object) -> str | None:
    """Return text, also when it is a list of lines or of a chat API's blocks."""
    if not isinstance(value, list):
        return as_text(value)
    parts = (part.get("text") if isinstance(part, dict) else part for part in value)
    return as_text("\n".join(part for part in parts if isinstance(part, str))) or None


def as_list(value: object) -> tuple[str, ...] | None:
    """Return a list of texts, also when it is written `a, b`, `[a, b]` or `#a #b`."""
    if isinstance(value, str):
        value = [word.strip().strip("\"'").lstrip("#") for word in _LIST_SEPARATOR.split(value.strip("[] "))]
    texts = [as_text(item) for item in as_items(value) if not is_blank(item)]
    return None if None in texts else tuple(dict.fromkeys(filter(None, texts)))


def as_items(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def as_links(value: object) -> tuple[Link, ...] | None:
    links = []
    for item in as_items(as_list(value) if isinstance(value, str) else value):
        fields = Fields(item._asdict() if isinstance(item, Link) else item)
        target = as_text(item) or fields.text("to", "target", "id")
        if not target:
            return None
        kind = fields.text("kind", "edge", "type")
        links.append(Link(target, kind) if kind else Link(target))
    return tuple(dict.fromkeys(links))


def as_bool(value: object) -> bool | None:
    return TRUTHS.get((as_name(value) or "").lower())


def as_number(value: object) -> float | None:
    try:
        number = float((as_name(value) or "").replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def as_count(value: object) -> int | None:
    number = as_number(value)
    return int(number) if number is not None and number.is_integer() and 0 <= number < MAX_COUNT else None


def as_share(value: object) -> float | None:
    """Return a number from 0 to 1, also as a percentage or a word such as `high`."""
    word = (as_name(value) or "").lower()
    number = LEVELS.get(word, as_number(word.removesuffix("%")))
    if number is not None and word.endswith("%"):
        number /= 100
    return number if number is not None and 0 <= number <= 1 else None
