"""Counts over a whole catalog."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta

from indexer.catalog.database import Database
from indexer.catalog.filters import MEMORIES, STATUS
from indexer.catalog.postings import LENGTHS, count_postings
from indexer.sources.notice import Notice

LACKS_VECTOR = "NOT EXISTS (SELECT 1 FROM slots WHERE slots.hash = c.hash AND model = ?)"


def memories(catalog: Database) -> int:
    """Count the memories of every status. Copies count once."""
    return int(catalog.value("SELECT count(*) FROM memories WHERE NOT is_copy"))


def chunks(catalog: Database) -> int:
    return count_postings(catalog, [LENGTHS]).get(LENGTHS, 0)


def pending(catalog: Database, model: str | None) -> int:
    """Count the chunks that lack a vector of the model with this fingerprint."""
    if model is None or not catalog.value("SELECT 1 FROM segments WHERE model = ?", model):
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


def skipped(catalog: Database) -> list[Notice]:
    rows = catalog.execute("SELECT path, skipped FROM files WHERE skipped IS NOT NULL ORDER BY path")
    return list(map(Notice._make, rows))


def warnings(catalog: Database) -> list[Notice]:
    rows = catalog.execute("SELECT path, warnings FROM files WHERE warnings IS NOT NULL ORDER BY path")
    return [Notice(path, warning) for path, listed in rows for warning in json.loads(listed)]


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
