"""Where a store is, and where its parts are.

What a team shares lies in the store's folder. What is local lies there too, unless that folder is in a git
repository. Then it lies in git's own folder, which no git command cleans, commits or clones.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from platformdirs import user_data_path

from indexer.durable import pointed_at
from indexer.errors import StoreError, UsageError
from indexer.memory import digest

STORE_NAME = ".recall"
MARKER = ".recall-store"


class Repository(NamedTuple):
    checkout: Path
    git_folder: Path
    """This checkout's own, which goes when a worktree is removed."""
    common_folder: Path
    """The one that all worktrees share."""

    @property
    def is_worktree(self) -> bool:
        return self.git_folder != self.common_folder

    @property
    def main_checkout(self) -> Path:
        """The checkout that owns the repository. A bare repository has none, so its own folder is used."""
        if not self.is_worktree:
            return self.checkout
        return self.common_folder.parent if self.common_folder.name == ".git" else self.common_folder


def _part(folder: Literal["root", "local", "state"], name: str) -> cached_property[Path]:
    """Return the attribute for a file or a folder in one of a layout's three folders."""
    return cached_property(lambda layout: _joined(getattr(layout, folder), name))


# Each search asks these many times.
_joined: Callable[[Path, str], Path] = lru_cache(maxsize=1024)(Path.joinpath)
_resolved: Callable[[Path], Path] = lru_cache(maxsize=8)(Path.resolve)


@dataclass(frozen=True)
class Layout:
    root: Path
    repository: Repository | None = None
    owner: Layout | None = field(default=None, compare=False)
    """The store of which this is a namespace."""
    name: str | None = field(default=None, compare=False)
    """A namespace's name."""

    config = _part("root", "config.toml")
    ledger = _part("root", "ledger.jsonl")
    memories = _part("root", "memories")
    name_file = _part("root", "name")

    index = _part("local", "index")
    checkout_state = _part("local", "state")
    owed_lines = _part("local", "state/owed.json")  # For the ledgers, once a write's files are in place.
    purged = _part("local", "state/purged")  # The stamp of the last purge. It is there from the first catalog on.

    identity = _part("state", "identity")  # A place and a token, which tell the store from a copy or a successor.
    private = _part("state", "private")
    private_ledger = _part("state", "ledger.jsonl")  # Lines about, or caused by, memories that stay out of git.
    unmerged = _part("state", "unmerged")  # Copies of a worktree's new memories, until the main checkout has them.
    unmerged_ledger = _part("state", "unmerged.jsonl")
    namespaces = _part("state", "namespaces")
    logs = _part("state", "logs")
    handoffs = _part("state", "handoffs")
    unread = _part("state", "unread")  # Redacted turns that wait for a language model.
    marks = _part("state", "marks.jsonl")  # What the user has said of recalls.

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Layout:
        path = Path(path).expanduser().absolute()
        # A `.recall` link could be a clone's, and must not move the project to where it points.
        root = path.parent.resolve() / STORE_NAME if path.name == STORE_NAME else path.resolve()
        if root.parent.parts[-2:] == ("state", "namespaces") and (name := read_name(root)) is not None:
            local, noted = root.parents[2], read_identity(root.parents[1] / "identity")
            is_in_git = noted and cls.at(noted[0]).local == local
            return cls.at(noted[0] if noted and is_in_git else local).namespace(name)
        return cls(root, _repository_of(root))

    def namespace(self, name: str) -> Layout:
        """Return the place of a namespace. Its folder is a hash, so any text is a safe name on any file system."""
        return Layout(self.namespaces / digest(name), None, self, name)

    def current(self) -> Layout:
        """Return the layout as it is now, which `git init` or a repair of a worktree may have changed."""
        if self.owner:
            return self if (owner := self.owner.current()) is self.owner else owner.namespace(self.name or "")
        return self if (found := _repository_of(self.root)) == self.repository else Layout(self.root, found)

    @cached_property
    def project(self) -> Path:
        """The folder whose files the committed config may name."""
        return self.root if self.owner or self.root == _global_root() else self.root.parent

    @cached_property
    def home(self) -> Path:
        """The store's place in the main checkout, which names it for all worktrees."""
        git = self.repository
        return git.main_checkout / self.root.relative_to(git.checkout) if git else self.root

    @cached_property
    def local(self) -> Path:
        """The folder of this checkout's index and locks."""
        return self._within(self.repository.git_folder) if self.repository else self.root

    @cached_property
    def state(self) -> Path:
        """What is neither committed nor derived. A repository's worktrees share it."""
        return (self._within(self.repository.common_folder) if self.repository else self.root) / "state"

    @property
    def own_folders(self) -> tuple[Path, ...]:
        """The folders of the memories that Recall itself was told."""
        return self.memories, self.private, self.unmerged

    @property
    def ledgers(self) -> tuple[Path, ...]:
        return self.ledger, self.private_ledger, self.unmerged_ledger

    @property
    def locks(self) -> tuple[Path, Path, Path]:
        """The locks in the order in which they are taken: the background worker's, LanceDB's, and any writer's."""
        return self.checkout_state / "background.lock", self.checkout_state / "vectors.lock", self.state / "lock"

    def quoting_files(self) -> list[Path]:
        """Return the files that are no memories but may quote one, or a secret: handoffs, turns, marks and counts."""
        texts = [*self.handoffs.glob("*.md"), *self.unread.glob("*.jsonl")]
        return [*texts, *filter(Path.is_file, [self.marks, self.state / "told.jsonl"])]

    def is_merged(self, path: Path) -> bool:
        """Return whether a file is the copy of a memory that this checkout has itself, and so does not count here."""
        return path.parent == self.unmerged and (self.memories / path.name).exists()

    def exists(self) -> bool:
        """Return whether the store is there. Its private memories count, should git have removed the rest."""
        if self.owner:
            return self.name_file.is_file()
        signs = (self.config, _joined(self.root, MARKER), self.memories, self.private, self.namespaces)
        return any(map(os.path.exists, signs))

    def require(self) -> None:
        """Raise unless the store is there. A namespace needs only its owner, as it is made by its first write."""
        if self.owner:
            self.owner.require()
        elif not self.exists():
            raise StoreError(f"there is no store at {self.root}; `recall init` or `recall index` creates one")

    def refuse_links(self) -> None:
        """Refuse a store that holds a link, through which a clone could make Recall read or write anywhere."""
        folders = (self.root, self.state, self.logs, self.handoffs, self.index, *self.index.glob("[lv]*"))
        for path in (self.root, *(entry for folder in folders for entry in entries(folder))):
            if path.is_symlink():
                raise StoreError(f"{path} is a link, which Recall does not follow in a store; remove it")

    def name_of(self, path: str) -> str:
        """Return a real path as the store records it: from the project if it lies there, so that both can move.

        What is in `state` is named as if that lay in the store's folder.
        """
        project, state, as_named = self._prefixes
        if path.startswith(state):
            path = as_named + path.removeprefix(state)
        return path.removeprefix(project).replace(os.sep, "/")

    def path_of(self, name: str) -> Path:
        """Return the real path that a recorded name stands for."""
        _, state, as_named = self._prefixes
        path = os.path.join(str(self.project), name.replace("/", os.sep))
        return Path(state + path.removeprefix(as_named) if path.startswith(as_named) else path)

    def name_given(self, file: str) -> str:
        """Return a path as someone typed it, which may start at the working directory, as the store records it."""
        if os.path.isabs(file) or os.path.exists(file):
            return self.name_of(os.path.realpath(file))
        return file.replace("\\", "/").removeprefix("./")

    def cut_off_worktree(self) -> Path | None:
        """Return the worktree that holds this store, if it can no longer find its repository."""
        checkout = None if self.repository or self.owner else _checkout_of(self.root)
        return checkout if checkout and (checkout / ".git").is_file() else None

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(os.path.join(folder, "") for folder in (self.project, self.state, self.root / "state"))

    def _within(self, git_folder: Path) -> Path:
        assert self.repository
        name = self.root.relative_to(self.repository.checkout).as_posix()
        return git_folder / "recall" if name == STORE_NAME else git_folder / "recall/stores" / digest(name)[:12]


