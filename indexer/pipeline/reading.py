"""Turns one changed file into dated updates for the catalog. It runs outside the lock."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from indexer.catalog import files
from indexer.catalog.database import CatalogError, Database
from indexer.catalog.entries import Entry, FileRow, ref_of, thread_key, version_of
from indexer.catalog.overrides import Tombstones
from indexer.errors import RecallError
from indexer.memory import Memory, Redacted, text_hash
from indexer.pipeline.scan import Changed
from indexer.readers import read
from indexer.readers.known_paths import kind_of
from indexer.readers.source_file import SpoiltError
from indexer.redaction.private import hide_private
from indexer.store.memory_file import CONFLICT, has_conflict
from indexer.store.seen import Dated, Seen
from indexer.store.store import Store

# A large file is committed in pieces of this many memories, which bounds memory and time under the lock.
PIECE_MEMORIES = 2000
_MAX_UNCLOSED = 10


class Dating:
    def __init__(self, seen: Seen, git_seconds: float) -> None:
        self._seen = seen
        self._git_seconds = git_seconds
        self._history: dict[Path, dict[str, datetime]] = {}
        self._now = datetime.now(UTC).replace(microsecond=0)

    def date(self, entries: list[tuple[Changed, Entry]]) -> list[tuple[str, str, Dated]]:
        """Fill in the entries' dates, and return those to record."""
        undated = [(file, entry) for file, entry in entries if entry.memory.created is None]
        recorded = self._seen.first_seen([(entry.ref, entry.content_hash) for _, entry in undated])
        dates = []
        for (file, entry), known in zip(undated, recorded, strict=True):
            created, source = dated = known or self._first_seen(file)
            entry.memory = replace(entry.memory, created=created, date_source=source)
            dates.append((entry.ref, entry.content_hash, dated))
        return dates

    def _first_seen(self, file: Changed) -> Dated:
        # What appears in a file that was read before is new, however old the file is.
        if file.known_stamp in (None, file.stamp):
            if file.source.path not in self._history:
                from indexer.sources.history import added_times

                self._history[file.source.path] = added_times(file.source.path, timeout=self._git_seconds)
            if added := self._history[file.source.path].get(file.path):
                return added, "git"
        return self._now, "first seen"


@dataclass
class Update:
    """All or a piece of one file. The last piece has a `complete` row."""

    changed: Changed
    file: FileRow
    entries: list[Entry] = field(default_factory=list)
    present: "array[int] | None" = None
    """The refs of all that the file holds, if whatever else the catalog has from it should go."""


