"""Printing. Data goes to stdout, everything else to stderr, and no text from a memory can steer the terminal."""

import json
import os
import sys
from datetime import UTC, datetime
from typing import Any

from indexer.text.plain import UNSAFE, plain
from recall.results import to_json

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36", "match": "1;33"}
_AGE_UNITS = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def styled(text: str, style: str) -> str:
    """Return plain text, with a style if stdout is a terminal."""
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
    if text and wanted and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m"
    return plain(text)


def print_json(data: Any) -> None:
    text = json.dumps(to_json(data), ensure_ascii=False, indent=2)
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def warn(message: str) -> None:
    print("warning:", one_line(message), file=sys.stderr)


def inform(message: str) -> None:
    print(plain(message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun == "memory" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def age(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    if seconds < -86_400:
        return f"dated {time:%Y-%m-%d}"
    return next(
        (f"{counted(int(seconds // size), unit)} ago" for unit, size in _AGE_UNITS if seconds >= size),
        "just now",
    )
