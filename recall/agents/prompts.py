"""The last prompts of each conversation, which say what a follow-up such as "roll that back" is about.

Each is a file among the store's logs, so `forget` and new redaction rules delete them. A file is never rewritten,
so a hook that runs during a `forget` cannot put an earlier prompt back.
"""

import time
from contextlib import suppress
from pathlib import Path

from indexer.memory import digest
from indexer.store.store import Store
from indexer.text.headings import shortened

_KEPT = 3
_KEPT_SECONDS = 2 * 3600
_MOST_BYTES = 600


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
