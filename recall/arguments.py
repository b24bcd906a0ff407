"""Checks what callers pass to the library, and puts it in one form."""

from collections.abc import Iterable
from datetime import datetime

from indexer.errors import UsageError
from indexer.memory import as_utc

Strings = str | Iterable[str]


def strings(value: Strings | None) -> tuple[str, ...]:
    """One string is one value, and not its letters."""
    values = (value,) if isinstance(value, str) else tuple(value or ())
    return tuple(str(each).encode("utf-8", "replace").decode() for each in values)


def moment(value: datetime | str | None, name: str) -> datetime | None:
    """A time without a zone is UTC."""
    if value is None or isinstance(value, datetime):
        return value and as_utc(value)
    from indexer.text.dates import parse_time

    parsed = parse_time(value)
    if parsed is None or parsed.ambiguous:
        problem = "could be two dates" if parsed else "is not a date"
        raise UsageError(f"{value!r} for {name} {problem}; write it as 2026-04-18 or 2026-04-18T15:40Z")
    return parsed.time
