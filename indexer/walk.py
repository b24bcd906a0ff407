"""Lists the files of a source, less what `.gitignore` and `.recallignore` leave out.

It runs before every search, so it opens nothing but those two.
"""

from __future__ import annotations

import os
import re
import stat
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.durable import pointed_at
from indexer.errors import Notice
from indexer.memory import digest
from indexer.readers import file_types
from indexer.readers.file_types import KINDS, STORE_MARKER, kind_of
from indexer.readers.source_file import MAX_FILE_BYTES, TOO_LARGE, side_text
from indexer.text import lazy_regex

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


GIT_IGNORE = ".gitignore"
RECALL_IGNORE = ".recallignore"
MAX_IGNORE_CHARS = 2**20  # The largest templates in use have a few dozen kB.
ANY_NAME = "\x01"  # Only a rule that takes everything in a folder matches this name.

# The average. A name's own hash says whether it starts a group, so a new file changes only one.
_GROUP_ENTRIES = 256
_SUFFIXES = tuple(f".{suffix}" for suffix in (*KINDS, "zip"))
_KEY_LENGTH = 20

Entry = os.DirEntry[str]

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
    {GIT_IGNORE, RECALL_IGNORE, STORE_MARKER, file_types.SUPERSEDED_LOG, ".gitkeep", ".gitattributes", ".DS_Store"}
)
# In a code project, the documents in these folders are its material or its product.
_MARKS_OF_CODE = (".git", "pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile")
_CODE_FOLDER = lazy_regex(
    r"_*(?:templates?|layouts|includes|partials|views|components|src|static|public|tests?|spec|fixtures?|snapshots"
    r"|test[-_]?data|mocks|build|dist|out|target|site|coverage|htmlcov|vendor|third[-_]party)_*|\.next|\.nuxt",
    re.IGNORECASE,
)
OF_CODE = "a template, fixture, data set or build output of a code project; name it or its folder to index it"
_DATA_SET_BYTES = 2**20
_NEVER_ENTERED_PATH = lazy_regex(
    r"(?:\.egg-info|[/\\](?:logseq[/\\](?:bak|version-files)|\.Trash-\d+|\.obsidian[-._][^/\\]+))\Z"
)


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
    folders = [root, *map(str, Path(root).parents)]
    for marker in (".git", ".recall"):
        for depth, folder in enumerate(folders):
            if os.path.lexists(os.path.join(folder, marker)):
                return folders[depth::-1]
    return [root]


def _patterns(path: str) -> list[str]:
    lines = side_text(Path(path), follow_link=True)[:MAX_IGNORE_CHARS].split("\n")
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


@dataclass
class Listing:
    files: dict[str, str] = field(default_factory=dict)
    """Each file's real path, and a stamp that changes whenever reading it could give another result."""
    skipped: list[Notice] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """Regular files of types that no reader takes."""
    unreadable: list[str] = field(default_factory=list)
    """Paths that are absent or cannot be listed. Nothing is known of what they hold."""


class Folder(NamedTuple):
    """A folder to list, and what it inherits from those above it."""

    path: str
    git: Rules
    recall: Rules
    in_store: bool = False
    git_ignored: bool = False
    """It is entered only because a memory store may lie below."""
    side_stamp: str = ""
    in_code: bool = False
    """It is in a code project."""
    of_code: bool = False
    """It is in a code project's templates, fixtures or build output."""


