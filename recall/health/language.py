"""Estimates how much of a store is in a language other than English."""

from indexer.catalog import lookup
from indexer.catalog.database import Database

_SAMPLE_CHUNKS = 400
# German and Spanish have about twice this share of letters outside ASCII. English has them only in names.
_FOREIGN_LETTERS = 0.008


def foreign_share(catalog: Database) -> float:
    """Return the share of a sample of passages whose letters are not those of English."""
    end = catalog.next_chunk
    sample = lookup.chunks(catalog, range(1, end, max(1, end // _SAMPLE_CHUNKS))).values()
    return sum(_is_foreign(chunk.text) for chunk in sample) / max(1, len(sample))


def _is_foreign(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(not letter.isascii() for letter in letters) > _FOREIGN_LETTERS * len(letters)
