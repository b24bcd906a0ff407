"""Writes that survive a kill or a power cut: a reader sees the old content or the new, never a part."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        _sync_folder(path.parent.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def unfinished_writes(*folders: Path) -> list[Path]:
    """What `write_atomically` has left when it was killed, or is writing now."""
    return [draft for folder in folders for draft in folder.glob(".*.tmp")]


def append_lines(path: Path, lines: list[str]) -> None:
    """A line that an earlier kill cut short is closed first, so that it cannot swallow the next."""
    with path.open("a+b") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        opening = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(opening + "".join(f"{line}\n" for line in lines).encode())
        file.flush()
        os.fsync(file.fileno())
    _sync_folder(path.parent)


def stamp(path: Path) -> str:
    """Changes when the file does. Empty if it is absent."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_size}-{stat.st_mtime_ns}"


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
