"""Gives a date to memories that state none: from git if it knows the file, else the moment of first sight."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from indexer.catalog.entries import Entry
from indexer.memory import Memory
from indexer.pipeline.survey import Changed
from indexer.store.sightings import Dated, Sightings


def misdating(memory: Memory) -> str:
    """Return the warning for a memory that is dated in the future."""
    return f"it is dated in the future, {memory.created:%Y-%m-%d}, so it does not count as recent; correct a slip"


class Dating:
    def __init__(self, sightings: Sightings, git_seconds: float) -> None:
        self._sightings = sightings
        self._git_seconds = git_seconds
        self._history: dict[Path, dict[str, datetime]] = {}
        self._now = datetime.now(UTC).replace(microsecond=0)

    def date(self, entries: list[tuple[Changed, Entry]]) -> list[tuple[str, str, Dated]]:
        """Fill in the entries' dates, and return those to record."""
        undated = [(file, entry) for file, entry in entries if entry.memory.created is None]
        recorded = self._sightings.first_seen([(entry.ref, entry.content_hash) for _, entry in undated])
        sighted = []
        for (file, entry), known in zip(undated, recorded, strict=True):
            created, source = dated = known or self._first_sight(file)
            entry.memory = replace(entry.memory, created=created, date_source=source)
            sighted.append((entry.ref, entry.content_hash, dated))
        return sighted

    def _first_sight(self, file: Changed) -> Dated:
        # What appears in a file that was read before is new, however old the file is.
        if file.known_stamp in (None, file.stamp):
            if file.source.path not in self._history:
                from indexer.sources.history import added_times

                self._history[file.source.path] = added_times(file.source.path, timeout=self._git_seconds)
            if added := self._history[file.source.path].get(file.path):
                return added, "git"
        return self._now, "first seen"