class Group(NamedTuple):
    """A run of a folder's entries."""

    folder: Folder
    entries: Sequence[Entry]

    def key(self, source: str) -> str:
        return digest(source, ascii(self.entries[0].path))[:_KEY_LENGTH]

    def names(self) -> str:
        """Fingerprint what is known without a look at the files: the rules, the names, and which were replaced."""
        folder = self.folder
        ignored = f"{folder.git.stamp}/{folder.recall.stamp}/{folder.git_ignored}"
        rules = f"{ignored}/{folder.in_code + folder.of_code}/{folder.side_stamp}"
        inodes = () if os.name == "nt" else tuple([each.inode() for each in self.entries])  # There each costs a call.
        names = "/".join([each.name for each in self.entries])
        return digest(ascii(rules), ascii(names), str(hash(inodes)))[:_KEY_LENGTH]

    def stamps(self, *, every_type: bool) -> tuple[int, int] | None:
        """Return a fingerprint of the files' sizes and times, and their last change, if all can be looked at."""
        wanted = [each for each in self.entries if every_type or each.name.lower().endswith(_SUFFIXES)]
        try:
            found = [each.stat(follow_symlinks=False) for each in wanted]
        except OSError:
            return None
        fingerprint = hash(tuple([(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]))
        return fingerprint, max([each.st_ctime_ns for each in found], default=0)


def _groups(folder: Folder, entries: Sequence[Entry]) -> list[Group]:
    """Split a folder's entries, which are sorted by name, into groups."""
    later = enumerate(entries[1:] if len(entries) > _GROUP_ENTRIES else (), start=1)
    starts = [at for at, each in later if not zlib.crc32(each.name.encode(errors="replace")) % _GROUP_ENTRIES]
    return [Group(folder, entries[start:end]) for start, end in pairwise([0, *starts, len(entries)]) if entries]


def walk(root: Path, *, transcripts: bool = False, deadline: float = inf) -> Listing:
    """List `root`, a resolved file or folder, until `deadline` on the monotonic clock."""
    steps = Walk(root, transcripts=transcripts)
    pending: list[Folder | Group] = [top] if (top := steps.top()) else []
    while pending and time.monotonic() <= deadline:
        if isinstance(item := pending.pop(), Group):
            steps.record(item)
        else:
            pending += reversed(steps.open(item))
    return steps.finish()


def size_in(stamp: str) -> int:
    """Return the size of the file that has this stamp, or 0 if it stands for no single file."""
    size = stamp.partition(":")[0]
    return int(size) if size.isdecimal() else 0


class Walk:
    """The steps of listing one source, which a caller may take in any order, or leave out."""

    def __init__(self, root: Path, *, transcripts: bool) -> None:
        self.root = str(root)
        self.transcripts = transcripts
        self.listing = Listing()
        self._entered: set[str] = set()
        self._links: list[str] = []

    def top(self) -> Folder | None:
        """Return the folder to open first. A source that is no folder is recorded at once."""
        try:
            status = os.stat(self.root)
        except OSError:
            self.listing.unreadable.append(self.root)
            return None
        if os.path.basename(self.root) == file_types.GIT:
            self.listing.files[self.root] = _head_stamp(Path(self.root))
            return None
        store = file_types.enclosing_store(self.root)
        side_stamp = _stamps(file_types.side_files(store)) if store else ""
        if stat.S_ISDIR(status.st_mode):
            return self._top(store is not None, side_stamp)
        if kind := kind_of(self.root, containers=True):
            self.transcripts = True  # To name a transcript is to ask for it.
            self._add(self.root, kind, status, side_stamp + _log_stamp(os.path.dirname(self.root)))
        else:
            self._skip(self.root, file_types.UNKNOWN_TYPE)
        return None

    def open(self, folder: Folder) -> list[Group | Folder]:
        """Return the groups of a folder's entries, and then the folders to enter."""
        try:
            with os.scandir(folder.path) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            self.listing.unreadable.append(folder.path)
            return []
        if folder.path != self.root:
            if any(name in entries for name in NEVER_ENTERED_IF_HOLDING):
                return []
            folder = _with_own_rules(folder, entries)
        folder = folder._replace(in_code=folder.in_code or any(name in entries for name in _MARKS_OF_CODE))
        self._entered.add(folder.path)
        here, in_order = folder, [entries[name] for name in sorted(entries)]
        if file_types.SUPERSEDED_LOG in entries:
            here = folder._replace(side_stamp=folder.side_stamp + _log_stamp(folder.path))
        below = (_child(entry, folder) for entry in in_order if _is_folder(entry) and _is_valid(entry.name))
        return [*_groups(here, in_order), *filter(None, below)]

    def record(self, group: Group) -> dict[str, str]:
        """Add a group's files to the listing, and return them."""
        earlier, self.listing.files = self.listing.files, {}
        for entry in group.entries:
            try:
                if not _is_valid(entry.name):
                    self._skip(entry.path, "its name is not valid UTF-8; rename it")
                elif not entry.is_dir(follow_symlinks=False):
                    self._visit(entry, group.folder)
            except FileNotFoundError:
                continue  # Deleted since it was listed.
            except OSError:
                self.listing.unreadable.append(entry.path)
        added, self.listing.files = self.listing.files, earlier
        earlier.update(added)
        return added

    def finish(self) -> Listing:
        for link in self._links:
            self._explain_link(link)
        return self.listing

    def _top(self, in_store: bool, side_stamp: str) -> Folder:
        if os.path.exists(os.path.join(os.path.dirname(self.root), STORE_MARKER)):
            return Folder(self.root, Rules(), Rules(), in_store=True)
        git = Rules() if in_store else rules_at(self.root, GIT_IGNORE)
        in_code = os.path.lexists(os.path.join(project_folders(self.root)[0], ".git"))
        own = rules_at(self.root, RECALL_IGNORE)
        return Folder(self.root, git, own, in_store, side_stamp=side_stamp, in_code=in_code)

    def _visit(self, entry: Entry, folder: Folder) -> None:
        path, name = entry.path, entry.name
        if name in HOUSEKEEPING or name in NEVER_ENTERED or folder.recall.ignores(path):
            return
        if "session" in path and file_types.is_session_scratch(path):
            return
        if (folder.git_ignored or folder.git.ignores(path)) and not self._is_wanted_anyway(entry):
            return
        if entry.is_symlink():
            self._links.append(path)
        elif folder.in_code and kind_of(name) == "document" and (folder.of_code or _is_data_set(entry)):
            self._skip(path, OF_CODE)
        elif kind := kind_of(name, containers=self.transcripts and file_types.may_hold_conversations(name)):
            self._add(path, kind, entry.stat(), folder.side_stamp)
        else:
            self.listing.unsupported.append(path)

    def _is_wanted_anyway(self, entry: Entry) -> bool:
        is_transcript = self.transcripts and file_types.is_transcript(entry.path)
        return is_transcript or entry.name.lower() in file_types.OPENCLAW_FILES

    def _add(self, path: str, kind: file_types.Kind, status: os.stat_result, side_stamp: str) -> None:
        if not stat.S_ISREG(status.st_mode):
            self._skip(path, file_types.NOT_REGULAR)
        elif kind in ("markdown", "text") and status.st_size > MAX_FILE_BYTES:
            self._skip(path, TOO_LARGE)
        elif kind in ("markdown", "text"):
            self.listing.files[path] = _stamp(status) + side_stamp
        elif kind == "document":
            self.listing.files[path] = _stamp(status)
        elif not self.transcripts and file_types.is_transcript(path):
            self._skip(path, file_types.TRANSCRIPT_NOT_ASKED_FOR)
        elif kind == "database":
            self.listing.files[path] = _stamp(status) + _stamps([f"{path}-wal"])
        else:
            # A transcript elsewhere shows only when it is read, so the flag is part of the stamp.
            self.listing.files[path] = _stamp(status) + side_stamp + ("+transcripts" * self.transcripts)

    def _explain_link(self, link: str) -> None:
        """Links are never followed: a target inside the source is listed under its real path."""
        try:
            target = os.path.realpath(link, strict=True)
        except OSError:
            self._skip(link, "a link to nothing, or a link loop")
            return
        if not Path(target).is_relative_to(self.root):
            self._skip(link, "a link out of the source; index its target to include it")
        elif Path(link).is_relative_to(target):
            self._skip(link, "a link loop")
        elif target not in self.listing.files and target not in self._entered:
            self._skip(link, "a link to something that is ignored or not read")

    def _skip(self, path: str, reason: str) -> None:
        self.listing.skipped.append(Notice(_printable(path), reason))


def _is_folder(entry: Entry) -> bool:
    try:
        return entry.is_dir(follow_symlinks=False)
    except OSError:  # `record` meets the same fault, and notes it.
        return False


def _is_data_set(entry: Entry) -> bool:
    return entry.name.lower().endswith((".csv", ".tsv")) and entry.stat().st_size > _DATA_SET_BYTES


def _is_valid(name: str) -> bool:
    return name.isascii() or _printable(name) == name


def _child(entry: Entry, parent: Folder) -> Folder | None:
    path, name = entry.path, entry.name
    if name in NEVER_ENTERED or _NEVER_ENTERED_PATH.search(path) or file_types.is_session_scratch(path):
        return None
    if parent.recall.ignores(path, folder=True):
        return None
    if not parent.in_store and (store := file_types.store_at(path)):
        return Folder(path, Rules(), parent.recall, in_store=True, side_stamp=_stamps(file_types.side_files(store)))
    ignored = parent.git_ignored or parent.git.ignores(path, folder=True)
    if ignored and not file_types.may_hold_store(path):
        return None
    of_code = parent.of_code or (parent.in_code and bool(_CODE_FOLDER.fullmatch(name)))
    return parent._replace(path=path, git_ignored=ignored, of_code=of_code)


def _with_own_rules(folder: Folder, entries: dict[str, Entry]) -> Folder:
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


def _log_stamp(folder: str) -> str:
    return _stamps([os.path.join(folder, file_types.SUPERSEDED_LOG)])


def _head_stamp(git: Path) -> str:
    """Return a stamp that changes when the current branch moves, without running git."""
    git = pointed_at(git) if git.is_file() else git
    return _stamps([str(git / name) for name in ("HEAD", "logs/HEAD", "reftable/tables.list", "COMMIT_EDITMSG")])


def _stamps(paths: list[str]) -> str:
    stamps = ""
    for path in paths:
        with suppress(OSError):
            stamps += "+" + _stamp(os.stat(path))
    return stamps


def _printable(path: str) -> str:
    return path.encode("utf-8", "backslashreplace").decode("utf-8")
