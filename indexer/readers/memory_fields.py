"""The one mapping from a record's fields to a `Memory`, for front matter, JSON and every format.

Each `as_` function reads a loosely typed value as one of the types of `Memory`, and gives None if it cannot.
"""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, get_args

from indexer.memory import SCHEMA_VERSION, Link, Memory, Sensitivity, format_time
from indexer.readers.source_file import MAX_DEPTH, TOO_DEEP, SourceFile, UnreadableError, tidy
from indexer.text import lazy_regex
from indexer.text.dates import ParsedTime, parse_time

LEVELS = {"critical": 1.0, "high": 0.9, "medium": 0.5, "low": 0.2}
TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
MAX_COUNT = 2**31  # Fits any database's integers.

_SURROGATE = lazy_regex("[\ud800-\udfff]")
_NOT_IN_KEY = lazy_regex(r"[\s_-]")
_LIST_SEPARATOR = lazy_regex(r"[,;\n]|\s(?=#)")

STATUSES = {
    "active": "active",
    **dict.fromkeys(("proposed", "unreviewed"), "proposed"),
    **dict.fromkeys(("superseded", "replaced", "deprecated", "obsolete"), "superseded"),
    **dict.fromkeys(("archived", "inactive", "expired", "tombstone", "deleted"), "archived"),
}


class TooDeepError(ValueError):
    """A value is nested more deeply than Recall stores."""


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


def from_json(text: Any, default: object = None) -> Any:
    """Return the value that a text spells in JSON, or `default` if it spells none."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(text)
    return default


def as_json(value: Any, depth: int = 0) -> Any:
    """Return the value with nothing that strict JSON or UTF-8 would refuse."""
    if depth > MAX_DEPTH:
        raise TooDeepError(TOO_DEEP)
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


def _as_status(value: object) -> str | None:
    """Read a status from its first word, as in "Superseded by ADR-7"."""
    return STATUSES.get((as_name(value) or "").lower().partition(" ")[0])


def _as_sensitivity(value: object) -> str | None:
    word = (as_name(value) or "").lower()
    return word if word in get_args(Sensitivity) else None


def _as_texts(value: object) -> tuple[str, ...] | None:
    """Take only a list of texts, since other tools write a date under `when`."""
    return tuple(value) if isinstance(value, list) and all(isinstance(each, str) for each in value) else None


# Each field of Memory, how its value is read, and its other names in order of preference.
FIELDS: dict[str, tuple[Callable[[object], Any], tuple[str, ...]]] = {
    "id": (as_text, ("_id",)),
    "text": (as_body, ("content", "body")),
    "title": (as_name, ()),
    "category": (as_name, ("type",)),
    "tags": (as_list, ("tag",)),
    "files": (as_list, ("related_files",)),
    "aliases": (as_list, ("alias",)),
    "when": (_as_texts, ()),
    "commands": (_as_texts, ()),
    "cites": (_as_texts, ()),
    "project": (as_name, ()),
    "thread": (as_name, ("session", "thread_id", "session_id", "conversation_id")),
    "author": (as_name, ("speaker", "role")),
    "created": (parse_time, ("created_at", "timestamp", "date")),
    "last_seen": (parse_time, ("updated", "updated_at", "modified")),
    "seen_count": (as_count, ()),
    "valid_until": (parse_time, ("expires", "expires_at")),
    "status": (_as_status, ()),
    "pinned": (as_bool, ()),
    "key": (as_name, ()),
    "supersedes": (as_list, ()),
    "links": (as_links, ()),
    "evidence": (as_list, ()),
    "confidence": (as_share, ()),
    "importance": (as_share, ()),
    "sensitivity": (_as_sensitivity, ()),
    "address_hashes": (lambda value: tuple(map(str, value)) if isinstance(value, list) else None, ()),
}
# What Recall works out by itself, and so does not take from a file.
DERIVED = ("path", "line", "verbatim", "date_source", "content_hash", "redaction")


def is_own(record: Mapping[str, Any]) -> bool:
    """Return whether Recall wrote the record. Refuses one from a later release."""
    version = as_count(record.get("schema_version"))
    if version is None or is_blank(record.get("id")):
        return False
    if version > SCHEMA_VERSION:
        raise UnreadableError(f"has schema version {version}, from a newer Recall; upgrade Recall to read it")
    return True


def has_text(record: object) -> bool:
    fields = Fields(record)
    return any(name in fields for name in ("text", *FIELDS["text"][1]))


def to_memory(
    record: Mapping[str, Any], file: SourceFile, line: int, *, verbatim: bool = False, **defaults: Any
) -> Memory | None:
    """Map a record. `defaults` are fields of `Memory`, for where it is silent.

    A value that does not fit its field is kept in `extra`, with the unknown keys. None if there is no text.
    """
    own = is_own(record)
    fields = Fields(record)
    fields.take(*DERIVED, *(("schema_version",) if own else ()))
    found = _take_known(fields, own, lambda message: file.warn(1 if verbatim else line, message))
    if "created" in found:
        found["date_source"] = "field"
    found = {name: value for name, value in defaults.items() if value} | found
    if not own:
        found |= _implied(fields, found)
    if not found.get("text", "").strip():
        return None
    if "id" not in found:
        found["id"] = file.entry_id(*(str(found.get(name, "")) for name in ("text", "created", "thread", "author")))
    nested = fields.take("extra") if isinstance(fields.get("extra"), dict) else None
    try:
        extra = as_json(fields.rest | (nested or {}))
    except TooDeepError as error:
        file.warn(line, f"a field is {error}; unknown fields were left out")
        extra = {}
    return Memory(**found, extra=extra, line=line, verbatim=verbatim)


def read_time(value: object, file: SourceFile, line: int) -> datetime | None:
    """Return a time from the file's text, with a warning if it is ambiguous."""
    parsed = parse_time(value)
    if parsed and parsed.ambiguous:
        file.warn(line, _ambiguity(parsed))
    return parsed.time if parsed else None


