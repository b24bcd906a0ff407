"""Reads a repository's history. It may be other people's, so git may neither run a program nor use the network."""

import errno
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL

from indexer.memory import Memory
from indexer.readers.source_file import UTF_8, SourceFile, decode
from indexer.text import lazy_regex
from indexer.text.dates import parse_time

# Every option that a repository's configuration could use to run a program, or to change the output, is set.
_PROGRAM = ("git", "--no-pager", "-c", "core.fsmonitor=false")
_LOG = (
    *("log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes"),
    *("--encoding=UTF-8", "--root", "--topo-order", "--reverse", "-z"),
)
_ADDITIONS = (*_LOG, "--find-renames", "--diff-filter=AR", "--name-status", "--format=%at")
# A partial clone would fetch missing objects, through a transport that its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}

MAX_COMMITS = 10_000
MAX_FILES = 20  # A commit that touches more is about none of them in particular.
_ID_LENGTH = 12
_LOG_SECONDS = 60

_COMMIT_FORMAT = "--format=%x00%x00%H%x00%at%x00%an%x00%B"
_START = lazy_regex(r"\0\0(?=[0-9a-f]{40,64}\0\d+\0)")
_TRAILER = lazy_regex(r"^(?:[\w-]+-by|Change-Id): .*", re.IGNORECASE | re.MULTILINE)


def git(top: Path, arguments: Sequence[str], timeout: float) -> bytes | None:
    """Return what the command prints, or None if it fails, takes too long, or git is not installed."""
    # Inside a git hook, GIT_DIR and its like point at the hook's repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command, environment = [*_PROGRAM, "-C", str(top), *arguments], inherited | _OFFLINE
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(command, env=environment, stdin=DEVNULL, stderr=DEVNULL, timeout=timeout)
    return None


def added_times(root: Path, *, timeout: float) -> dict[str, datetime]:
    """Return when each path at or under `root` was first committed, under any name. Empty if git fails."""
    top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None)
    if top is None:
        return {}
    # The whole history is read: limited to `root`, git would show a file that was moved there as new.
    added = _replay(os.fsdecode(git(top, _ADDITIONS, timeout) or b""))
    paths = {os.path.join(top, os.path.normpath(name)): time for name, time in added.items()}
    inside = os.path.join(root, "")
    return {path: time for path, time in paths.items() if path == str(root) or path.startswith(inside)}


def _replay(log: str) -> dict[str, datetime]:
    """Read times, `A path` and `R<score> old new`, oldest first."""
    added: dict[str, datetime] = {}
    committed = None
    words = iter(log.split("\0"))
    for word in map(str.strip, words):
        if not word.startswith(("A", "R")):
            committed = parse_time(word)
            continue
        old = next(words, "")
        new = next(words, "") if word.startswith("R") else old
        if time := added.pop(old, None) or (committed and committed.time):
            added[new] = time
    return added


def read_log(file: SourceFile) -> Iterator[Memory]:
    """Read the commit messages of the current branch, for a source named `.git`. The cursor is the last one read."""
    head, last = _output(file, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--").strip(), file.last_cursor
    if not head:
        return iter(())
    if last and last.isalnum():
        file.resumed = git(file.path.parent, ("merge-base", "--is-ancestor", last, head), _LOG_SECONDS) is not None
    file.cursor = head
    options = ("--no-merges", "--no-renames", "--name-only", f"--max-count={MAX_COMMITS}", _COMMIT_FORMAT)
    return _commits(_output(file, *_LOG, *options, f"{last}..{head}" if file.resumed else head, "--"))


def _output(file: SourceFile, *arguments: str) -> str:
    if (output := git(file.path.parent, arguments, _LOG_SECONDS)) is None:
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
