"""Says which memories a search or a listing may return: by their columns, and by the conditions of `where`."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import count
from typing import Any, NamedTuple

from indexer.errors import UsageError
from indexer.memory import Memory, as_utc

MEMORIES = "memories m LEFT JOIN overrides s ON s.memory = m.number"
STATUS = "coalesce(s.status, m.status)"
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Tests for any number of values, which are one argument."""


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All of the conditions hold, and all of the tags; any one of the categories, files or statuses."""

    statuses: tuple[str, ...] = ("active",)
    """Empty for every status."""
    valid_at: datetime | None = None
    """Leaves out what has expired by then."""
    expired_at: datetime | None = None
    """Only what has expired by then."""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Globs, for a memory's related files or its own path."""
    since: datetime | None = None
    before: datetime | None = None
    thread: str | None = None
    author: str | None = None
    conditions: str = ""
    """On metadata and fields: a list of `Condition`, as JSON."""
    key: str | None = None
    pinned: bool = False
    own: bool = False
    source: str | None = None
    """As the store records it, which is empty for Recall's own memories."""
    shareable: bool = False
    """Leaves out private and secret memories."""
    outside_thread: str | None = None
    """Leaves out the memories of this thread."""
    outside_files: tuple[str, ...] = ()
    """Leaves out the memories that are in these files, named as the store records them."""
    holding: str | None = None
    """Text that a passage contains. Every passage is read, so it is for upkeep and not for searches."""

    def sql(self) -> tuple[str, list[object]]:
        """Return a condition on `MEMORIES` and its arguments. Users' text is only ever an argument."""
        labelled = "m.number IN (SELECT memory FROM labels WHERE kind = ? AND value = ?)"
        about = json.dumps([glob for file in self.files for glob in _globs(file)])
        # Each row has whether it applies, its SQL and its arguments.
        rows: list[tuple[Any, ...]] = [
            (True, "NOT m.is_copy"),
            (self.statuses, f"{STATUS} {IN_LIST}", self.statuses),
            (self.statuses == ("proposed",), _FEW.format("status = 'proposed'")),
            (self.valid_at, "(m.valid_until IS NULL OR m.valid_until > ?)", self.valid_at),
            (self.expired_at, "m.valid_until <= ?", self.expired_at),
            (self.categories, f"m.category {IN_LIST}", tuple(map(str.casefold, self.categories))),
            *((True, labelled, "tag", tag.casefold().removeprefix("#")) for tag in self.tags),
            (self.files, _ABOUT_FILES, about, about),
            _dated(">=", self.since, min),
            _dated("<", self.before, max),
            (self.thread is not None, labelled, "thread", self.thread),
            (self.author is not None, "m.author = ?", self.author),
            (self.key is not None, "m.key = ?", self.key),
            (self.pinned, f"coalesce(s.pinned, m.pinned) AND {_FEW.format('pinned')}"),
            (self.own, "m.file IN (SELECT key FROM files WHERE own)"),
            (self.source is not None, "(SELECT source FROM files WHERE key = m.file) = ?", self.source),
            (self.shareable, "m.sensitivity IN ('public', 'internal')"),
            (self.outside_thread is not None, f"NOT {labelled}", "thread", self.outside_thread),
            (self.outside_files, f"m.file NOT IN (SELECT key FROM files WHERE path {IN_LIST})", self.outside_files),
            (self.holding, "m.number IN (SELECT memory FROM chunks WHERE instr(lower(text), lower(?)))", self.holding),
            (self.conditions, _MEETS, self.conditions),
        ]
        applying = [row[1:] for row in rows if row[0]]
        return " AND ".join(row[0] for row in applying), [_argument(each) for row in applying for each in row[1:]]


# What a file says and what overrules it cannot share an index. This finds the few for which either holds.
_FEW = "m.number IN (SELECT number FROM memories WHERE {0} UNION SELECT memory FROM overrides WHERE {0})"
_MEETS = "meets(m.record, (SELECT own FROM files WHERE key = m.file), (SELECT prepare(?)))"
_ABOUT_FILES = """m.number IN (
    SELECT memory FROM labels, json_each(?) globs WHERE kind = 'file' AND labels.value GLOB globs.value UNION
    SELECT number FROM files CROSS JOIN json_each(?) globs CROSS JOIN memories ON memories.file = files.key
    WHERE files.path GLOB globs.value)"""


def _dated(sign: str, bound: datetime | None, widest: Callable[[list[float]], float]) -> tuple[Any, ...]:
    """Compare with a bound. A bare date is kept as midnight UTC, and is that day in every zone.

    The first test only lets SQLite use its index.
    """
    times = [bound.timestamp(), bound.replace(tzinfo=UTC).timestamp()] if bound else [0.0]
    return bound, f"m.created {sign} ? AND m.created {sign} iif(m.created % 86400, ?, ?)", widest(times), *times


