"""Reads a changed file, redacts its memories, cuts them into passages and dates them. It runs outside the lock."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from pathlib import Path

from indexer.catalog import files
from indexer.catalog.database import CatalogError, Database
from indexer.catalog.entries import Entry, FileRow, ref_of, version_of
from indexer.catalog.overrides import Tombstones
from indexer.errors import RecallError
from indexer.ledger import subjects
from indexer.memory import Memory, Redacted, text_hash
from indexer.pipeline.scan import Changed
from indexer.readers import Reading, name_only, read
from indexer.readers.file_types import kind_of
from indexer.readers.git import added_times
from indexer.readers.source_file import SpoiltError
from indexer.redaction.private import is_left_open
from indexer.store.memory_file import CONFLICT, has_conflict
from indexer.store.seen import Dated, Seen
from indexer.store.store import Store

# A large file is committed in pieces of this many memories, which bounds memory and time under the lock.
PIECE_MEMORIES = 2000
_MAX_UNCLOSED = 10


class Dating:
    def __init__(self, seen: Seen, git_seconds: float) -> None:
        self._seen = seen
        self._history = cache(partial(added_times, timeout=git_seconds))
        self._now = datetime.now(UTC).replace(microsecond=0)

    def date(self, updates: list["Update"]) -> list[tuple[str, str, Dated]]:
        """Fill in the entries' dates, and return those to record."""
        undated = [
            (each, at, entry) for each in updates for at, entry in enumerate(each.entries) if entry.created is None
        ]
        recorded = self._seen.first_seen([(entry.ref, entry.content_hash) for _, _, entry in undated])
        dates = []
        for (update, at, entry), known in zip(undated, recorded, strict=True):
            dated = known or self._first_seen(update.changed)
            update.entries[at] = entry.dated(*dated)
            dates.append((entry.ref, entry.content_hash, dated))
        return dates

    def _first_seen(self, file: Changed) -> Dated:
        # What appears in a file that was read before is new, however old the file is.
        if file.known_stamp in (None, file.stamp) and (added := self._history(file.source.path).get(file.path)):
            return added, "git"
        return self._now, "first seen"


@dataclass
class Update:
    """All or a piece of one file. The last piece has a `complete` row."""

    changed: Changed
    file: FileRow
    entries: list[Entry] = field(default_factory=list)
    present: "array[int] | None" = None
    """The packed refs of all that the file holds, if whatever else the catalog has from it should go."""

    def sort_out(self, tombstones: Tombstones) -> tuple[list[Entry], list[Entry]]:
        """Return the entries that stay, and those that were forgotten."""
        kept, forgotten = list[Entry](), list[Entry]()
        for entry in self.entries:
            is_gone = entry.ref in tombstones.refs or (not self.file.own and entry.has_text_in(tombstones.hashes))
            (forgotten if is_gone else kept).append(entry)
        return kept, forgotten


def read_updates(
    store: Store, catalog: Database, changed: Changed, is_late: Callable[[], bool] = lambda: False
) -> Iterator[Update]:
    """Yield a file's updates. If it is bad, its row says why it was skipped. A piece ends early once `is_late`."""
    reader = _FileReader(store, catalog, changed)
    try:
        yield from reader.updates(is_late)
    except OSError as error:  # The row stays incomplete, so the next run tries again.
        yield Update(changed, reader.file._replace(skipped=f"it cannot be read ({error.strerror}). {files.KEPT}"))
    except SpoiltError as error:
        yield reader.spoilt(store.redactor.text(str(error)))
    except CatalogError:
        raise
    except Exception as error:
        # The message of an error that nobody foresaw could quote any part of a secret.
        reason = str(error) if isinstance(error, RecallError) else f"its reader failed ({type(error).__name__})"
        row = reader.file._replace(complete=True, skipped=store.redactor.text(reason))
        yield Update(changed, row, present=array("Q"))


