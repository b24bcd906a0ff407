"""Moves what a git worktree has in its own `state/` to the one that all worktrees share.

The first release kept it there, and so does a worktree while a move has cut it off from its repository.
"""

from pathlib import Path

from indexer import durable
from indexer.store.changes import FileChanges
from indexer.store.layout import Layout
from indexer.store.sightings import Sightings
from indexer.store.store import Store

_JOINED = ("ledger.jsonl", "marks.jsonl")
_SIGHTINGS = "sightings.db"
_SHARED = (*_JOINED, _SIGHTINGS, "private", "handoffs", "namespaces")


def leave_worktree(layout: Layout, wait: float) -> None:
    """Move private memories with their ledger, namespaces, handoffs, marks, dates and counts."""
    while layout.owner:
        layout = layout.owner
    old, new = layout.checkout_state, layout.state
    if old == new or not _strays(old):
        return
    store = Store(layout)
    with store.lock(wait):
        store.restore_fixed_files()
        changes = FileChanges(layout)
        # The ledgers go first, so that no memory is seen without its history.
        for path in sorted(_strays(old), key=lambda path: path.name not in _JOINED):
            _join(changes, path, new / path.relative_to(old), suffix=layout.project.name)
        changes.commit()
        durable.delete_folder(old / "namespaces")


def _strays(state: Path) -> list[Path]:
    """Return the files that must outlive the worktree, which a namespace's index and locks need not."""
    derived = tuple(state.glob("namespaces/**/index"))
    paths = (path for name in _SHARED for path in (state / name, *(state / name).rglob("*")))
    files = (path for path in paths if path.is_file() and not path.is_symlink() and not path.name.endswith("lock"))
    return [path for path in files if not any(map(path.is_relative_to, derived))]


def _join(changes: FileChanges, path: Path, target: Path, *, suffix: str) -> None:
    if not target.exists() or target.read_bytes() == path.read_bytes():
        changes.move(path, target)
    elif path.name in _JOINED:
        changes.then(durable.append_lines, target, path.read_text("utf-8", "replace").splitlines())
        changes.delete(path)
    elif path.name == _SIGHTINGS:
        changes.then(Sightings(target).absorb, path)
        changes.delete(path)
    else:
        changes.move(path, target.with_stem(f"{target.stem}-{suffix}"))
