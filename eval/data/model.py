"""What every format of data set is read into, from untrusted JSON whose faults name their file and place."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.errors import RecallError, UsageError
from indexer.memory import as_utc


class DataError(RecallError):
    """A data set or a file of results cannot be read, fetched or written."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    id: str
    text: str
    title: str = ""
    created: datetime | None = None
    thread: str = ""
    author: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A question and its labels. A system is given only `text`, `now` and `before`."""

    id: str
    text: str
    now: datetime | None = None
    before: datetime | None = None
    category: str = ""
    relevant: Mapping[str, int] = field(default_factory=dict)
    """The grade, from 1 up, of each document that answers it. Empty when nothing does."""
    newest: tuple[str, ...] = ()
    older: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """Queries and the store that they search.

    The store is made of `documents`, or else of the files in `sources`. With neither, it is the user's own.
    """

    name: str = ""
    queries: list[Query]
    documents: list[Document] = field(default_factory=list)
    sources: tuple[Path, ...] = ()


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    scopes: list[Scope]
    caveat: str | None = None
    """How far its figures can be trusted, if its questions are not people's."""

    @property
    def queries(self) -> list[Query]:
        return [query for scope in self.scopes for query in scope.queries]

    def only(self, names: Collection[str]) -> "Dataset":
        """The same set with just these scopes."""
        known = [scope.name for scope in self.scopes]
        if unknown := sorted(set(names) - set(known)):
            remedy = f"its first is {known[0]!r}" if known[0] else "leave --scope out"
            raise UsageError(f"{self.name} has no scope {unknown[0]!r}; {remedy}")
        return replace(self, scopes=[scope for scope in self.scopes if scope.name in names])


def latest(documents: list[Document]) -> datetime | None:
    """The time of the newest document, which is "now" for a query that has no time of its own."""
    return max((document.created for document in documents if document.created), default=None)


class Record:
    """One object of a data file."""

    def __init__(self, fields: object, place: str) -> None:
        self.place = place
        if not isinstance(fields, dict):
            raise self.fault("expected an object with named fields")
        self.fields: dict[str, Any] = fields

    def fault(self, problem: str) -> DataError:
        return DataError(f"{self.place}: {problem}")

    def text(self, key: str, default: str | None = None) -> str:
        """A field as text. Without a default it is required."""
        value = self.fields.get(key)
        if value is None and default is not None:
            return default
        return self._as_text(key, value)

    def texts(self, key: str) -> tuple[str, ...]:
        """An optional list of texts, where one may stand for a list of one."""
        value = self.fields.get(key, [])
        return tuple(self._as_text(key, item) for item in (value if isinstance(value, list) else [value]))

    def time(self, key: str) -> datetime | None:
        """An optional time in ISO 8601."""
        value = self.text(key, "")
        return self.parse_time(value) if value else None

    def parse_time(self, value: str, layout: str | None = None) -> datetime:
        try:
            return as_utc(datetime.strptime(value, layout) if layout else datetime.fromisoformat(value))  # noqa: DTZ007
        except (ValueError, OverflowError):
            raise self.fault(f"{value!r} is no time; write it as {layout or '2026-03-02T09:30Z'}") from None

    def child(self, key: str) -> "Record":
        return Record(self.fields.get(key), f"{self.place}, {key}")

    def items(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if not isinstance(value, list):
            raise self.fault(f"{key!r} must be a list")
        return value

    def children(self, key: str) -> list["Record"]:
        return records(self.items(key), f"{self.place}, {key}")

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.fault(f"add the field {key!r}" if value is None else f"{key!r} must be text")
        # JSON can spell half a surrogate pair, which no tokeniser or file accepts.
        return str(value).encode("utf-8", "replace").decode("utf-8")


def records(items: object, place: str) -> list[Record]:
    if not isinstance(items, list):
        raise DataError(f"{place}: expected a list")
    return [Record(item, f"{place}, item {number}") for number, item in enumerate(items, 1)]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path} ({error.strerror}); check the path") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text; convert it") from error


def read_json(path: Path) -> object:
    return _parse(read_text(path), str(path))


def read_json_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            place = f"{path}:{number}"
            yield Record(_parse(line, place), place)


def _parse(text: str, place: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{place}: not valid JSON ({error}); repair it") from error