class _FileReader:
    def __init__(self, store: Store, catalog: Database, changed: Changed) -> None:
        self._store, self._catalog, self._changed = store, catalog, changed
        self._redactor, self._name, source = store.redactor, store.layout.name_of(changed.path), changed.source
        source_name = "" if source.own else self._redactor.text(store.layout.name_of(str(source.path)))
        self.file = FileRow(changed.key, source_name, source.own, self._redactor.text(self._name), changed.stamp)
        # A file's id is its path from the project, or else from its source's own name.
        path = Path(self._name)
        self._id = path.relative_to(source.path.parent).as_posix() if path.is_absolute() else self._name
        self._known = files.row(catalog, changed.key)
        self._turns: Counter[str] = Counter()

    def updates(self, is_late: Callable[[], bool]) -> Iterator[Update]:
        """Read the file, redact each memory, and cut those that are new into passages."""
        file, known, reading = self.file, self._known, self._open()
        update, present, unclosed = Update(self._changed, file), array("Q"), []
        for count, raw in enumerate(reading):
            # New lines alone are never cut short, since an unfinished file is read from its start.
            if count and (count % PIECE_MEMORIES == 0 or (not reading.resumed and is_late())):
                yield update
                update = Update(self._changed, file)
            memory = self._redact(raw)
            if is_left_open(raw.text):
                unclosed.append(f"line {raw.line}: {files.UNCLOSED}, so the rest of the text is left out")
            position = self._position(memory, resumed=reading.resumed)
            if self._was_forgotten_less_masked(raw, memory):
                continue
            ref, version = ref_of(file, memory.id), version_of(memory, position)
            present.append(int(ref, 16))
            if not known or files.held(self._catalog, file.key, ref)[0] != version:
                parts, properties = map(self._redact, reading.parts), reading.has_properties
                update.entries.append(Entry.of(memory, file, version, position, parts, properties=properties))
        before = known.all_warnings if reading.resumed and known else []
        warnings = [*dict.fromkeys([*before, *map(self._redactor.text, reading.warnings + unclosed[:_MAX_UNCLOSED])])]
        update.file = file._replace(
            complete=True, cursor=reading.cursor, warnings=json.dumps(warnings) if warnings else None
        )
        update.present = None if reading.resumed else present
        yield update

    def spoilt(self, reason: str) -> Update:
        """Keep what was read from the file before. If there is nothing, let it be found by its name."""
        name = self._redact(name_only(self._id))
        file = self.file._replace(complete=True, skipped=reason)
        if any(memory.text != name.text for memory, _, _ in files.contents(self._catalog, file.key)):
            return Update(self._changed, file._replace(skipped=f"{reason}. {files.KEPT}"))
        return Update(self._changed, file, [] if file.own else [Entry.of(name, file, version_of(name, 0), 0)])

    def _open(self) -> Reading:
        changed, known = self._changed, self._known
        if kind_of(changed.path) in ("markdown", "text") and has_conflict(Path(changed.path).read_bytes()):
            raise RecallError(CONFLICT)  # Half of a merge would read as one note, without its front matter.
        return read(
            Path(changed.path),
            self._id,
            transcripts=changed.source.transcripts or changed.path == str(changed.source.path),
            project=_project_for(self._store, changed),
            cursor=known.cursor if known and known.complete and known.source == self.file.source else None,
            stands_apart=self._stands_apart,
            earlier=self._earlier,
        )

    def _redact(self, raw: Memory) -> Redacted:
        return self._redactor.memory(replace(raw, path=self._name))

    def _position(self, memory: Redacted, *, resumed: bool) -> int:
        """Number the turns of each thread."""
        if not (thread := memory.thread):
            return 0
        if resumed and thread not in self._turns:
            self._turns[thread] = files.last_position(self._catalog, ref_of(self.file, thread))
        self._turns[thread] += 1
        return self._turns[thread]

    def _stands_apart(self, raw: Memory) -> bool:
        """Return whether the ledger names this part of a memory, which is then read as a memory of its own."""
        part = self._redact(raw) if self._named else None
        return bool(part and self._named & {ref_of(self.file, part.id), part.content_hash, text_hash(part)})

    @cached_property
    def _named(self) -> set[str]:
        return subjects(self._store.ledger)

    def _earlier(self, raw: Memory) -> bool | None:
        """Return whether the lines before the cursor gave this text under this id. The catalog spares parsing them."""
        memory = self._redact(raw)
        if stored := files.held(self._catalog, self.file.key, ref := ref_of(self.file, memory.id))[1]:
            return stored == memory.content_hash
        return self._tombstones.has_text_of(memory) if ref in self._tombstones.refs else None

    def _was_forgotten_less_masked(self, raw: Memory, memory: Redacted) -> bool:
        """Return whether the text was forgotten under rules that masked less, so that the ledger has another hash."""
        if self.file.own or memory.text == raw.text or not self._tombstones.hashes:
            return False
        texts = self._redactor.less_masked(raw.text)
        return any(self._tombstones.has_text_of(replace(memory, text=text)) for text in texts)

    @cached_property
    def _tombstones(self) -> Tombstones:
        return Tombstones(self._store.ledger)


def _project_for(store: Store, changed: Changed) -> Path | None:
    """Return the folder whose conversations are wanted from a history that all projects share.

    The global store wants them all. So does any store from a file that a person has picked or copied in.
    """
    project, path = store.layout.project, Path(changed.path)
    is_picked = path == changed.source.path and kind_of(path.name, containers=True) != "database"
    return None if project == store.layout.root or is_picked or path.is_relative_to(project) else project