def read_updates(
    store: Store,
    catalog: Database,
    changed: Changed,
    named: Collection[str] = (),
    is_late: Callable[[], bool] = lambda: False,
) -> Iterator[Update]:
    """Yield a file's updates. If it is bad, its row says why it was skipped. A piece ends early once `is_late`."""
    layout, redactor, source = store.layout, store.redactor, changed.source
    name = layout.name_of(changed.path)
    source_name = "" if source.own else redactor.text(layout.name_of(str(source.path)))
    file = FileRow(changed.key, source_name, source.own, redactor.text(name), changed.stamp)
    known = files.row(catalog, file.key)
    update, present = Update(changed, file), array("Q")
    unclosed = []

    def redacted(raw: Memory) -> Redacted:
        return redactor.memory(replace(raw, path=name))

    def stands_apart(raw: Memory) -> bool:
        part = redacted(raw) if named else None
        return bool(part and any(each in named for each in (ref_of(file, part.id), part.content_hash, text_hash(part))))

    tombstones = cache(lambda: Tombstones(store.ledger))

    def was_forgotten_less_masked(raw: Memory, memory: Redacted) -> bool:
        """The ledger has the hash of a text as the rules of its day masked it."""
        if source.own or memory.text == raw.text or not tombstones().hashes:
            return False
        return any(tombstones().has_text_of(replace(memory, text=text)) for text in redactor.less_masked(raw.text))

    def earlier(raw: Memory) -> bool | None:
        """The catalog answers, which spares parsing the lines that were read before."""
        memory = redacted(raw)
        if stored := files.content_hash(catalog, file.key, ref := ref_of(file, memory.id)):
            return stored == memory.content_hash
        return tombstones().has_text_of(memory) if ref in tombstones().refs else None

    try:
        _refuse_conflicts(changed.path)
        cursor = known.cursor if known and known.complete and known.source == file.source else None
        transcripts = source.transcripts or changed.path == str(source.path)  # To name one is to ask for it.
        reading = read(
            Path(changed.path),
            _id_for(name, changed),
            transcripts=transcripts,
            project=_project_for(store, changed),
            cursor=cursor,
            stands_apart=stands_apart,
            earlier=earlier,
        )
        positions = _Positions(catalog, file, resumed=reading.resumed)
        for count, raw in enumerate(reading):
            # New lines alone are never cut short, since an unfinished file is read from its start.
            if count and (count % PIECE_MEMORIES == 0 or (not reading.resumed and is_late())):
                yield update
                update = Update(changed, file)
            memory = redacted(raw)
            if _ends_in_private(raw.text):
                unclosed.append(f"line {raw.line}: {files.UNCLOSED}, so the rest of the text is left out")
            position = positions.next(memory)
            if was_forgotten_less_masked(raw, memory):
                continue
            ref, version = ref_of(file, memory.id), version_of(memory, position)
            present.append(int(ref, 16))
            if not (known and files.holds(catalog, file.key, ref, version)):
                entry = Entry.of(memory, file, version, position, properties=reading.has_properties)
                entry.parts = list(map(redacted, reading.parts))
                update.entries.append(entry)
    except (OSError, SpoiltError) as error:
        # After an error of the system the row stays incomplete, so that the next run tries again.
        cause = f"it cannot be read ({error.strerror}); check it and its disk" if isinstance(error, OSError) else error
        reason = redactor.text(f"{cause}. {files.KEPT}")
        yield Update(changed, file._replace(complete=isinstance(error, SpoiltError), skipped=reason))
    except CatalogError:
        raise
    except Exception as error:
        # The message of an error that nobody foresaw could quote any part of a secret.
        reason = str(error) if isinstance(error, RecallError) else f"its reader failed ({type(error).__name__})"
        yield Update(changed, file._replace(complete=True, skipped=redactor.text(reason)), present=array("Q"))
    else:
        before = json.loads(known.warnings) if reading.resumed and known and known.warnings else []
        later = reading.warnings + unclosed[:_MAX_UNCLOSED]
        warnings = list(dict.fromkeys([*before, *map(redactor.text, later)]))
        update.file = file._replace(
            complete=True, cursor=reading.cursor, warnings=json.dumps(warnings) if warnings else None
        )
        update.present = None if reading.resumed else present
        yield update


def _ends_in_private(text: str) -> bool:
    return not hide_private(f"{text}\n.").endswith(".")


def _project_for(store: Store, changed: Changed) -> Path | None:
    """Return the folder whose conversations are wanted from a history that all projects share.

    The global store wants them all. So does any store from a file that a person has picked or copied in.
    """
    project, path = store.layout.project, Path(changed.path)
    is_picked = path == changed.source.path and kind_of(path.name, containers=True) != "database"
    return None if project == store.layout.root or is_picked or path.is_relative_to(project) else project


def _id_for(name: str, changed: Changed) -> str:
    """A file is called by its path from the project, or else from its source's own name."""
    return Path(name).relative_to(changed.source.path.parent).as_posix() if Path(name).is_absolute() else name


def _refuse_conflicts(path: str) -> None:
    """Half of a merge reads as one note, without the front matter that may have hidden it."""
    if kind_of(path) in ("markdown", "text") and has_conflict(Path(path).read_bytes()):
        raise RecallError(CONFLICT)


class _Positions:
    """Numbers the turns of each thread in a file."""

    def __init__(self, catalog: Database, file: FileRow, *, resumed: bool) -> None:
        self._catalog, self._file, self._resumed = catalog, file, resumed
        self._counts: Counter[str] = Counter()

    def next(self, memory: Redacted) -> int:
        if not memory.thread:
            return 0
        if self._resumed and memory.thread not in self._counts:
            self._counts[memory.thread] = files.last_position(self._catalog, thread_key(self._file, memory.thread))
        self._counts[memory.thread] += 1
        return self._counts[memory.thread]
