"""What every format of data set is read into."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from indexer.errors import RecallError, UsageError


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
