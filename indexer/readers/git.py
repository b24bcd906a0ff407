"""Runs git on a repository that may be other people's, without letting it run a program or use the network."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

# Every option that a repository's configuration could use to run a program, or to change the output, is set.
_PROGRAM = ("git", "--no-pager", "-c", "core.fsmonitor=false")
LOG = (
    *("log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes"),
    *("--encoding=UTF-8", "--root", "--topo-order", "--reverse", "-z"),
)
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
