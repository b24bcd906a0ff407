"""Checks what callers pass to the library, and puts it in one form."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, Literal

from indexer.errors import UsageError
from indexer.memory import as_utc, format_time

Strings = str | Iterable[str]
Time = datetime | str
Metadata = Mapping[str, Any]
ExportFormat = Literal["jsonl", "envelope", "okf"]
Listed = Literal["active", "proposed", "superseded", "archived", "expired", "all"]
Stage = Literal["plan", "design", "build", "test", "review"]

DEFAULT_BUDGET = 1500
"""The tokens that a context pack may take."""
DEFAULT_THRESHOLD = 0.5
"""Under this chance of an answer every hit is weak, and an agent is told nothing."""

_DURATION = re.compile(r"(\d{1,4}) ?([hdw])")
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def strings(value: Strings | None) -> tuple[str, ...]:
    """Return one string, or several, as a tuple of valid Unicode."""
    values = (value,) if isinstance(value, str) else tuple(value or ())
    return tuple(str(each).encode("utf-8", "replace").decode() for each in values)


def asked_time(value: Time | None, name: str, zone: tzinfo | None = None) -> datetime | None:
    """Read a `datetime` or a text. One without a zone is in the asker's: `zone`, or else the machine's."""
    return _read(value, name, lambda time: _placed(time, zone))


def moment(value: Time | None, name: str) -> datetime | None:
    """Read a time that is to be stored. A bare date is kept as midnight UTC, which stands for that day everywhere."""
    return _read(value, name, lambda time: as_utc(_placed(time, UTC if time.time() == time.min.time() else None)))


def deadline(value: Time | None, name: str) -> datetime | None:
    """Read a time, a span from now such as "12h", "7d" or "2w", or "never"."""
    if isinstance(value, str) and (span := _DURATION.fullmatch(value)):
        return datetime.now(UTC).replace(microsecond=0) + timedelta(**{_UNITS[span[2]]: int(span[1])})
    return None if value == "never" else _read(value, name, lambda time: as_utc(_placed(time)))


def asking_time(now: Time | None) -> datetime:
    """Return the time of a question, in the asker's zone."""
    return asked_time(now, "now") or datetime.now().astimezone()


def _read(value: Time | None, name: str, place: Callable[[datetime], datetime]) -> datetime | None:
    if value is None:
        return None
    from indexer.text.dates import parse_time

    parsed = parse_time(value, place)
    if parsed is None or parsed.ambiguous:
        problem = "could be two dates" if parsed else "is not a date"
        raise UsageError(f"{value!r} for {name} {problem}; write it as 2026-04-18 or 2026-04-18T15:40Z")
    return parsed.time


def _placed(time: datetime, zone: tzinfo | None = None) -> datetime:
    if time.tzinfo:
        return time
    return time.replace(tzinfo=zone) if zone else time.astimezone()


def json_object(values: Metadata, name: str) -> dict[str, Any]:
    """Return a copy in JSON's types. Dates and times become ISO text."""
    if not isinstance(values, Mapping):
        raise UsageError(f"`{name}` is of type {type(values).__name__}; give a dict, such as {{'plan': 'pro'}}")
    try:
        text = json.dumps(values, default=_as_json, allow_nan=False, ensure_ascii=False)
        return dict(json.loads(text.encode("utf-8", "replace")))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"`{name}` is not JSON ({error}); use texts, numbers, booleans, lists and dicts") from None


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return format_time(value) if isinstance(value, datetime) else value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def choice(value: object, choices: Iterable[str], name: str) -> None:
    if value not in (choices := tuple(choices)):
        raise UsageError(f"there is no {name} {value!r}; choose {', '.join(choices[:-1])} or {choices[-1]}")
