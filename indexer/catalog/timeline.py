"""Reads a catalog by date."""

from indexer.catalog.database import Database
from indexer.catalog.filters import MEMORIES, STATUS, Filter
from indexer.memory import CLOCK_SLACK

# A date without a time of day is kept as midnight UTC, and means that day everywhere.
_DAY = """CASE WHEN m.created % 86400 = 0 THEN date(m.created, 'unixepoch')
          ELSE date(m.created, 'unixepoch', 'localtime') END"""


def newest(catalog: Database, where: Filter, limit: int | None) -> list[tuple[bool, float, int]]:
    """Return keys that sort a listing from the largest: whether a date has come, the date, and the memory's number."""
    condition, arguments = where.sql()
    horizon = (where.valid_at + CLOCK_SLACK).timestamp() if where.valid_at else float("inf")
    query = f"""SELECT m.created, m.number FROM {MEMORIES} WHERE {condition} AND m.created {{}} ?
                ORDER BY m.created DESC, m.number DESC LIMIT ?"""
    return [
        (side == "<=", created, number)
        for side in ("<=", ">")
        for created, number in catalog.execute(query.replace("{}", side), *arguments, horizon, limit or -1)
    ]


def by_day(catalog: Database, where: Filter) -> list[tuple[str, str, str, str, int]]:
    """Return the number of memories for each day, category, source and status, oldest first."""
    condition, arguments = where.sql()
    query = f"""SELECT {_DAY}, m.category, f.source, {STATUS}, count(*)
                FROM {MEMORIES} CROSS JOIN files f ON f.key = m.file WHERE {condition} GROUP BY 1, 2, 3, 4"""
    return catalog.execute(query, *arguments).fetchall()
