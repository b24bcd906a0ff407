"""The rules of `.gitignore` and `.recallignore` files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from indexer.readers.decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GIT_IGNORE = ".gitignore"
RECALL_IGNORE = ".recallignore"
MAX_IGNORE_BYTES = 2**20  # The largest templates in use have a few dozen kB.
ANY_NAME = "\x01"  # Only a rule that takes everything in a folder matches this name.


class Rules(NamedTuple):
    """The ignore files of one kind that govern a folder, innermost first."""

    layers: tuple[tuple[int, GitIgnoreSpec], ...] = ()
    """Each file's patterns, with the length of the path prefix that they do not see."""

    def extended(self, folder: str, file_name: str) -> Rules:
        """These rules and those of the folder's own file, if it has one."""
        spec = _load(os.path.join(folder, file_name))
        return Rules(((len(os.path.join(folder, "")), spec), *self.layers)) if spec else self

    def ignores(self, path: str, *, folder: bool = False) -> bool:
        for prefix, spec in self.layers:
            verdict = spec.check_file(path[prefix:] + "/" if folder else path[prefix:]).include
            if verdict is not None:
                return verdict
        return False


def rules_at(root: str, file_name: str) -> Rules:
    """The rules in force inside `root`. Those that ignore it whole are dropped: it was asked for."""
    rules = Rules()
    for folder in _project_folders(root):
        rules = rules.extended(folder, file_name)
    if not rules.ignores(os.path.join(root, ANY_NAME)):
        return rules
    own = Rules().extended(root, file_name)
    # In a repository's top folder, `*` starts a list of what to keep. Elsewhere it hides the folder from git.
    hides_itself = own.ignores(os.path.join(root, ANY_NAME)) and not os.path.lexists(
        os.path.join(root, ".git")
    )
    return Rules() if hides_itself and file_name == GIT_IGNORE else own


def _project_folders(root: str) -> list[str]:
    """The folders from the top of the enclosing repository, or else project, down to `root`."""
    folders = [root]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for marker in (".git", ".recall"):
        for depth, folder in enumerate(folders):
            if os.path.lexists(os.path.join(folder, marker)):
                return folders[depth::-1]
    return [root]


def _load(path: str) -> GitIgnoreSpec | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            lines = decode(file.read(MAX_IGNORE_BYTES)).split("\n")
    except OSError:
        return None
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return _compile(lines) if lines else None


def _compile(lines: list[str]) -> GitIgnoreSpec | None:
    """Like git, passes over a line that is not a pattern."""
    from pathspec import GitIgnoreSpec

    try:
        # RE2 tries all the patterns in one pass, in linear time.
        return GitIgnoreSpec.from_lines(lines, backend="re2")
    except Exception:  # pathspec, re and RE2 each have errors of their own.
        valid = [line for line in lines if _compile([line])] if len(lines) > 1 else []
        return GitIgnoreSpec.from_lines(valid, backend="simple") if valid else None
