"""The shape of conversation turns, read without their text."""

from collections.abc import Iterable
from typing import NamedTuple

from indexer.catalog.database import Database, as_list


class TurnShape(NamedTuple):
    length: int
    """In characters, of its first chunk."""
    asks: bool
    """It holds a question."""
    ends_asking: bool


def shapes(catalog: Database, memories: Iterable[int]) -> dict[int, TurnShape]:
    rows = catalog.execute(
        """SELECT number, length(text), instr(text, '?') OR instr(text, '？'), substr(text, -1) IN ('?', '？')
           FROM chunks WHERE number IN (SELECT value FROM json_each(?))""",
        as_list(memories),
    )
    return {number: TurnShape(*shape) for number, *shape in rows}
