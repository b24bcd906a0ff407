"""What a run tells the user about one path."""

from typing import NamedTuple


class Notice(NamedTuple):
    path: str
    reason: str
