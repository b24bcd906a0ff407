"""The one place where Recall's own memory files, its ledgers and its approvals are written."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from indexer import durable
from indexer.errors import StoreError
from indexer.ledger import LedgerEntry, append_ledger
from indexer.memory import Redacted
from indexer.store.layout import Layout, entries
from indexer.store.memory_file import is_opaque, render_memory
from indexer.store.trust import editing_trust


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
        self._steps: list[Callable[[], object]] = []
        self._last_steps: list[Callable[[], object]] = []
        self._entries: dict[tuple[bool, Path], list[LedgerEntry]] = {}
        self._approvals: dict[str, str] = {}
        self._patterns: dict[str, dict[str, list[str]]] = {}
        self._withdrawn: set[str] = set()

    def write(self, path: Path, memory: Redacted) -> None:
        at, drafts = len(self._contents), self._drafts
        self._contents.append((path, render_memory(memory)))
        self.paths[path] = None
        self.then(lambda: durable.move(drafts[at], path))

    def move(self, source: Path, target: Path) -> None:
        self.paths |= {source: None, target: None}
        self.then(durable.move, source, target)

    def delete(self, path: Path, *, last: bool = False) -> None:
        """Delete a file. With `last` that follows the ledger, from which a later run can complete it."""
        self.paths[path] = None
        (self._last_steps if last else self._steps).append(partial(durable.delete, path))

    def append(self, entry: LedgerEntry, *, private: bool, first: bool = False) -> None:
        """Add a ledger line. With `first` it precedes the files, so that none is seen without its history."""
        ledger = self._layout.private_ledger if private else self._layout.ledger
        for each in (ledger, self._layout.unmerged_ledger) if self._in_worktree and not private else (ledger,):
            self._entries.setdefault((first, each), []).append(entry)

    def approve(self, rule_id: str, content_hash: str, patterns: dict[str, list[str]] | None = None) -> None:
        self._approvals[rule_id], self._patterns[rule_id] = content_hash, patterns or {}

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
        try:
            for path, content in self._contents:
                self._drafts.append(durable.write_draft(path, content))
            durable.flush_files(self._drafts)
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
        self._take(self._last_steps)
        if self._layout.repository:
            self._keep_copies()
        if self._approvals:
            with editing_trust(self._layout) as trust:
                trust.rules |= self._approvals
                trust.patterns |= self._patterns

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


def drop_merged_copies(layout: Layout) -> None:
    """Delete the copies of worktrees' memories that have reached the main checkout. The caller holds the lock."""
    if layout.home == layout.root:
        durable.delete(*filter(layout.is_merged, entries(layout.unmerged)))
