"""Runs git on a repository that may be other people's, without letting it run a program or use the network."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from indexer.text.dates import parse_time

# Every option that a repository's configuration could use to run a program, or to change the output, is set.
_PROGRAM = ("git", "--no-pager", "-c", "core.fsmonitor=false")
LOG = (
    *("log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes"),
    *("--encoding=UTF-8", "--root", "--topo-order", "--reverse", "-z"),
)
_ADDITIONS = (*LOG, "--find-renames", "--diff-filter=AR", "--name-status", "--format=%at")
# A partial clone would fetch missing objects, through a transport that its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}


def git(top: Path, arguments: Sequence[str], timeout: float) -> bytes | None:
    """Return what the command prints, or None if it fails, takes too long, or git is not installed."""
    # Inside a git hook, GIT_DIR and its like point at the hook's repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [*_PROGRAM, "-C", str(top), *arguments],
            env=environment | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def added_times(root: Path, *, timeout: float) -> dict[str, datetime]:
    """Return when each path at or under `root` was first committed, under any name. Empty if git fails."""
    top = repository_of(root)
    if top is None:
        return {}
    # The whole history is read: limited to `root`, git would show a file that was moved there as new.
    added = _replay(os.fsdecode(git(top, _ADDITIONS, timeout) or b""))
    paths = {os.path.join(top, os.path.normpath(name)): time for name, time in added.items()}
    inside = os.path.join(root, "")
    return {path: time for path, time in paths.items() if path == str(root) or path.startswith(inside)}


def repository_of(path: Path) -> Path | None:
    """Return the top folder of the working tree that holds `path`."""
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)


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
