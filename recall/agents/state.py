"""What is kept of each conversation, in `state/conversations/`: hashes and a turn's id, and no text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.memory import digest
from indexer.store.layout import Layout
from indexer.store.lock import Lock

# Far more than anyone resumes.
KEPT = 500
# More than a model's context holds.
_MOST_MARKS = 5000


@dataclass
class State:
    told: list[str] = field(default_factory=list)
    """The marks of what it has been told since it was last compacted."""
    cursor: str = ""
    """The id of the last turn of its transcript that has been read."""
    reset_at: float = 0.0
    """When `told` was last emptied, in seconds since the epoch."""


@contextmanager
def locked_state(layout: Layout, name: str, wait: float) -> Iterator[State]:
    """One hook at a time has it, since a hook that is registered twice runs twice at once."""
    folder = layout.state / "conversations"
    path = folder / f"{digest(name)}.json"
    if path.with_suffix(".lock").is_symlink():
        raise StoreError(f"{folder} holds a link, which Recall does not follow in a store; delete the folder")
    with Lock(path.with_suffix(".lock"))(max(0.0, wait)):
        state, is_new = _read(path), not path.exists()
        before = asdict(state)
        yield state
        del state.told[:-_MOST_MARKS]
        if is_new or asdict(state) != before:
            write_atomically(path, json.dumps(asdict(state)))
    if is_new:
        _prune(folder)


def _read(path: Path) -> State:
    try:
        values = json.loads(path.read_bytes())
        return State(list(map(str, values["told"])), str(values["cursor"]), float(values.get("reset_at", 0)))
    except (OSError, ValueError, LookupError, TypeError):
        return State()


def _prune(folder: Path) -> None:
    with suppress(OSError):  # Another hook is doing the same.
        paths = sorted(folder.iterdir(), key=lambda path: path.lstat().st_mtime, reverse=True)
        old = set(list(dict.fromkeys(path.stem for path in paths))[KEPT:])
        for path in paths:
            if path.stem in old:
                path.unlink()
