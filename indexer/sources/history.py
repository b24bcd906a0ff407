"""When git first saw each file, which a fresh clone knows and file times do not."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path

from indexer.readers.git import LOG, git
from indexer.text.dates import parse_time

_ADDITIONS = (*LOG, "--find-renames", "--diff-filter=AR", "--name-status", "--format=%at")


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
