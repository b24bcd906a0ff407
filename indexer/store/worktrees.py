"""Moves what the first release kept in a git worktree's own `state/` to the one that all worktrees share."""

from indexer import durable
from indexer.store.changes import FileChanges
from indexer.store.store import Store


def leave_worktree(store: Store) -> None:
    """Move private memories, handoffs, dates and counts. The caller holds the lock."""
    old, new = store.layout.checkout_state, store.layout.state
    if old == new:
        return
    changes = FileChanges(store.layout)
    for path in (path for folder in ("private", "handoffs") for path in (old / folder).rglob("*") if path.is_file()):
        target = new / path.relative_to(old)
        if target.exists() and target.read_bytes() != path.read_bytes():
            target = target.with_stem(f"{target.stem}-{old.parent.parent.name}")
        if not path.is_symlink():
            changes.move(path, target)
    changes.commit()
    if (sightings := old / "sightings.db").exists():
        store.sightings.absorb(sightings)
        durable.delete(sightings)
