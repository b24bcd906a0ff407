"""Indexing, which `recall.indexing.index` runs in this order.

    scan.py       finds the files that have changed
    reading.py    reads each, redacts its memories and cuts them into passages
    sync.py       commits those to the catalog, with their keywords
    vectorise.py  embeds them

Before that, repair.py provides a sound catalog. After it, purge.py removes what must not stay.
"""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage ("reading" files or "embedding" chunks), the amount done and the total."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""
