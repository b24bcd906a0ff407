"""Parts of memories that have ids of their own, such as the bullets in the entry of a daily log.

A part is found by its id or its text, and is searched only within its memory. Once the ledger names it, its
file is read again and gives it as a memory.
"""

from collections.abc import Sequence

from indexer.catalog.database import Database, as_list
from indexer.ledger import LedgerEntry


class Named:
    """What a ledger says anything about."""

    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        self.refs = {entry.ref for entry in ledger}
        self.hashes = {entry.content_hash for entry in ledger}

    def covers(self, ref: str, content_hash: str) -> bool:
        return ref in self.refs or content_hash in self.hashes

    def wholes(self, catalog: Database) -> list[int]:
        """Return the numbers of the memories of which such a thing is still a part."""
        return catalog.column(
            """SELECT memory FROM parts WHERE ref IN (SELECT value FROM json_each(?))
               UNION SELECT memory FROM parts WHERE content_hash IN (SELECT value FROM json_each(?))""",
            as_list(self.refs),
            as_list(self.hashes),
        )
