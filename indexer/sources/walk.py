"""Lists the files of a source. It runs before every search, so it opens nothing but ignore files."""

from __future__ import annotations

import os
import re
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from indexer.readers import layout
from indexer.readers.layout import STORE_MARKER
from indexer.readers.limits import MAX_FILE_BYTES, TOO_LARGE
from indexer.sources.ignore import GIT_IGNORE, RECALL_IGNORE, Rules, rules_at
from indexer.sources.notice import Notice

# Version control, dependencies and caches, by their own name or by that of something in them.
NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".jj", ".recall", "node_modules", "site-packages", ".venv", ".tox", ".nox"}
    | {"__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
    | {".import_linter_cache", ".ipynb_checkpoints"}
    # Bins, earlier versions, and the settings and plugins of note editors.
    | {".trash", ".Trash", ".Trashes", ".recycle", "#recycle", "$RECYCLE.BIN", ".stversions", ".history", "__MACOSX"}
    | {".dropbox.cache", "@eaDir", ".obsidian", ".logseq", ".foam", ".smart-env", ".smart-connections", ".makemd"}
)
NEVER_ENTERED_IF_HOLDING = frozenset({STORE_MARKER, "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
HOUSEKEEPING = frozenset(
    {GIT_IGNORE, RECALL_IGNORE, STORE_MARKER, layout.SUPERSEDED_LOG, ".gitkeep", ".gitattributes", ".DS_Store"}
)
_NEVER_ENTERED_PATH = re.compile(
    r"(?:\.egg-info|[/\\](?:logseq[/\\](?:bak|version-files)|\.Trash-\d+|\.obsidian[-._][^/\\]+))\Z"
)


@dataclass
class Listing:
    files: dict[str, str] = field(default_factory=dict)
    """Each file's real path, and a stamp that changes whenever reading it could give another result."""
    skipped: list[Notice] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """Regular files of types that no reader takes."""
    unreadable: list[str] = field(default_factory=list)
    """Paths that are absent or cannot be listed. Nothing is known of what they hold."""
    complete: bool = True
    """False when the deadline cut the walk short."""


class _Folder(NamedTuple):
    """A folder to list, and what it inherits from those above it."""

    path: str
    git: Rules
    recall: Rules
    in_store: bool = False
    git_ignored: bool = False
    """It is entered only because a memory store may lie below."""
    side_stamp: str = ""


def walk(root: Path, *, transcripts: bool = False, deadline: float | None = None) -> Listing:
    """Lists `root`, a resolved file or folder, until `deadline` on the monotonic clock."""
    return _Walk(str(root), transcripts, deadline).run()


class _Walk:
    def __init__(self, root: str, transcripts: bool, deadline: float | None) -> None:
        self.root = root
        self.transcripts = transcripts
        self.deadline = deadline
        self.listing = Listing()
        self.entered: set[str] = set()
        self.links: list[str] = []

    def run(self) -> Listing:
        try:
            status = os.stat(self.root)
        except OSError:
            return Listing(unreadable=[self.root])
        if os.path.basename(self.root) == layout.GIT:
            return Listing(files={self.root: _head_stamp(Path(self.root))})
        store = layout.enclosing_store(self.root)
        side_stamp = _side_stamp(store) if store else ""
        if stat.S_ISDIR(status.st_mode):
            self._descend(self._top(store is not None, side_stamp))
        elif kind := layout.kind_of(self.root, containers=True):
            self.transcripts = True  # To name a transcript is to ask for it.
            self._add(self.root, kind, status, side_stamp + _log_stamp(os.path.dirname(self.root)))
        else:
            self._skip(self.root, layout.UNKNOWN_TYPE)
        return self.listing

    def _top(self, in_store: bool, side_stamp: str) -> _Folder:
        if os.path.exists(os.path.join(os.path.dirname(self.root), STORE_MARKER)):
            return _Folder(self.root, Rules(), Rules(), in_store=True)
        git = Rules() if in_store else rules_at(self.root, GIT_IGNORE)
        return _Folder(self.root, git, rules_at(self.root, RECALL_IGNORE), in_store, side_stamp=side_stamp)

    def _descend(self, top: _Folder) -> None:
        pending = [top]
        while pending and self._in_time():
            pending += reversed(self._list(pending.pop()))
        if self.listing.complete:
            for link in self.links:
                self._explain_link(link)

    def _in_time(self) -> bool:
        if self.deadline is not None and time.monotonic() > self.deadline:
            self.listing.complete = False
        return self.listing.complete

    def _list(self, folder: _Folder) -> list[_Folder]:
        """Records the folder's files, and returns the folders to enter."""
        try:
            with os.scandir(folder.path) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            self.listing.unreadable.append(folder.path)
            return []
        if folder.path != self.root:
            if not NEVER_ENTERED_IF_HOLDING.isdisjoint(entries):
                return []
            folder = _with_own_rules(folder, entries)
        self.entered.add(folder.path)
        below = []
        here = folder
        if layout.SUPERSEDED_LOG in entries:
            here = folder._replace(side_stamp=folder.side_stamp + _log_stamp(folder.path))
        for name in sorted(entries):
            if not self._in_time():
                break
            entry = entries[name]
            try:
                if not name.isascii() and _printable(name) != name:
                    self._skip(entry.path, "its name is not valid UTF-8; rename it")
                elif not entry.is_dir(follow_symlinks=False):
                    self._visit(entry, here)
                elif child := _child(entry, folder):
                    below.append(child)
            except FileNotFoundError:
                continue  # Deleted since it was listed.
            except OSError:
                self.listing.unreadable.append(entry.path)
        return below

    def _visit(self, entry: os.DirEntry[str], folder: _Folder) -> None:
        path, name = entry.path, entry.name
        if name in HOUSEKEEPING or name in NEVER_ENTERED or folder.recall.ignores(path):
            return
        if "session" in path and layout.is_session_scratch(path):
            return
        if (folder.git_ignored or folder.git.ignores(path)) and not self._is_wanted_anyway(entry):
            return
        if entry.is_symlink():
            self.links.append(path)
        elif kind := layout.kind_of(name, containers=self.transcripts and layout.may_hold_conversations(name)):
            self._add(path, kind, entry.stat(), folder.side_stamp)
        else:
            self.listing.unsupported.append(path)

    def _is_wanted_anyway(self, entry: os.DirEntry[str]) -> bool:
        return entry.name.lower() in layout.OPENCLAW_FILES or (self.transcripts and layout.is_transcript(entry.path))

    def _add(self, path: str, kind: layout.Kind, status: os.stat_result, side_stamp: str) -> None:
        if not stat.S_ISREG(status.st_mode):
            self._skip(path, layout.NOT_REGULAR)
        elif kind in ("markdown", "text"):
            if status.st_size > MAX_FILE_BYTES:
                self._skip(path, TOO_LARGE)
            else:
                self.listing.files[path] = _stamp(status) + side_stamp
        elif not self.transcripts and layout.is_transcript(path):
            self._skip(path, layout.TRANSCRIPT_NOT_ASKED_FOR)
        elif kind == "database":
            self.listing.files[path] = _stamp(status) + _stamps([f"{path}-wal"])
        else:
            # A transcript elsewhere shows only when it is read, so the flag is part of the stamp.
            self.listing.files[path] = _stamp(status) + side_stamp + ("+transcripts" * self.transcripts)

    def _explain_link(self, link: str) -> None:
        """Links are never followed: a target inside the source is listed under its real path."""
        try:
            target = os.path.realpath(link, strict=True)
        except FileNotFoundError:
            self._skip(link, "a link to nothing")
            return
        except OSError:
            self._skip(link, "a link loop, or a link that cannot be followed")
            return
        if not Path(target).is_relative_to(self.root):
            self._skip(link, "a link out of the source; index its target to include it")
        elif Path(link).is_relative_to(target):
            self._skip(link, "a link loop")
        elif target not in self.listing.files and target not in self.entered:
            self._skip(link, "a link to something that is ignored or not read")

    def _skip(self, path: str, reason: str) -> None:
        self.listing.skipped.append(Notice(_printable(path), reason))


def _child(entry: os.DirEntry[str], parent: _Folder) -> _Folder | None:
    path, name = entry.path, entry.name
    if name in NEVER_ENTERED or _NEVER_ENTERED_PATH.search(path) or layout.is_session_scratch(path):
        return None
    if parent.recall.ignores(path, folder=True):
        return None
    if not parent.in_store and (store := layout.store_at(path)):
        return _Folder(path, Rules(), parent.recall, in_store=True, side_stamp=_side_stamp(store))
    ignored = parent.git_ignored or parent.git.ignores(path, folder=True)
    if ignored and not layout.may_hold_store(path):
        return None
    return parent._replace(path=path, git_ignored=ignored)


def _with_own_rules(folder: _Folder, entries: dict[str, os.DirEntry[str]]) -> _Folder:
    if RECALL_IGNORE in entries:
        folder = folder._replace(recall=folder.recall.extended(folder.path, RECALL_IGNORE))
    if ".git" in entries:
        folder = folder._replace(git=Rules())  # Another repository, with rules of its own.
    if GIT_IGNORE in entries and not folder.in_store:
        folder = folder._replace(git=folder.git.extended(folder.path, GIT_IGNORE))
    return folder


def _stamp(status: os.stat_result) -> str:
    # ctime shows an edit whose tool put the old mtime back.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _side_stamp(store: layout.ToolFolder) -> str:
    return _stamps(layout.side_files(store))


def _log_stamp(folder: str) -> str:
    return _stamps([os.path.join(folder, layout.SUPERSEDED_LOG)])


def _head_stamp(git: Path) -> str:
    """Return a stamp that changes when the current branch moves, without running git."""
    if git.is_file():  # In a worktree it names the real folder.
        git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    return _stamps([str(git / name) for name in ("HEAD", "logs/HEAD", "reftable/tables.list", "COMMIT_EDITMSG")])


def _stamps(paths: list[str]) -> str:
    stamps = ""
    for path in paths:
        try:
            stamps += "+" + _stamp(os.stat(path))
        except OSError:
            continue
    return stamps


def _printable(path: str) -> str:
    return path.encode("utf-8", "backslashreplace").decode("utf-8")
