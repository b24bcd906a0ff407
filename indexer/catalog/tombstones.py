"""What has been forgotten, as the ledger tells it."""

from collections.abc import Sequence

from indexer.catalog.database import Database, as_list
from indexer.ledger import LedgerEntry
from indexer.memory import Memory, text_hash

NO_TEXT = Memory(id="", text="").content_hash
"""Many memories have only a title, so this hash identifies none of them."""


class Tombstones:
    """What was forgotten stays so, under its id and, in a source, under any other with the same text."""

    def __init__(self, ledger: Sequence[LedgerEntry]) -> None:
        forgotten = [entry for entry in ledger if entry.action == "forget"]
        self.refs = {entry.ref for entry in forgotten}
        self.hashes = {entry.content_hash for entry in forgotten} - {NO_TEXT}

    def cover(self, ref: str, memory: Memory, *, own: bool) -> bool:
        """Return whether a memory is forgotten. To tell Recall the same thing again is deliberate, and is not."""
        return ref in self.refs or (not own and self.has_text_of(memory))

    def has_text_of(self, memory: Memory) -> bool:
        return bool(self.hashes) and (memory.content_hash in self.hashes or text_hash(memory) in self.hashes)

    def find(self, catalog: Database) -> list[tuple[int, str, bool]]:
        """Return the number, file and ownership of each forgotten memory that the catalog still has."""
        return catalog.execute(
            """SELECT number, file, own FROM memories m CROSS JOIN files f ON f.key = m.file
               WHERE ref IN (SELECT value FROM json_each(?1))
               OR (content_hash IN (SELECT value FROM json_each(?2)) AND NOT own)
               OR (number IN (SELECT memory FROM labels
                   WHERE kind = 'text hash' AND value IN (SELECT value FROM json_each(?2))) AND NOT own)""",
            as_list(self.refs),
            as_list(self.hashes),
        ).fetchall()
