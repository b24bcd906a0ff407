"""Makes, opens, lists and drops stores. An open one serves one thread of one process."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from indexer.catalog.database import Generations, store_errors
from indexer.durable import Lock, append_lines, delete, delete_folder, flush_folder, stamp, write_atomically
from indexer.embedding import DEFAULT_MODEL, E5, NO_MODEL, PROFILES, full_name
from indexer.errors import StoreError, UsageError, VectorsUnavailableError
from indexer.ledger import LedgerEntry, read_ledger
from indexer.redaction import Redactor
from indexer.store.config import Config, config_of, settings_file, update_config
from indexer.store.layout import MARKER, Layout, entries, read_name
from indexer.store.migration import migrate
from indexer.store.seen import SEEN_FILE, Seen
from indexer.store.trust import Trust, editing_trust, read_trust, trust_file

T = TypeVar("T")

# A config that names no model was written when this was the default, and the store has its vectors.
_UNNAMED_MODEL = E5
_CONFIG_MERGES = "config.toml merge=union"
_SHARED_FILES = {
    ".gitignore": "/state/\n/index/\n*.tmp\n",
    ".gitattributes": f"ledger.jsonl merge=union\n{_CONFIG_MERGES}\n",
    MARKER: "This folder is a Recall store.\n",
}


class Source(NamedTuple):
    path: Path
    transcripts: bool = False
    own: bool = False
    """Whether it holds the memories that Recall itself was told."""


class Store:
    """An open store. Its settings follow their files, so a long-lived process sees what others have changed."""

    def __init__(self, layout: Layout) -> None:
        owner = layout.owner
        self._owner = owner and (Store(owner) if owner.owner or owner.exists() else Store.create(owner))
        layout.require()
        layout.refuse_links()
        self.layout = layout
        self.background_lock, self.table_lock, self.lock = map(Lock, layout.locks)
        self.seen = Seen(layout.state / SEEN_FILE)
        self.catalogs = Generations(layout.index)
        outer = self._owner._config_files if self._owner else (settings_file(),)
        self._config_files: tuple[Path, ...] = (layout.config, *outer)
        self._held_model = ""
        self._cache: dict[str, tuple[list[str], Any]] = {}
        self.config  # noqa: B018 - a newer store is refused before anything is written
        with suppress(OSError, StoreError):  # A read-only store still answers, and says what it lacks.
            migrate(layout)

    @classmethod
    def create(cls, layout: Layout) -> "Store":
        """Open the store, after making it if it is not there."""
        if layout.owner:
            store = cls(layout)
            if not layout.exists():
                with store.lock():
                    store.restore_fixed_files()
            return store
        if not layout.config.exists():
            if layout.root.exists() and not layout.root.is_dir():
                raise StoreError(f"{layout.root} is a file; name a folder for the store")
            layout.refuse_links()
            migrate(layout)
            with Lock(layout.state / "lock")():
                if not layout.config.exists():
                    name = Redactor().text(layout.project.name)
                    update_config(layout.config, project=name, model=DEFAULT_MODEL, sources=[], transcripts=[])
                    _write_fixed_files(layout)
        return cls(layout)

    @property
    def config(self) -> Config:
        return self._follow("config", lambda: config_of(self.layout), *self._config_files)

    @property
    def redactor(self) -> Redactor:
        def build() -> Redactor:
            try:
                return Redactor(self.config.patterns, self.config.allow)
            except UsageError as error:
                raise StoreError(f"{error} It is in {self.layout.config} or {settings_file()}") from None

        return self._follow("redactor", build, *self._config_files)

    @property
    def trust(self) -> Trust:
        file = self._trust_file
        return self._follow("trust", lambda: read_trust(file), file)

    @property
    def ledger(self) -> list[LedgerEntry]:
        """The committed lines and the private ones, in order."""
        return self._follow("ledger", lambda: read_ledger(*self.layout.ledgers), *self.layout.ledgers)

    @property
    def private_ledger(self) -> list[LedgerEntry]:
        file = self.layout.private_ledger
        return self._follow("private ledger", lambda: read_ledger(file), file)

    @property
    def verdict_stamp(self) -> str:
        """Changes whenever the ledger or the approved rules may have."""
        return " ".join([*map(stamp, (*self.layout.ledgers, self._trust_file)), self._trust_file.stem])

    @property
    def model(self) -> str:
        """The config's model. It may be a clone's choice, so one without a profile must be trusted."""
        name = full_name(self._held_model or self._named_model)
        if not self._trusts(name):
            raise VectorsUnavailableError(
                f"config.toml names the model {name!r}, which you have not chosen on this machine; "
                "pass it to `recall index --model` to allow it"
            )
        return name

    @contextmanager
    def holding_model(self) -> Iterator[None]:
        """Keep to the present model, as a snapshot lacks the vectors of one that is chosen after it."""
        before, self._held_model = self._held_model, self._held_model or self._named_model
        try:
            yield
        finally:
            self._held_model = before

    def set_model(self, name: str) -> None:
        if not self._trusts(name):
            with editing_trust(self.layout) as trust:
                trust.models.append(name)
        if name != self._named_model:
            with self.lock():
                update_config(self.layout.config, model=name)

    @property
    def sources(self) -> list[Source]:
        """The user's sources. One that the config names outside the project is left out."""
        config, project = self.config, self.layout.project
        named = (Source(self._place_of(name), name in config.transcripts) for name in config.sources)
        trusted = (Source(Path(path), transcripts) for path, transcripts in self.trust.sources.items())
        return [*(source for source in named if source.path.is_relative_to(project)), *trusted]

    @property
    def refused_sources(self) -> list[str]:
        """The config's sources that lie outside the project, and which the user has not named themselves."""
        allowed = {source.path for source in self.sources}
        return [name for name in self.config.sources if self._place_of(name) not in allowed]

    @property
    def own_sources(self) -> list[Source]:
        return [Source(path, own=True) for path in self.layout.own_folders if path.is_dir()]

    def add_source(self, path: Path, *, transcripts: bool = False) -> None:
        if any(source.path == path and source.transcripts >= transcripts for source in self.sources):
            return
        project = self.layout.project
        name = path.relative_to(project).as_posix() if path.is_relative_to(project) else ""
        if name and self.redactor.text(name) == name:  # The committed config names nothing outside, and no secret.
            with self.lock():
                self._set_sources([*self.config.sources, name], [*self.config.transcripts, *[name] * transcripts])
        else:
            with editing_trust(self.layout) as trust:
                trust.sources[str(path)] = transcripts

    def remove_source(self, path: str | os.PathLike[str]) -> None:
        real = os.path.realpath(os.path.expanduser(path))
        with self.lock():
            config = self.config
            kept = [name for name in config.sources if str(self._place_of(name)) != real]
            if len(kept) < len(config.sources):
                self._set_sources(kept, [name for name in config.transcripts if name in kept])
            elif real not in self.trust.sources:
                raise UsageError(f"{os.fspath(path)!r} is not a source; `recall sources` lists them")
        if real in self.trust.sources:
            with editing_trust(self.layout) as trust:
                trust.sources.pop(real, None)

    def restore_fixed_files(self) -> None:
        """Write the fixed files that a clone, or a store made by hand, lacks. The caller holds the lock."""
        if self._owner:
            self._owner.restore_fixed_files()
        _write_fixed_files(self.layout)

    @property
    def _trust_file(self) -> Path:
        return self._follow("token", lambda: trust_file(self.layout), self.layout.identity)

    @property
    def _named_model(self) -> str:
        if self._owner and not self.config.model:
            return self._owner._named_model
        return self.config.model or (_UNNAMED_MODEL if self.layout.config.exists() else DEFAULT_MODEL)

    def _place_of(self, source: str) -> Path:
        return Path(os.path.realpath(self.layout.project / source))

    def _set_sources(self, sources: list[str], transcripts: list[str]) -> None:
        """Change the config's lists so that another branch's changes merge with these. The caller holds the lock."""
        update_config(self.layout.config, sources=sources, transcripts=transcripts)
        attributes = self.layout.root / ".gitattributes"
        if attributes.exists() and b"config.toml" not in attributes.read_bytes():
            append_lines(attributes, [_CONFIG_MERGES])

    def _trusts(self, model: str) -> bool:
        is_built_in = model == NO_MODEL or model in PROFILES
        return is_built_in or model in self.trust.models or bool(self._owner and self._owner._trusts(model))

    def _follow(self, name: str, read: Callable[[], T], *files: Path) -> T:
        stamps = [stamp(file) for file in files]
        if name not in self._cache or self._cache[name][0] != stamps:
            self._cache[name] = (stamps, read())
        value: T = self._cache[name][1]
        return value