def user_folder() -> Path:
    return _resolved(user_data_path("recall"))


def global_layout() -> Layout:
    return Layout.at(_global_root())


def find_layout(start: Path) -> Layout | None:
    """Return the nearest store at or above `start`. A worktree without one uses its main checkout's."""
    start = start.resolve()
    git, folders = _repository_of(start), [start, *start.parents]
    if git and git.is_worktree:
        inside = [folder for folder in folders if folder.is_relative_to(git.checkout)]
        folders[len(inside) : len(inside)] = [git.main_checkout / each.relative_to(git.checkout) for each in inside]
    for root in (folder / STORE_NAME for folder in folders):
        if root.is_dir():
            return Layout.at(root)
    return cleaned if git and (cleaned := Layout.at(git.checkout / STORE_NAME)).exists() else None


def read_name(folder: Path) -> str | None:
    """Return the name of the namespace in `folder`, if there is one."""
    try:
        name = (folder / "name").read_bytes().decode("utf-8", "surrogatepass")
    except (FileNotFoundError, NotADirectoryError, UnicodeError):
        return None
    return name if digest(name) == folder.name else None


def read_identity(file: Path) -> tuple[str, str] | None:
    """Return the place and the token that a file holds."""
    try:
        place, token = json.loads(file.read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return (str(place), token) if isinstance(token, str) and token.isalnum() else None


def existing(path: str | os.PathLike[str]) -> Path:
    """Return the real path of a file or folder that the user has named."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{path!r} is not a path; give each path as an argument of its own")
    if not os.path.exists(expanded := os.path.expanduser(path)):
        raise UsageError(f"there is no file or folder {os.fspath(path)!r}; check the path")
    return Path(os.path.realpath(expanded))


def entries(folder: Path) -> list[Path]:
    """List a folder that may not be there, or that another process may remove at any moment."""
    try:
        return list(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def _global_root() -> Path:
    return _joined(user_folder(), "global")


def _checkout_of(root: Path) -> Path | None:
    """Find the nearest folder with a `.git`. Like git, this does not look beyond the disk that holds `root`."""
    passed = [str(root)]
    while not os.path.exists(os.path.join(passed[-1], ".git")):
        if (parent := os.path.dirname(passed[-1])) == passed[-1]:
            return None
        passed.append(parent)
    disks = set()
    for folder in passed:
        with suppress(OSError):
            disks.add(os.lstat(folder).st_dev)
    # The user's own store is no part of a repository that their home folder happens to be.
    return None if len(disks) > 1 or (len(passed) > 1 and root == _global_root()) else Path(passed[-1])


def _repository_of(root: Path) -> Repository | None:
    if not (checkout := _checkout_of(root)):
        return None
    own = common = _joined(checkout, ".git")
    try:
        if own.is_file():  # A submodule, or a worktree.
            own = common = pointed_at(own)
        if _joined(own, "commondir").exists():
            common, claimant = pointed_at(own / "commondir"), pointed_at(own / "gitdir")
            if claimant != checkout / ".git" and claimant.exists():
                return None  # It is a copy of the worktree that the repository knows.
        return Repository(checkout, own, common) if _joined(own, "HEAD").exists() else None
    except (OSError, ValueError):
        return None
