"""The one mapping from a record's fields to a `Memory`, for front matter, JSON and every format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, get_args

from indexer.memory import SCHEMA_VERSION, Memory, Sensitivity, format_time
from indexer.readers import values
from indexer.readers.source_file import SourceFile, UnreadableError, tidy
from indexer.readers.values import Fields
from indexer.text.dates import ParsedTime, parse_time

STATUSES = {
    "active": "active",
    **dict.fromkeys(("proposed", "unreviewed"), "proposed"),
    **dict.fromkeys(("superseded", "replaced", "deprecated", "obsolete"), "superseded"),
    **dict.fromkeys(("archived", "inactive", "expired", "tombstone", "deleted"), "archived"),
}


def _as_status(value: object) -> str | None:
    """Read a status from its first word, as in "Superseded by ADR-7"."""
    return STATUSES.get((values.as_name(value) or "").lower().partition(" ")[0])


def _as_sensitivity(value: object) -> str | None:
    word = (values.as_name(value) or "").lower()
    return word if word in get_args(Sensitivity) else None


def _as_texts(value: object) -> tuple[str, ...] | None:
    """Take only a list of texts, since other tools write a date under `when`."""
    return tuple(value) if isinstance(value, list) and all(isinstance(each, str) for each in value) else None


# Each field of Memory, how its value is read, and its other names in order of preference.
FIELDS: dict[str, tuple[Callable[[object], Any], tuple[str, ...]]] = {
    "id": (values.as_text, ("_id",)),
    "text": (values.as_body, ("content", "body")),
    "title": (values.as_name, ()),
    "category": (values.as_name, ("type",)),
    "tags": (values.as_list, ("tag",)),
    "files": (values.as_list, ("related_files",)),
    "aliases": (values.as_list, ("alias",)),
    "when": (_as_texts, ()),
    "commands": (_as_texts, ()),
    "cites": (_as_texts, ()),
    "project": (values.as_name, ()),
    "thread": (values.as_name, ("session", "thread_id", "session_id", "conversation_id")),
    "author": (values.as_name, ("speaker", "role")),
    "created": (parse_time, ("created_at", "timestamp", "date")),
    "last_seen": (parse_time, ("updated", "updated_at", "modified")),
    "seen_count": (values.as_count, ()),
    "valid_until": (parse_time, ("expires", "expires_at")),
    "status": (_as_status, ()),
    "pinned": (values.as_bool, ()),
    "key": (values.as_name, ()),
    "supersedes": (values.as_list, ()),
    "links": (values.as_links, ()),
    "evidence": (values.as_list, ()),
    "confidence": (values.as_share, ()),
    "importance": (values.as_share, ()),
    "sensitivity": (_as_sensitivity, ()),
    "address_hashes": (lambda value: tuple(map(str, value)) if isinstance(value, list) else None, ()),
}
# What Recall works out by itself, and so does not take from a file.
DERIVED = ("path", "line", "verbatim", "date_source", "content_hash", "redaction")


def is_own(record: Mapping[str, Any]) -> bool:
    """Return whether Recall wrote the record. Refuses one from a later release."""
    version = values.as_count(record.get("schema_version"))
    if version is None or values.is_blank(record.get("id")):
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
        extra = values.as_json(fields.rest | (nested or {}))
    except values.TooDeepError as error:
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
            if values.is_blank(fields.rest[key]):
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
    implied: dict[str, Any] = {}
    implied["text"] = tidy(found.get("text") or found.get("title", ""))
    if "tags" in found:
        implied["tags"] = tuple(dict.fromkeys(tag.strip().removeprefix("#") or tag for tag in found["tags"]))
    if replaced := [link.to for link in found.get("links", ()) if link.kind == "supersedes"]:
        implied["supersedes"] = tuple(dict.fromkeys((*found.get("supersedes", ()), *replaced)))
    if fields.get("superseded_by"):
        implied["status"] = "superseded"
    elif any(values.as_bool(fields.get(flag)) for flag in ("inactive", "archived")):
        implied["status"] = "archived"
    return implied


def _ambiguity(parsed: ParsedTime) -> str:
    day = format_time(parsed.time).partition("T")[0]
    return f"the date is ambiguous (day or month first?) and was read as {day}; write it as YYYY-MM-DD"
