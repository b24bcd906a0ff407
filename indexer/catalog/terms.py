"""Looks through the terms of the keyword index, for the words that a query may have meant."""

from collections.abc import Iterable

from indexer.catalog.database import Database, as_list

# Terms are sorted within each block of 16,384 passages, so a look-up costs a step for each block. To bound that,
# guesses are looked up in the newest blocks only.
_NEWEST_BLOCKS = 8
_LAST_LETTER = "\U0010ffff"


def known_terms(catalog: Database, terms: Iterable[str]) -> set[str]:
    """Return those of `terms` that the newest blocks hold."""
    query = """SELECT term FROM postings
               WHERE block IN (SELECT value FROM json_each(?)) AND term IN (SELECT value FROM json_each(?))"""
    return set(catalog.column(query, as_list(_blocks(catalog)[:_NEWEST_BLOCKS]), as_list(terms)))


def terms_from(catalog: Database, prefix: str, limit: int) -> set[str]:
    """Return up to `limit` terms with this prefix from each of the newest blocks."""
    query = "SELECT term FROM postings WHERE block = ? AND term > ? AND term < ? ORDER BY term LIMIT ?"
    blocks = _blocks(catalog)[:_NEWEST_BLOCKS]
    return {term for block in blocks for term in catalog.column(query, block, prefix, prefix + _LAST_LETTER, limit)}


def stemmed_languages(catalog: Database, mark: str) -> set[str]:
    """Return each language of which there is a term such as "~german:haus", where "~" is the `mark`."""
    query = """SELECT min((SELECT min(term) FROM postings WHERE block = value AND term > ? AND term < ?))
               FROM json_each(?)"""
    blocks, languages, after = as_list(_blocks(catalog)), set(), mark
    while term := catalog.value(query, after, mark + _LAST_LETTER, blocks):
        name = term.partition(":")[0]
        languages.add(name.removeprefix(mark))
        after = f"{name}:{_LAST_LETTER}"
    return languages


def memories_of(catalog: Database, chunks: Iterable[int]) -> dict[int, int]:
    """Return the number of each chunk's memory."""
    query = "SELECT number, memory FROM chunks WHERE number IN (SELECT value FROM json_each(?))"
    return dict(catalog.execute(query, as_list(chunks)))


def _blocks(catalog: Database) -> list[int]:
    """Return the blocks that have any term, newest first."""
    query = """WITH RECURSIVE blocks (number) AS (
                   SELECT max(block) FROM postings
                   UNION ALL
                   SELECT (SELECT max(block) FROM postings WHERE block < number) FROM blocks WHERE number IS NOT NULL
               ) SELECT number FROM blocks WHERE number IS NOT NULL"""
    return catalog.column(query)
