"""The rules of `.gitignore` and `.recallignore` files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.memory import digest
from indexer.readers.source_file import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GIT_IGNORE = ".gitignore"
RECALL_IGNORE = ".recallignore"
MAX_IGNORE_BYTES = 2**20  # The largest templates in use have a few dozen kB.
ANY_NAME = "\x01"  # Only a rule that takes everything in a folder matches this name.


class _Layer(NamedTuple):
    """One ignore file."""

    prefix: int
    """The length of the part of a path that its patterns do not see."""
    files: GitIgnoreSpec
    folders: GitIgnoreSpec
    stamp: str


class Rules(NamedTuple):
    """The ignore files of one kind that govern a folder, innermost first."""

    layers: tuple[_Layer, ...] = ()

    def extended(self, folder: str, file_name: str) -> Rules:
        """Return these rules and those of the folder's own file, if it has one."""
        patterns = _patterns(os.path.join(folder, file_name))
        if not patterns:
            return self
        # Given "docs/", pathspec answers for what is in the folder. So a folder is matched as a plain name.
        folders = _compile([re.sub(r"(?<=.)/\s*$", "", pattern) for pattern in patterns])
        layer = _Layer(len(os.path.join(folder, "")), _compile(patterns), folders, digest(folder, *patterns))
        return Rules((layer, *self.layers))

    @property
    def stamp(self) -> str:
        return " ".join(layer.stamp for layer in self.layers)

    def ignores(self, path: str, *, folder: bool = False) -> bool:
        for prefix, files, folders, _ in self.layers:
            verdict = (folders if folder else files).check_file(path[prefix:]).include
            if verdict is not None:
                return verdict
        return False


def rules_at(root: str, file_name: str) -> Rules:
    """Return the rules in force inside `root`. Those that ignore it whole are dropped: it was asked for."""
    rules = Rules()
    for folder in project_folders(root):
        rules = rules.extended(folder, file_name)
    if not rules.ignores(os.path.join(root, ANY_NAME)):
        return rules
    own = Rules().extended(root, file_name)
    # In a repository's top folder, `*` starts a list of what to keep. Elsewhere it hides the folder from git.
    hides_itself = own.ignores(os.path.join(root, ANY_NAME)) and not os.path.lexists(os.path.join(root, ".git"))
    return Rules() if hides_itself and file_name == GIT_IGNORE else own


def project_folders(root: str) -> list[str]:
    """Return the folders from the top of the enclosing repository, or else project, down to `root`."""
    folders = [root]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for marker in (".git", ".recall"):
        for depth, folder in enumerate(folders):
            if os.path.lexists(os.path.join(folder, marker)):
                return folders[depth::-1]
    return [root]


def _patterns(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        with open(path, "rb") as file:
            lines = decode(file.read(MAX_IGNORE_BYTES)).split("\n")
    except OSError:
        return []
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _compile(lines: list[str]) -> GitIgnoreSpec:
    """Compile the patterns, and like git pass over a line that is not one."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    try:
        return GitIgnoreSpec(patterns, backend="re2")  # All patterns in one pass, in linear time.
    except Exception:  # RE2 is absent, or refuses a pattern with an error of its own.
        return GitIgnoreSpec(patterns, backend="simple")
