"""Counts over a whole catalog: by status, by date and by conversation."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from indexer.catalog.bm25 import LENGTHS, count_postings
from indexer.catalog.database import Database
from indexer.catalog.filters import MEMORIES, STATUS, Filter
from indexer.memory import CLOCK_SLACK

# A server makes the vectors of a model whose fingerprint starts with "remote-", and must never get private text.
LACKS_VECTOR = """(SELECT NOT EXISTS (SELECT 1 FROM slots WHERE slots.hash = c.hash AND model = given) AND (
    given NOT GLOB 'remote-*' OR (SELECT sensitivity FROM memories WHERE number = c.memory) IN ('public', 'internal')
) FROM (SELECT ? AS given))"""

# A date without a time of day is kept as midnight UTC, and means that day everywhere.
_DAY = """CASE WHEN m.created % 86400 = 0 THEN date(m.created, 'unixepoch')
          ELSE date(m.created, 'unixepoch', 'localtime') END"""


def memories(catalog: Database) -> int:
    """Count the memories of every status. Copies count once."""
    return int(catalog.value("SELECT count(*) FROM memories WHERE NOT is_copy"))


def chunks(catalog: Database) -> int:
    return count_postings(catalog, [LENGTHS]).get(LENGTHS, 0)


def pending(catalog: Database, model: str | None) -> int:
    """Count the chunks that lack a vector of the model with this fingerprint."""
    if model is None or not (model.startswith("remote-") or model in models(catalog)):
        return chunks(catalog)
    query = f"SELECT count(*) FROM chunks c WHERE number >= ? AND {LACKS_VECTOR}"
    return int(catalog.value(query, watermark(catalog, model), model))


def watermark(catalog: Database, model: str) -> int:
    """Return the number below which every chunk has its vector."""
    return int(catalog.get(f"embedded {model}", 1))


def models(catalog: Database) -> list[str]:
    """Return the fingerprints of the models that have vectors here."""
    return catalog.column("SELECT DISTINCT model FROM segments")


def removed_since_pruning(catalog: Database, model: str) -> int:
    return int(catalog.removed_chunks - catalog.get(f"pruned {model}", 0))


def by_source(catalog: Database) -> dict[str, int]:
    """Count the memories by the name of their source, which is empty for Recall's own."""
    query = "SELECT source, count(*) FROM memories m JOIN files f ON f.key = m.file WHERE NOT is_copy GROUP BY 1"
    return dict(catalog.execute(query).fetchall())


def under(catalog: Database, name: str) -> int:
    """Count the memories of the files at or below a stored path, through whichever source they were read."""
    query = """SELECT count(*) FROM memories m JOIN files f ON f.key = m.file WHERE NOT is_copy
               AND (source = ?1 OR (NOT own AND substr(path || '/', 1, length(?1) + 1) = ?1 || '/'))"""
    return int(catalog.value(query, name))


def by_status(catalog: Database) -> dict[str, int]:
    return _grouped(catalog, STATUS)


def by_category(catalog: Database) -> dict[str, int]:
    return _grouped(catalog, "m.category")


def by_age(catalog: Database, now: datetime, ages: Mapping[str, int]) -> dict[str, int]:
    """Count each memory under the first of `ages`, in days, that it is within."""
    cases = " ".join("WHEN m.created > ? THEN ?" for _ in ages)
    arguments = [value for name, days in ages.items() for value in ((now - timedelta(days)).timestamp(), name)]
    counts = _grouped(catalog, f"CASE {cases} ELSE 'older' END", *arguments)
    return {name: counts.get(name, 0) for name in (*ages, "older")}


def _grouped(catalog: Database, expression: str, *arguments: object) -> dict[str, int]:
    query = f"SELECT {expression}, count(*) FROM {MEMORIES} WHERE NOT m.is_copy GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(catalog.execute(query, *arguments).fetchall())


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
