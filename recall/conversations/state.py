"""What is kept of each conversation: hashes of what it was told, and its last few prompts, redacted.

Each is a file among the store's logs, so `forget` and new redaction rules delete them. A file is never rewritten,
so a hook that runs during a `forget` cannot put an earlier prompt back.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from indexer.durable import Lock, write_atomically
from indexer.errors import StoreError
from indexer.memory import digest
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.text.headings import shortened

# Far more than anyone resumes.
KEPT = 500
# More than a model's context holds.
_MOST_MARKS = 5000

_KEPT = 3
_KEPT_SECONDS = 2 * 3600
_MOST_BYTES = 600


@dataclass
class State:
    told: list[str] = field(default_factory=list)
    """The marks of what it has been told since it was last compacted."""
    cursor: str = ""
    """The id of the last turn of its transcript that has been read."""
    reset_at: float = 0.0
    """When `told` was last emptied, in seconds since the epoch."""
    offer: dict[str, list[str]] = field(default_factory=dict)
    """What the user was last shown, and may confirm or undo."""
    hints: list[float] = field(default_factory=list)
    """When each of the last few hints was given."""
    withheld: int = 0
    """Hints that have been left out since."""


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
        state = State(**json.loads(path.read_bytes()))
        return state if list(map(type, astuple(state))) == list(map(type, astuple(State()))) else State()
    except (OSError, ValueError, TypeError):
        return State()


def _prune(folder: Path) -> None:
    with suppress(OSError):  # Another hook is doing the same.
        paths = sorted(folder.iterdir(), key=lambda path: path.lstat().st_mtime, reverse=True)
        old = set(list(dict.fromkeys(path.stem for path in paths))[KEPT:])
        for path in paths:
            if path.stem in old:
                path.unlink()


class RecentPrompts:
    def __init__(self, store: Store, conversation: str) -> None:
        self._store, self._prefix = store, f"prompt-{digest(conversation)[:16]}"

    def before(self, prompt: str) -> list[str]:
        """Return those that led up to `prompt`, which a hook that is registered twice may have added already."""
        prompts = self.read()
        return prompts[:-1] if prompts and prompts[-1] == self._brief(prompt) else prompts

    def read(self) -> list[str]:
        """Return them oldest first, after deleting the expired ones of every conversation."""
        prompts = []
        for path in sorted(self._store.layout.logs.glob("prompt-*")):
            with suppress(OSError):
                if abs(time.time() - path.stat().st_mtime) > _KEPT_SECONDS:
                    path.unlink()
                elif path.name.startswith(self._prefix):
                    prompts.append(path.read_text("utf-8", "replace"))
        return prompts

    def add(self, prompt: str) -> None:
        if not (text := self._brief(prompt)) or self.read()[-1:] == [text]:
            return
        with suppress(OSError):
            self._store.layout.logs.mkdir(parents=True, exist_ok=True)
            (self._store.layout.logs / f"{self._prefix}-{time.time_ns()}.txt").write_text(text, "utf-8")
        _delete(self._files()[:-_KEPT])

    def clear(self) -> None:
        _delete(self._files())

    def _brief(self, prompt: str) -> str:
        # Cutting comes last, since half of a secret is no longer recognised.
        return shortened(self._store.redactor.text(prompt), _MOST_BYTES)

    def _files(self) -> list[Path]:
        return sorted(self._store.layout.logs.glob(f"{self._prefix}-*"))


def _delete(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
