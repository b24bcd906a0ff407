"""Finds the files that a host puts before its model by itself, which Recall need not repeat."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from recall.hosts.adapters import CLAUDE_CODE, COPILOT, GEMINI, Adapter

_IMPORTING = (CLAUDE_CODE, GEMINI, COPILOT)
_IMPORT = re.compile(r"(?<!\S)@([\w~./-]*\w)")
_MOST_FILES = 200
_MOST_CHARS = 100_000


def loaded_by(adapter: Adapter, folders: Iterable[Path]) -> list[Path]:
    """Return the instruction files at and above `folders`, and those that they import with `@path`."""
    above = {each for folder in folders for each in (folder, *folder.parents)}
    patterns = {
        os.path.join(escape(str(folder)), os.path.expanduser(name)) for folder in above for name in adapter.instructions
    }
    found = [Path(name) for pattern in sorted(patterns) for name in glob(pattern, recursive=True)]
    for path in found if adapter in _IMPORTING else ():  # The list grows as it is read.
        found += [each for each in _imported_by(path) if each not in found][: max(0, _MOST_FILES - len(found))]
    return found


def _imported_by(path: Path) -> list[Path]:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                names = _IMPORT.findall(file.read(_MOST_CHARS))
            paths = (Path(os.path.realpath(path.parent / os.path.expanduser(name))) for name in names)
            return [each for each in paths if each.is_file()]
    return []