def names_in(layout: Layout) -> list[str]:
    """Return the names of the namespaces that have been written to, in order."""
    with store_errors():
        return sorted(name for name in map(read_name, entries(layout.namespaces)) if name is not None)


def all_namespaces(layout: Layout) -> Iterator[Layout]:
    """Yield the namespaces, each followed by those inside it."""
    for each in map(layout.namespace, names_in(layout)):
        yield each
        yield from all_namespaces(each)


@store_errors()
def drop(layout: Layout) -> bool:
    """Erase a namespace and those inside it, once their writers are done. Return whether there was one.

    Its name goes last, so that one which a kill has left half erased is still listed, to be dropped again.
    """
    if not layout.root.exists():
        return False
    for each in filter(None, (layout.owner, layout)):
        each.refuse_links()
    existed = layout.exists()
    with ExitStack() as held:
        for path in layout.locks:
            held.enter_context(Lock(path)())
        for inner in map(layout.namespace, names_in(layout)):
            drop(inner)
        migrate(layout)
        delete(trust_file(layout))
        for path in (*entries(layout.root), *entries(layout.state)):
            if path not in (layout.name_file, layout.state, *layout.locks):
                delete_folder(path) if path.is_dir() else delete(path)
        delete(layout.name_file)
        with suppress(OSError):  # Windows keeps the locks' empty files, and a new writer may be here already.
            for path in layout.locks:
                path.unlink()
            layout.state.rmdir()
            layout.root.rmdir()
    flush_folder(layout.root.parent)
    return existed


def _write_fixed_files(layout: Layout) -> None:
    # The marker keeps the project's ignore files from applying to the memories beside it.
    files: dict[Path, str | bytes] = {layout.state / MARKER: "This folder is part of a Recall store.\n"}
    if layout.name is not None:
        files[layout.root / MARKER] = _SHARED_FILES[MARKER]
        files[layout.name_file] = layout.name.encode("utf-8", "surrogatepass")
    elif layout.config.exists() or layout.memories.exists():  # If git has stashed them, it must find the place free.
        files |= {layout.root / name: content for name, content in _SHARED_FILES.items()}
    if not (layout.owner or layout.repository):  # These hide both folders from a later `git init`.
        layout.index.mkdir(0o700, exist_ok=True)
        files |= dict.fromkeys([layout.state / ".gitignore", layout.index / ".gitignore"], "*\n")
    for path, content in files.items():
        if not path.exists():
            write_atomically(path, content)
