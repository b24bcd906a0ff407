"""Where a store is, and where its parts are."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path

from indexer.errors import StoreError
from indexer.memory import digest

STORE_NAME = ".recall"
MARKER = ".recall-store"
_NAMESPACES = "namespaces"
_NAME_FILE = "name"


@dataclass(frozen=True)
class Layout:
    root: Path
    owner: Layout | None = field(default=None, compare=False)
    """The store of which this is a namespace."""
    name: str | None = field(default=None, compare=False)
    """A namespace's name."""

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Layout:
        path = Path(path).expanduser().absolute()
        # A `.recall` link could be a clone's, and must not move the project to where it points.
        root = path.parent.resolve() / STORE_NAME if path.name == STORE_NAME else path.resolve()
        if root.parent.parts[-2:] == ("state", _NAMESPACES) and (name := read_name(root)) is not None:
            return cls(root, cls.at(root.parents[2]), name)
        return cls(root)

    def namespace(self, name: str) -> Layout:
        """Return the place of a namespace. Its folder is a hash, so any text is a safe name on any file system."""
        return Layout(self.namespaces / digest(name), self, name)

    @cached_property
    def project(self) -> Path:
        """The folder whose files the committed config may name."""
        return self.root if self.owner or self == global_layout() else self.root.parent

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.jsonl"

    @property
    def memories(self) -> Path:
        return self.root / "memories"

    @property
    def private_ledger(self) -> Path:
        """The ledger's lines about, or caused by, memories that stay out of git."""
        return self.state / "ledger.jsonl"

    @cached_property
    def state(self) -> Path:
        """What is neither committed nor derived. Worktrees share the main checkout's, which outlives them."""
        main = self.in_main_worktree()
        return (main if main.name == STORE_NAME or main.is_dir() else self.root) / "state"

    @property
    def checkout_state(self) -> Path:
        """The locks and stamps of this checkout's index."""
        return self.root / "state"

    @property
    def private(self) -> Path:
        return self.state / "private"

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def handoffs(self) -> Path:
        return self.state / "handoffs"

    @property
    def marks(self) -> Path:
        """What the user has said of recalls, a line each."""
        return self.state / "marks.jsonl"

    def quoting_files(self) -> list[Path]:
        """Return the files that are no memories but may quote one, or a secret: handoffs, marks and counts."""
        return [*self.handoffs.glob("*.md"), *filter(Path.is_file, [self.marks, self.state / "told.jsonl"])]

    @property
    def index(self) -> Path:
        return self.root / "index"

    @property
    def locks(self) -> tuple[Path, Path, Path]:
        """In the order of taking: the background worker's, that around LanceDB's slower writes, and any writer's."""
        return self.checkout_state / "background.lock", self.checkout_state / "vectors.lock", self.state / "lock"

    @property
    def namespaces(self) -> Path:
        return self.state / _NAMESPACES

    @property
    def name_file(self) -> Path:
        return self.root / _NAME_FILE

    def exists(self) -> bool:
        if self.owner:
            return self.name_file.is_file()
        return self.config.is_file() or (self.root / MARKER).is_file() or self.memories.is_dir()

    def require(self) -> None:
        """Raise unless the store is there. A namespace needs only its owner, as it is made by its first write."""
        if self.owner:
            self.owner.require()
        elif not self.exists():
            raise StoreError(f"there is no store at {self.root}; `recall init` or `recall index` creates one")

    def refuse_links(self) -> None:
        """Refuse a store that holds a link, through which a clone could make Recall read or write anywhere."""
        folders = (*{self.root, self.state, self.checkout_state}, self.logs, self.handoffs, self.index)
        folders_of_vectors = (self.index / "vectors", self.index / "lance")
        for path in (
            self.root,
            self.state.parent,
            self.state,
            *(entry for folder in folders + folders_of_vectors for entry in _entries(folder)),
        ):
            if path.is_symlink():
                raise StoreError(f"{path} is a link, which Recall does not follow in a store; remove it")

    def name_of(self, path: str) -> str:
        """Return a real path as the store records it: from the project if it lies there, so that both can move."""
        shared, own = self._state_prefixes
        if path.startswith(shared):
            path = own + path.removeprefix(shared)
        return path.removeprefix(self._project_prefix).replace(os.sep, "/")

    def path_of(self, name: str) -> Path:
        """Return the real path that a recorded name stands for."""
        path = self.project / name
        if self.state != self.checkout_state and path.is_relative_to(self.checkout_state):
            return self.state / path.relative_to(self.checkout_state)
        return path

    def name_given(self, file: str) -> str:
        """Return a path as someone typed it, which may start at the working directory, as the store records it."""
        if os.path.isabs(file) or os.path.exists(file):
            return self.name_of(os.path.realpath(file))
        return file.replace("\\", "/").removeprefix("./")

    @cached_property
    def _project_prefix(self) -> str:
        return os.path.join(self.project, "")

    @cached_property
    def _state_prefixes(self) -> tuple[str, str]:
        return os.path.join(self.state, ""), os.path.join(self.checkout_state, "")

    def in_main_worktree(self) -> Path:
        """Return the place of this store in its repository's main checkout."""
        folder = self._checkout()
        return (_main_checkout(folder) or folder) / self.root.relative_to(folder) if folder else self.root

    def cut_off_worktree(self) -> Path | None:
        """Return the worktree that holds this store, if it or its repository was moved without telling git."""
        with suppress(OSError, ValueError):
            if (folder := self._checkout()) and _git_record(folder).parent.name == "worktrees":
                return None if _main_checkout(folder) else folder
        return None

    def _checkout(self) -> Path | None:
        return next((folder for folder in self.root.parents if not self.owner and (folder / ".git").exists()), None)


def user_folder() -> Path:
    return user_data_path("recall").resolve()


def global_layout() -> Layout:
    return Layout(user_folder() / "global")


def find_layout(start: Path) -> Layout | None:
    """Return the nearest store at or above `start`. A worktree without one uses its repository's."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / STORE_NAME).is_dir():
            return Layout(folder / STORE_NAME)
        if main := _main_checkout(folder):
            twin = main / start.relative_to(folder)
            for place in (twin, *twin.parents):
                if place.is_relative_to(main) and (place / STORE_NAME).is_dir():
                    return Layout(place / STORE_NAME)
    return None


def read_name(folder: Path) -> str | None:
    """Return the name of the namespace in `folder`, if there is one."""
    try:
        name = (folder / _NAME_FILE).read_bytes().decode("utf-8", "surrogatepass")
    except (FileNotFoundError, NotADirectoryError, UnicodeError):
        return None
    return name if digest(name) == folder.name else None


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):  # Another process may remove it at any moment.
        return []


def _git_record(folder: Path) -> Path:
    """Return the folder that a `.git` file points to."""
    return folder / (folder / ".git").read_text("utf-8").removeprefix("gitdir:").strip()


def _main_checkout(folder: Path) -> Path | None:
    """If `folder` is a linked worktree, and its repository agrees that it is, the main checkout."""
    try:
        record = _git_record(folder)
        if (record / (record / "gitdir").read_text("utf-8").strip()).resolve() != folder / ".git":
            return None
        common = (record / (record / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return None
    return common.parent if common.name == ".git" else common
