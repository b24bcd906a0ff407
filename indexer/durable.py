"""Writes that survive a kill or a power cut, and the lock under which processes take turns at them."""

import errno
import json
import os
import sys
import time
from _thread import get_ident
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from indexer.errors import BusyError

# Holders keep it for a fraction of a second, so a wait this long means that one is stuck.
PATIENCE_SECONDS = 20.0
_POLL_SECONDS = 0.01
# Windows refuses to replace or delete a file that is open, as one may be for a moment in a reader or a virus scanner.
_WINDOWS_PAUSES = (0.01, 0.05, 0.1, 0.3, 0.5, 1.0, 2.0)
_OTHERS = 0o077
_HELD: set[int] = set()
"""The descriptors of the locks that this process holds."""


class Lock:
    """A lock between processes, which its holder may take again. The system releases it when the holder dies.

    It asks the system itself: every hook takes one, and `filelock` imports asyncio.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._holder: tuple[int, int] | None = None

    @contextmanager
    def __call__(self, wait: float = PATIENCE_SECONDS) -> Iterator[None]:
        if self._holder == (caller := (os.getpid(), get_ident())):
            yield
            return
        deadline = time.monotonic() + wait
        while (descriptor := self._try()) is None:
            if time.monotonic() >= deadline:
                raise BusyError(
                    "another process is writing to the store; try again, or end it if it is stuck or suspended"
                )
            time.sleep(_POLL_SECONDS)
        try:
            self._holder = caller
            _HELD.add(descriptor)
            yield
        finally:
            self._holder = None
            if os.getpid() == caller[0]:
                _HELD.discard(descriptor)
                _set_lock(descriptor, held=False)
                os.close(descriptor)

    def _try(self) -> int | None:
        """Return the descriptor of the locked file, or None if another has it, or has deleted it meanwhile."""
        make_folder(self._path.parent)
        keep_to_owner(self._path.parent)
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o600)
        with ExitStack() as unless_locked, suppress(BlockingIOError, PermissionError):
            unless_locked.callback(os.close, descriptor)
            _set_lock(descriptor, held=True)
            if os.fstat(descriptor).st_nlink:
                unless_locked.pop_all()
                return descriptor
        return None


if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, *, held: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, *, held: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)

    def _leave_locks() -> None:
        """Close the locks that a child has inherited, which it would otherwise hold once its parent is killed."""
        while _HELD:
            os.close(_HELD.pop())

    os.register_at_fork(after_in_child=_leave_locks)


def write_atomically(path: Path, content: str | bytes) -> None:
    draft = write_draft(path, content)
    try:
        flush_files([draft])
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    flush_folder(path.parent)


def write_draft(path: Path, content: str | bytes) -> Path:
    """Write `content` to a hidden file beside `path`, to be flushed and then moved there."""
    if not path.parent.is_dir():
        make_folder(path.parent)
        flush_folder(path.parent.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=_like_its_folder) as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    return draft


def make_folder(folder: Path) -> None:
    """Make a folder and those above it. Each is closed to other users if the one that holds it is."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(_mode_in(folder.parent), exist_ok=True)


def keep_to_owner(folder: Path) -> None:
    """Close a folder to other users, if it is there and is ours to close."""
    with suppress(OSError):
        if (mode := folder.stat().st_mode) & _OTHERS and os.name == "posix":
            folder.chmod(mode & 0o700)


def unfinished_writes(*folders: Path) -> list[Path]:
    """Return the drafts that a killed process has left, or that one is writing now."""
    return [draft for folder in folders for draft in folder.glob(".*.tmp")]


def append_lines(path: Path, lines: list[str]) -> None:
    """Add lines to a file. One that an earlier kill cut short is closed first, so that it cannot swallow the next."""
    make_folder(path.parent)
    with open(path, "a+b", opener=_like_its_folder) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        opening = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(opening + "".join(f"{line}\n" for line in lines).encode())
        file.flush()
        _flush(file.fileno())
    flush_folder(path.parent)


def read_records(*paths: Path) -> Iterator[Any]:
    """Yield the JSON on each line of those files that are there, passing over any line that a kill has cut short."""
    for line in (line for path in paths if path.is_file() for line in path.read_bytes().splitlines()):
        with suppress(ValueError):
            yield json.loads(line)


def join_lines(path: Path, content: bytes) -> bool:
    """Add those lines that a file lacks, and return whether there were any."""
    known = set(path.read_bytes().splitlines() if path.exists() else ())
    if lines := [line.decode(errors="replace") for line in content.splitlines() if line not in known]:
        append_lines(path, lines)
    return bool(lines)


def move(source: Path, target: Path) -> None:
    """Rename a file over its target. Between two disks it is copied and then deleted."""
    make_folder(target.parent)
    try:
        _patiently(lambda: source.replace(target))
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        write_atomically(target, source.read_bytes())
        delete(source)


def delete(*paths: Path) -> None:
    """Delete those of the files that are there."""
    for path in paths:
        _patiently(partial(path.unlink, missing_ok=True))


def delete_folder(folder: Path) -> None:
    """Delete a folder, if it is there. A file that stays may hold forgotten text, so that is an error."""
    import shutil

    delete(*filter(Path.is_file, folder.rglob("*")))
    shutil.rmtree(folder, ignore_errors=True)


def stamp(path: Path) -> str:
    """Return a text that changes when the file does, and is empty if the file is absent."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_size}-{stat.st_mtime_ns}"


def pointed_at(file: Path) -> Path:
    """Return the place that one of git's pointers names, such as the `.git` file of a worktree."""
    return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def sqlite_uri(path: Path) -> str:
    """Return a file's URI for SQLite, which refuses a host's name there and takes a network share as a path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def flush_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("r+b") as file:
            _flush(file.fileno())


def flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _mode_in(folder: Path) -> int:
    return 0o777 if folder.stat().st_mode & _OTHERS else 0o700


def _like_its_folder(path: str, flags: int) -> int:
    return os.open(path, flags, _mode_in(Path(path).parent) & 0o666)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache. Some network and external disks know no more than fsync.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _patiently(action: Callable[[], object]) -> None:
    for pause in _WINDOWS_PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause)
    action()
