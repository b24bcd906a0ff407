"""Checks what a caller says of a memory or filters by, and puts it as the memory's file will give it back."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from indexer.catalog.filters import Filter, conditions_in
from indexer.errors import UsageError
from indexer.memory import DISTINCT_FROM, LIST_FIELDS, Link, Memory, Sensitivity
from indexer.readers.memory_fields import TooDeepError, as_json
from indexer.readers.source_file import MAX_FILE_BYTES, tidy
from indexer.redaction import hide_private
from indexer.redaction.private import PRIVATE, is_left_open
from indexer.store.layout import Layout
from indexer.store.memory_file import TOO_LARGE, new_id
from recall.arguments import Metadata, Strings, choice, deadline, json_object, moment, redactor_of, strings

Links = str | Iterable[str | Link]
ENTITY = "entity"
NEVER = datetime.max.replace(tzinfo=UTC)
"""The `valid_until` of a draft that is not to inherit one."""

# A file with many of these would be taken for binary.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_TYPED_LINK = re.compile(r"([a-z][a-z-]*)=(.+)", re.DOTALL)
# An entity without a title is named by how its text opens: "Ops team: the people on call".
_ENTITY_NAME = re.compile(r"(\S+?(?: \S+?){0,3}?)(?:[:,] | is | are | [-–—] |\.?$)")
_FIELD_OF_ARGUMENT = {"pin": "pinned", "metadata": "extra"}


def draft_of(layout: Layout, arguments: Mapping[str, Any]) -> Memory:
    """Return the memory that `add` would write for these arguments, before it is redacted."""
    given = {_FIELD_OF_ARGUMENT.get(name, name): value for name, value in arguments.items()}
    propose = bool(given.pop("propose", False))
    if unknown := [name for name in given if name not in _CHECKS]:
        raise UsageError(f"`add` has no argument {unknown[0]!r}; the words go in 'text', and your own in 'metadata'")
    given["files"] = tuple(map(layout.name_given, strings(given.get("files"))))
    fields = checked(given)
    return drafted(fields | {"valid_until": NEVER} if given.get("valid_until") == "never" else fields, propose=propose)


def drafts_of(layout: Layout, memories: Iterable[str | Mapping[str, Any]]) -> list[Memory]:
    """Return a draft for each text or mapping of arguments. An error says which one is wrong."""
    if isinstance(memories, str | bytes | Mapping) or not isinstance(memories, Iterable):
        raise UsageError("`add_many` takes a list of texts or of dicts; give one memory to `add`")
    drafts = []
    for at, each in enumerate(memories):
        try:
            if not isinstance(each, str | Mapping):
                raise UsageError(f"it is of type {type(each).__name__}; give a text, or a dict of `add`'s arguments")
            drafts.append(draft_of(layout, {"text": each} if isinstance(each, str) else each))
        except UsageError as error:
            raise UsageError(f"nothing was added, because of item {at}: {error}") from None
    return drafts


def drafted(fields: Mapping[str, Any], *, propose: bool = False) -> Memory:
    """Return a new memory with these checked fields."""
    created = fields.get("created") or datetime.now(UTC)
    status = "proposed" if propose else "active"
    memory = Memory(**{"id": new_id(created), "text": "", "status": status, **fields, "created": created})
    if not memory.text:
        raise UsageError("the text is empty; say what to remember")
    if not memory.title and (memory.aliases or memory.category == ENTITY) and (name := _ENTITY_NAME.match(memory.text)):
        return replace(memory, title=name[1])
    return memory


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check fields of `Memory`, and return them in one form. Those given as None are left out."""
    texts = (value for value in given.values() if isinstance(value, str))
    if any(len(text.encode("utf-8", "replace")) > MAX_FILE_BYTES for text in texts):
        raise UsageError(TOO_LARGE)
    fields = {name: _CHECKS[name](value) for name, value in given.items() if value is not None}
    if distinct := fields.pop("distinct_from", None):
        fields["links"] = (*fields.get("links", ()), *(Link(name, DISTINCT_FROM) for name in distinct))
    return fields


