"""Indexing, which `recall.indexing.index` runs in this order.

    scan.py       finds the files that have changed
    reading.py    reads each, redacts its memories and cuts them into passages
    sync.py       commits those to the catalog, with their keywords
    vectorise.py  embeds them

Before that, repair.py provides a sound catalog. After it, purge.py removes what must not stay.
"""

from collections.abc import Callable
from typing import NamedTuple

from indexer.durable import PATIENCE_SECONDS

Progress = Callable[[str, int, int], None]
"""Called with the stage ("reading" files or "embedding" chunks), the amount done and the total."""


class Budget(NamedTuple):
    """How long a sync may take. What it leaves undone, the next one does."""

    listing: float = float("inf")
    reading: float = float("inf")
    waiting: float = PATIENCE_SECONDS
    file_bytes: float = float("inf")
    """A file is left alone if more of it than this needs reading."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""
