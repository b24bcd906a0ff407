"""Finds memories by where they stand: at a line of a file, or beside another."""

from indexer.catalog.database import Database
from indexer.catalog.filters import MEMORIES, Filter

_LINE = "coalesce(json_extract(m.record, '$.line'), 1)"


def at_line(catalog: Database, file: str, line: int) -> int | None:
    """Return the memory of a file that a line lies in. What comes before its first memory counts to that."""
    query = f"SELECT number FROM memories m WHERE file = ?1 ORDER BY {_LINE} > ?2, abs({_LINE} - ?2), number LIMIT 1"
    number: int | None = catalog.value(query, file, line)
    return number


def beside(catalog: Database, number: int, where: Filter, count: int) -> tuple[list[int], list[int]]:
    """Return up to `count` memories before this one, and after it, in its thread or else in its file."""
    thread, file = catalog.execute("SELECT thread, file FROM memories WHERE number = ?", number).fetchone()
    group, order = ("m.thread", "m.position, m.created") if thread else ("m.file", _LINE)
    condition, arguments = where.sql()
    numbers = catalog.column(
        f"SELECT m.number FROM {MEMORIES} WHERE {group} = ? AND (m.number = ? OR {condition}) ORDER BY {order}, 1",
        *(thread or file, number, *arguments),
    )
    at = numbers.index(number)
    return numbers[max(0, at - count) : at], numbers[at + 1 : at + 1 + count]