def narrowed(layout: Layout, base: Filter, where: Metadata | None, thread: str | None, author: str | None) -> Filter:
    """Add conditions to a filter. Names are put as they were stored, so that a masked author is still found."""
    redactor = redactor_of(layout)
    conditions = list(conditions_in(json_object({} if where is None else where, "where")))
    for name, _, operand in conditions:
        # Masks look alike, so one user's address would match another's.
        if redactor.memory(Memory(id="", text="", extra={name: operand})).extra != {name: operand}:
            raise UsageError(
                f"the value for {redactor.text(name)!r} is masked when it is stored, so `where` cannot match it; "
                "use an id in its place, or a namespace"
            )
    stored = redactor.memory(Memory(id="", text="", **checked({"thread": thread, "author": author})))
    return replace(
        base,
        thread=stored.thread or thread,
        author=stored.author or author,
        conditions=json.dumps(conditions) if conditions else "",
    )


def storable(text: str) -> str:
    """Return a text as a memory's file will give it back."""
    (text,) = strings(text)
    if _CONTROL.search(text):
        text = _CONTROL.sub(" ", tidy(text))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _text(text: object) -> str:
    if isinstance(text, Iterable) and not isinstance(text, str | bytes):
        raise UsageError("that is not one text; give a list of memories to `add_many`, or a chat to `capture`")
    if not isinstance(text, str) or not (text := storable(text)):
        raise UsageError("the text is empty; say what to remember")
    if not hide_private(text).replace(PRIVATE, "").strip():
        raise UsageError("all of the text is <private>, which is never kept; nothing was stored")
    return _closed(text)


def _name(value: object) -> str:
    return " ".join(_closed(storable(str(value))).split())


def _closed(text: str) -> str:
    if is_left_open(text):
        raise UsageError(
            "a `<private>` tag is never closed, so all that follows it would be lost; close it, "
            "or put it in backticks to speak of the tag"
        )
    return text


def _names(values: Strings) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_name, strings(values)))))


def _category(value: object) -> str:
    if not (name := _name(value).casefold()):
        raise UsageError("the category is empty; give one such as decision, fact or note")
    return name


def _confidence(value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise UsageError(f"the confidence cannot be {value!r}; give a number from 0 to 1")
    return float(value)


def _sensitivity(value: object) -> object:
    choice(value, get_args(Sensitivity), "sensitivity")
    return value


def _metadata(values: Metadata) -> dict[str, Any]:
    metadata = json_object(values, "metadata")
    try:
        as_json({"extra": metadata})
    except TooDeepError as error:
        raise UsageError(f"`metadata` is {error}; flatten it") from None
    return metadata


def _links(values: Links) -> tuple[Link, ...]:
    """Read links, each of which is a `Link`, an id, or `KIND=ID`."""

    def link(value: str | Link) -> Link:
        if not isinstance(value, str):
            return Link(*value)
        return Link(typed[2], typed[1]) if (typed := _TYPED_LINK.fullmatch(value)) else Link(value)

    return tuple(dict.fromkeys(map(link, filter(None, (values,) if isinstance(values, str | Link) else values))))


_CHECKS: dict[str, Callable[[Any], Any]] = {
    **{name: _names for name in LIST_FIELDS if name not in ("cites", "address_hashes")},
    **dict.fromkeys(("thread", "author", "key"), lambda value: _name(value) or None),
    "text": _text,
    "title": _name,
    "category": _category,
    "tags": lambda values: _names(tag.strip().removeprefix("#") for tags in strings(values) for tag in tags.split(",")),
    "supersedes": strings,
    "distinct_from": strings,
    "links": _links,
    "confidence": _confidence,
    "sensitivity": _sensitivity,
    "extra": _metadata,
    "created": lambda value: moment(value, "the time of creation"),
    "valid_until": lambda value: deadline(value, "the end of validity"),
    "pinned": bool,
}
