"""When each host's hook last answered, kept as the time of an empty file in the store's `state/`."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from indexer.store.layout import Layout


def note_answer(store: Path, host: str) -> None:
    with suppress(OSError):
        _path(store, host).touch()


def last_answer(store: Path, host: str) -> datetime | None:
    with suppress(OSError):
        return datetime.fromtimestamp(_path(store, host).lstat().st_mtime, UTC)
    return None


def _path(store: Path, host: str) -> Path:
    return Layout.at(store).state / f"answered-{host}"
