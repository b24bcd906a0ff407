"""The files of the memories that Recall itself was told: YAML front matter, then the text.

This is the one place where they, the ledgers and the approvals are written.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from indexer import durable
from indexer.errors import StoreError, UsageError
from indexer.ledger import LedgerEntry, append_ledger
from indexer.memory import SCHEMA_VERSION, Memory, Redacted, digest, is_shareable
from indexer.store.layout import Layout, entries
from indexer.store.trust import Trust, editing_trust

CONFLICT = "it holds the conflict markers of an unfinished merge, so it is left out; resolve the conflict"
QUOTED = "# The conflict markers in the text are quoted on purpose."
"""Recall puts this in the front matter of a memory whose text came with markers."""

ONLY_ME = "only-me"
"""The tag of a memory that the user's own agents are told, and that is never committed."""

_MARKERS = (b"<" * 7, b"=" * 7, b">" * 7)
_LINE = re.compile(rb"^(?:(<{7}|={7}|>{7})(?: .*)?\r?$| {0,3}(?:```|~~~))", re.MULTILINE)

TOO_LARGE = "the memory is too large to be read back; split it, or `recall index` the file that holds it"

DERIVED = ("path", "line", "verbatim", "date_source")
"""The fields that come from reading a file, and so are never written to one."""
# Safe on every file system, those that ignore case or reserve names included.
_PLAIN_ID = re.compile(r"[0-9]{8}-[0-9a-f]{8}")
# Text that would be read back as a word of YAML's, or with other line breaks.
_NEEDS_QUOTES = re.compile("^(?:null|true|false)$|[\n\x85\u2028\u2029]", re.IGNORECASE)


def has_conflict(data: bytes) -> bool:
    """Return whether all three markers stand in order. In a code block they are taken for an example."""
    if _MARKERS[0] not in data:
        return False
    if (excused := data.find(f"\n{QUOTED}".encode())) >= 0:
        data = data[:excused]
    seen, in_code = 0, False
    for line in _LINE.finditer(data):
        if line[1] is None:
            in_code = not in_code
        elif line[1] == _MARKERS[seen] and (seen or not in_code) and (seen := seen + 1) == len(_MARKERS):
            return True
    return False


def new_id(created: datetime, *seed: str) -> str:
    """Return an id that says nothing of the text. It is random unless seeded, so that branches never clash."""
    return f"{created.date().isoformat().replace('-', '')}-{digest(*seed)[:8] if seed else os.urandom(4).hex()}"


def is_opaque(memory_id: str) -> bool:
    return bool(_PLAIN_ID.fullmatch(memory_id))


def stays_local(memory: Memory) -> bool:
    """Return whether a memory must stay out of git, as it is sensitive, personal or not yet reviewed."""
    return not is_shareable(memory) or ONLY_ME in memory.tags or memory.status == "proposed"


def file_name(memory: Memory) -> str:
    """Return the name of a memory's file. An id that Recall did not make cannot choose a path."""
    return f"{memory.id if is_opaque(memory.id) else digest(memory.id)[:20]}.md"


def render_memory(memory: Redacted) -> str:
    from indexer.catalog.entries import record_of
    from indexer.readers.source_file import MAX_FILE_BYTES, MAX_YAML_SIZE

    fields = {key: value for key, value in json.loads(record_of(memory)).items() if key not in DERIVED}
    header = front_matter({"id": memory.id, "schema_version": SCHEMA_VERSION, "category": memory.category} | fields)
    if has_conflict(memory.text.encode()):
        header = header.removesuffix("---\n") + f"{QUOTED}\n---\n"
    content = f"{header}{memory.text}\n"
    if len(header) > MAX_YAML_SIZE or len(content.encode()) > MAX_FILE_BYTES:
        raise UsageError(TOO_LARGE)
    return content


def front_matter(fields: Mapping[str, Any]) -> str:
    import yaml

    from indexer.readers.source_file import MAX_FRONT_MATTER_LINES, MAX_YAML_SIZE

    header = yaml.dump(dict(fields), Dumper=_dumper(), sort_keys=False, allow_unicode=True, width=MAX_YAML_SIZE)
    if header.count("\n") >= MAX_FRONT_MATTER_LINES:
        header = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{header}---\n"


@cache
def _dumper() -> Any:
    import yaml

    def text(dumper: Any, data: str) -> Any:
        return dumper.represent_scalar("tag:yaml.org,2002:str", data, '"' if _NEEDS_QUOTES.search(data) else None)

    # With Python's own, writing the front matter is a quarter of what a batch costs beside its embedding.
    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(str, text)
    return dumper