def _take_known(fields: Fields, own: bool, warn: Callable[[str], None]) -> dict[str, Any]:
    found = {}
    for name, (convert, aliases) in FIELDS.items():
        for spelling in (name,) if own else (name, *aliases):
            if not fields.rest or (key := fields.key(spelling)) is None:
                continue
            if is_blank(fields.rest[key]):
                del fields.rest[key]
            elif (value := convert(fields.rest[key])) is not None:
                del fields.rest[key]
                if isinstance(value, ParsedTime) and value.ambiguous:
                    warn(f"{spelling}: {_ambiguity(value)}")
                found[name] = value.time if isinstance(value, ParsedTime) else value
                break
            elif convert is parse_time:
                warn(f"{spelling} is not a date that Recall can read; write it as YYYY-MM-DD")
    return found


def _implied(fields: Fields, found: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that other tools state in other ways."""
    implied: dict[str, Any] = {"text": tidy(found.get("text") or found.get("title", ""))}
    if "tags" in found:
        implied["tags"] = tuple(dict.fromkeys(tag.strip().removeprefix("#") or tag for tag in found["tags"]))
    if replaced := [link.to for link in found.get("links", ()) if link.kind == "supersedes"]:
        implied["supersedes"] = tuple(dict.fromkeys((*found.get("supersedes", ()), *replaced)))
    if fields.get("superseded_by"):
        implied["status"] = "superseded"
    elif any(as_bool(fields.get(flag)) for flag in ("inactive", "archived")):
        implied["status"] = "archived"
    return implied


def _ambiguity(parsed: ParsedTime) -> str:
    day = format_time(parsed.time).partition("T")[0]
    return f"the date is ambiguous (day or month first?) and was read as {day}; write it as YYYY-MM-DD"
