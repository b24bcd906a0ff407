"""A lock between processes. The system releases it when its holder dies, so none is ever left behind."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.durable import keep_to_owner, make_folder
from indexer.errors import BusyError

if TYPE_CHECKING:
    from filelock import BaseFileLock

# Holders keep it for a fraction of a second, so a wait this long means that one is stuck.
PATIENCE_SECONDS = 20.0
_POLL_SECONDS = 0.01


class Lock:
    """Its holder may take it again."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _lock(self) -> BaseFileLock:
        from filelock import FileLock

        return FileLock(self._path, mode=0o600, fallback_to_soft=False, preserve_lock_file=True)

    @contextmanager
    def __call__(self, wait: float = PATIENCE_SECONDS) -> Iterator[None]:
        make_folder(self._path.parent)
        keep_to_owner(self._path.parent)
        try:
            self._lock.acquire(timeout=wait, poll_interval=_POLL_SECONDS)
        except TimeoutError:
            raise BusyError(
                "another process is writing to the store; try again, or end it if it is stuck or suspended"
            ) from None
        try:
            yield
        finally:
            self._lock.release()