class FileChanges:
    """Collects changes, and makes them when its owner, who holds the store's lock, calls `commit`.

    All new content is on disk before any of it takes effect, so that an error or a full disk changes nothing.
    """

    def __init__(self, layout: Layout) -> None:
        self.paths: dict[Path, None] = {}
        """Every file that is written, moved or deleted, in order."""
        self._layout = layout
        self._in_worktree = bool(layout.repository and layout.repository.is_worktree)
        self._contents: list[tuple[Path, str]] = []
        self._drafts: list[Path] = []
        self._outcome: dict[Path, str] = {}
        self._steps: list[Callable[[], object]] = []
        self._last_steps: list[Callable[[], object]] = []
        self._entries: dict[tuple[bool, Path], list[LedgerEntry]] = {}
        self._approved = Trust()
        self._withdrawn: set[str] = set()

    def write(self, path: Path, memory: Redacted) -> None:
        at, drafts = len(self._contents), self._drafts
        self._outcome[path] = render_memory(memory)
        self._contents.append((path, self._outcome[path]))
        self.paths[path] = None
        self.then(lambda: durable.move(drafts[at], path))

    def move(self, source: Path, target: Path) -> None:
        self.paths |= {source: None, target: None}
        if source in self._outcome:
            self._outcome[target] = self._outcome.pop(source)
        self.then(durable.move, source, target)

    def delete(self, path: Path, *, last: bool = False) -> None:
        """Delete a file. With `last` that follows the ledger, from which a later run can complete it."""
        self.paths[path] = None
        self._outcome.pop(path, None)
        (self._last_steps if last else self._steps).append(partial(durable.delete, path))

    def append(self, entry: LedgerEntry, *, private: bool, first: bool = False) -> None:
        """Add a ledger line. With `first` it precedes the files, so that none is seen without its history."""
        ledger = self._layout.private_ledger if private else self._layout.ledger
        for each in (ledger, self._layout.unmerged_ledger) if self._in_worktree and not private else (ledger,):
            self._entries.setdefault((first, each), []).append(entry)

    def approve(self, rule_id: str, content_hash: str, patterns: dict[str, list[str]] | None = None) -> None:
        self._approved.rules[rule_id], self._approved.patterns[rule_id] = content_hash, patterns or {}

    def withdraw(self, rule_id: str) -> None:
        """Withdraw an approval. That happens before the files are written, while an approval is given after."""
        self._withdrawn.add(rule_id)

    def then(self, step: Callable[..., object], *arguments: object) -> None:
        self._steps.append(partial(step, *arguments))

    def commit(self) -> None:
        if self._contents and self._layout.owner and not self._layout.exists():
            raise StoreError(
                "the namespace was dropped during this write, so nothing was saved; write again to renew it"
            )
        finish_killed_write(self._layout)
        try:
            for path, content in self._contents:
                self._drafts.append(durable.write_draft(path, content))
            durable.flush_files(self._drafts)
            self._note_owed_lines()
            if self._withdrawn:
                with editing_trust(self._layout) as trust:
                    trust.rules = {name: text for name, text in trust.rules.items() if name not in self._withdrawn}
                    trust.patterns = {name: each for name, each in trust.patterns.items() if name in trust.rules}
            self._record(first=True)
            self._take(self._steps)
        except BaseException:
            durable.delete(*self._drafts)
            raise
        self._record(first=False)
        durable.delete(self._layout.owed_lines)
        self._take(self._last_steps)
        if self._layout.repository:
            self._keep_copies()
        if self._approved.rules:
            with editing_trust(self._layout) as trust:
                trust.rules |= self._approved.rules
                trust.patterns |= self._approved.patterns

    def _note_owed_lines(self) -> None:
        """Files and ledgers cannot change in one step, so leave word of the lines that are to follow the files."""
        layout = self._layout
        owed = [(layout.ledgers.index(path), lines) for (first, path), lines in self._entries.items() if not first]
        if owed and self._outcome:
            hashes = {layout.name_of(str(path)): digest(content) for path, content in self._outcome.items()}
            durable.write_atomically(layout.owed_lines, json.dumps([hashes, owed]))

    def _keep_copies(self) -> None:
        """Let a memory outlive the worktree in which it was written. Editing its copy brings it into this checkout."""
        for path in list(self.paths):
            own, copy = self._layout.memories / path.name, self._layout.unmerged / path.name
            if path == copy and copy.exists():
                durable.write_atomically(own, copy.read_bytes())
            elif path == own and not own.exists():
                durable.delete(copy)
            elif path == own and self._in_worktree and is_opaque(own.stem):
                durable.write_atomically(copy, own.read_bytes())
            if path == copy:
                self.paths[own] = None

    def _take(self, steps: list[Callable[[], object]]) -> None:
        for step in steps:
            step()
        for folder in {path.parent for path in self.paths} if steps else ():
            durable.flush_folder(folder)

    def _record(self, *, first: bool) -> None:
        for (is_first, ledger), lines in self._entries.items():
            if is_first == first:
                append_ledger(ledger, lines)


def finish_killed_write(layout: Layout) -> None:
    """Add the ledger lines that a killed write owes, if its files are in place. The caller holds the lock."""
    for hashes, owed in durable.read_records(layout.owed_lines):
        files = {layout.path_of(name): expected for name, expected in hashes.items()}
        if all(it.is_file() and digest(it.read_bytes().decode(errors="replace")) == files[it] for it in files):
            for ledger, lines in owed:
                append_ledger(layout.ledgers[ledger], map(LedgerEntry._make, lines))
        durable.delete(layout.owed_lines)


def drop_merged_copies(layout: Layout) -> None:
    """Delete the copies of worktrees' memories that have reached the main checkout. The caller holds the lock."""
    if layout.home == layout.root:
        durable.delete(*filter(layout.is_merged, entries(layout.unmerged)))
