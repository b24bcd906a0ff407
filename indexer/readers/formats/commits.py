"""A repository's commit messages, which are read when its `.git` is named as a source."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterator

from indexer.memory import Memory
from indexer.readers.git import LOG, git
from indexer.readers.source_file import UTF_8, Reading, SourceFile, decode
from indexer.text.dates import parse_time

MAX_COMMITS = 10_000
MAX_FILES = 20  # A commit that touches more is about none of them in particular.
_ID_LENGTH = 12
_SECONDS = 60

_FORMAT = "--format=%x00%x00%H%x00%at%x00%an%x00%B"
_START = re.compile(r"\0\0(?=[0-9a-f]{40,64}\0\d+\0)")
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id): .*", re.IGNORECASE | re.MULTILINE)


def open_log(file: SourceFile, cursor: str | None) -> Reading:
    """Read the commits of the current branch. The cursor is the last commit that was read."""
    top = file.path.parent
    head = _output(file, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--").strip()
    if not head:
        return Reading(file, ())
    resumed = (
        bool(cursor and cursor.isalnum())
        and git(top, ("merge-base", "--is-ancestor", str(cursor), head), _SECONDS) is not None
    )
    options = ("--no-merges", "--no-renames", "--name-only", f"--max-count={MAX_COMMITS}", _FORMAT)
    log = _output(file, *LOG, *options, f"{cursor}..{head}" if resumed else head, "--")
    return Reading(file, _commits(log), resumed=resumed, cursor=lambda: head)


def _output(file: SourceFile, *arguments: str) -> str:
    if (output := git(file.path.parent, arguments, _SECONDS)) is None:
        raise OSError(errno.EIO, "`git log` fails there")
    return decode(output + b"\n", UTF_8)


def _commits(log: str) -> Iterator[Memory]:
    for entry in _START.split(log)[1:]:
        commit, stamp, author, message, *paths = entry.split("\0")
        files, parsed = tuple(filter(None, map(str.strip, paths))), parse_time(stamp)
        if text := _TRAILER.sub("", message).strip():
            yield Memory(
                id=commit[:_ID_LENGTH],
                text=text,
                category="commit",
                author=author,
                files=files if len(files) <= MAX_FILES else (),
                created=parsed.time if parsed else None,
                date_source="git" if parsed else None,
                verbatim=False,
            )