def _argument(value: object) -> object:
    return value.timestamp() if isinstance(value, datetime) else json.dumps(value) if type(value) is tuple else value


def _globs(pattern: str) -> list[str]:
    """A pattern may start at any folder, and one that names a folder takes all that is in it."""
    path = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    forms = {path.replace("**/", "*").replace("[!", "[^"), path.replace("[", "[[]")}  # As in app/[id]/page.tsx.
    return [f"{start}{form}{end}" for form in forms for start in ("", "*/") for end in ("", "/*")]


_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_ORDERS)
_DEFAULTS = Memory(id="", text="").to_json()
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MISSING = object()
_MOST_PREPARED = 32


class Condition(NamedTuple):
    name: str
    operator: str
    operand: Any


def conditions_in(where: Mapping[str, Any]) -> Iterator[Condition]:
    """Yield the conditions in a mapping of JSON values, such as `{"plan": "pro", "visits": {"$gte": 2}}`."""
    for name, wanted in where.items():
        if name.startswith("$"):
            raise UsageError(f"`where` has no {name}; give field names, all of which must match")
        has_operators = isinstance(wanted, dict) and any(key.startswith("$") for key in wanted)
        for sign, operand in wanted.items() if has_operators else [("$eq", wanted)]:
            if sign not in _OPERATORS:
                raise UsageError(f"there is no operator {sign!r} for {name!r}; choose from {', '.join(_OPERATORS)}")
            if sign in ("$in", "$nin") and not isinstance(operand, list):
                raise UsageError(f"{sign} for {name!r} needs several values; give a list")
            if sign in _ORDERS and type(operand) not in (int, float, str):
                raise UsageError(f"{sign} for {name!r} cannot compare that; give a number, a text or a time")
            yield Condition(name, sign, operand)


class Matcher:
    """Tests records against conditions, as two functions of one SQLite connection.

    A statement prepares its conditions once, so that a row costs the same however many values they list.
    """

    def __init__(self) -> None:
        self._prepared: dict[int, list[tuple[str, Callable[[list[Any]], bool]]]] = {}
        self._handles = count()

    def prepare(self, conditions: str) -> int:
        handle = next(self._handles)
        self._prepared[handle] = _tests(conditions)
        self._prepared.pop(handle - _MOST_PREPARED, None)
        return handle

    def meets(self, record: str, is_own: bool, handle: int) -> bool:
        """A list meets a condition if it does as a whole, or if one of its items does."""
        fields = json.loads(record)
        found = ((_value(fields, name, is_own), test) for name, test in self._prepared[handle])
        return all(test([value, *value] if isinstance(value, list) else [value]) for value, test in found)


@lru_cache(maxsize=_MOST_PREPARED)
def _tests(conditions: str) -> list[tuple[str, Callable[[list[Any]], bool]]]:
    return [(name, _test(sign, operand)) for name, sign, operand in json.loads(conditions)]


def _test(sign: str, operand: Any) -> Callable[[list[Any]], bool]:
    if sign in _ORDERS:
        kind, bound = _typed(operand)
        return lambda values: any(_ORDERS[sign](each, bound) for its, each in map(_typed, values) if its == kind)
    choices = set(map(_typed, operand if sign in ("$in", "$nin") else [operand]))
    return lambda values: choices.isdisjoint(map(_typed, values)) == (sign in ("$ne", "$nin"))


def _value(fields: dict[str, Any], name: str, is_own: bool) -> Any:
    """Return a value of the metadata, or else of the field that Recall knows by that name, or else None."""
    if (found := _at(fields.get("extra"), name)) is not _MISSING:
        return found
    # The status of Recall's own memories is the ledger's, and applications mean something else by the word.
    known = (name if name != "status" else "") if is_own else _known_as().get(name, name)
    return fields.get(known, _DEFAULTS.get(known))


def _at(values: object, name: str) -> Any:
    """Follow a name such as "address.city"."""
    if not isinstance(values, dict):
        return _MISSING
    outer, _, inner = name.partition(".")
    return values[name] if name in values else _at(values.get(outer), inner) if inner else _MISSING


@cache
def _known_as() -> dict[str, str]:
    """Map the names that sources use, such as `date`, to the fields that they were read into."""
    from indexer.readers.memory_fields import FIELDS

    return {other: name for name, (_, others) in FIELDS.items() for other in others}


def _typed(value: Any) -> tuple[type, Any]:
    """Pair a value with its kind, since true is not 1, "2" is not 2, and one time has many spellings."""
    if isinstance(value, str) and _DATE.match(value):
        with suppress(ValueError, OverflowError):
            return datetime, as_utc(datetime.fromisoformat(value))
    if isinstance(value, dict):
        return dict, frozenset((key, _typed(each)) for key, each in value.items())
    if isinstance(value, list):
        return list, tuple(map(_typed, value))
    return float if type(value) is int else type(value), value
