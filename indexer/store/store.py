"""One store, opened. It serves one thread of one process."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from indexer.catalog.generations import Generations
from indexer.durable import append_lines, stamp, write_atomically
from indexer.embedding.profiles import DEFAULT_MODEL, E5, NO_MODEL, PROFILES, full_name
from indexer.errors import StoreError, UsageError, VectorsUnavailableError
from indexer.ledger import LedgerEntry, read_ledger
from indexer.redaction import Redactor
from indexer.store.config import Config, config_of, update_config
from indexer.store.layout import MARKER, Layout, user_folder
from indexer.store.lock import Lock
from indexer.store.sightings import Sightings
from indexer.store.trust import Trust, drop_earlier_trust, editing_trust, read_trust, trust_file

T = TypeVar("T")

# A new store names its model. One that names none was made when this was the default, and has its vectors.
_UNNAMED_MODEL = E5
_CONFIG_MERGES = "config.toml merge=union"
_FIXED_FILES = {
    ".gitignore": "/state/\n/index/\n*.tmp\n",
    ".gitattributes": f"ledger.jsonl merge=union\n{_CONFIG_MERGES}\n",
    "index/.gitignore": "*\n",
    MARKER: "This folder is a Recall store.\n",
}
_STATE_FILES = {
    # The outer file may be a clone's, and need not hide private memories. The innermost one decides.
    ".gitignore": "*\n",
    # It keeps the project's ignore files from applying to private memories.
    MARKER: "This folder is part of a Recall store. Back it up: git does not.\n",
}


class Store:
    """Its settings follow their files, so a long-lived process sees what others have changed."""

    def __init__(self, layout: Layout) -> None:
        self._owner = layout.owner and (Store(layout.owner) if layout.owner.owner else Store.create(layout.owner))
        layout.require()
        layout.refuse_links()
        self.layout = layout
        self.background_lock, self.table_lock, self.lock = map(Lock, layout.locks)
        self.sightings = Sightings(layout.state / "sightings.db")
        self.catalogs = Generations(layout.index)
        self._trust_file = trust_file(layout)
        self._settings_file = user_folder() / "settings.toml"
        outer = self._owner._config_files if self._owner else (self._settings_file,)
        self._config_files: tuple[Path, ...] = (layout.config, *outer)
        self._cache: dict[str, tuple[list[str], Any]] = {}
        self.config  # noqa: B018 - a newer store is refused before anything is written

    @classmethod
    def create(cls, layout: Layout) -> "Store":
        """Open the store, after making it if it is not there."""
        if layout.owner and not layout.exists():
            store = cls(layout)
            with store.lock():
                store.restore_fixed_files()
        elif not layout.exists():
            if layout.root.exists() and not layout.root.is_dir():
                raise StoreError(f"{layout.root} is a file; name a folder for the store")
            layout.refuse_links()
            with Lock(layout.state / "lock")():
                if not layout.exists():
                    _initialise(layout)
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
                raise StoreError(f"{error} It is in {self.layout.config} or {self._settings_file}") from None

        return self._follow("redactor", build, *self._config_files)

    @property
    def trust(self) -> Trust:
        return self._follow("trust", lambda: read_trust(self._trust_file), self._trust_file)

    @property
    def ledger(self) -> list[LedgerEntry]:
        """The committed lines and the private ones, in order."""
        files = self.layout.ledger, self.layout.private_ledger
        return self._follow("ledger", lambda: read_ledger(*files), *files)

    @property
    def private_ledger(self) -> list[LedgerEntry]:
        file = self.layout.private_ledger
        return self._follow("private ledger", lambda: read_ledger(file), file)

    @property
    def verdict_stamp(self) -> str:
        """Changes whenever the ledger or the approved rules may have."""
        files = self.layout.ledger, self.layout.private_ledger, self._trust_file
        return " ".join([*map(stamp, files), self._trust_file.stem])

    @property
    def model(self) -> str:
        """The config's model. It may be a clone's choice, so one without a profile must be trusted."""
        name = full_name(self.config.model or _UNNAMED_MODEL)
        if not self._trusts(name):
            raise VectorsUnavailableError(
                f"config.toml names the model {name!r}, which you have not chosen on this machine; "
                "pass it to `recall index --model` to allow it"
            )
        return name

    def set_model(self, name: str) -> None:
        if not self._trusts(name):
            with editing_trust(self.layout) as trust:
                trust.models.append(name)
        if name != (self.config.model or _UNNAMED_MODEL):
            with self.lock():
                update_config(self.layout.config, model=name)

    def set_sources(self, sources: list[str], transcripts: list[str]) -> None:
        """Change the config's lists so that another branch's changes merge with these. The caller holds the lock."""
        update_config(self.layout.config, sources=sources, transcripts=transcripts)
        attributes = self.layout.root / ".gitattributes"
        if attributes.exists() and b"config.toml" not in attributes.read_bytes():
            append_lines(attributes, [_CONFIG_MERGES])

    def restore_fixed_files(self) -> None:
        """Write the fixed files that a clone, or a store made by hand, lacks. The caller holds the lock."""
        if self._owner:
            self._owner.restore_fixed_files()  # Those keep a namespace out of git, and list it.
        _write_fixed_files(self.layout)

    def _trusts(self, model: str) -> bool:
        return _is_built_in(model) or model in self.trust.models or bool(self._owner and self._owner._trusts(model))

    def _follow(self, name: str, read: Callable[[], T], *files: Path) -> T:
        stamps = [stamp(file) for file in files]
        if name not in self._cache or self._cache[name][0] != stamps:
            self._cache[name] = (stamps, read())
        value: T = self._cache[name][1]
        return value


def _is_built_in(model: str) -> bool:
    return model == NO_MODEL or model in PROFILES


def _initialise(layout: Layout) -> None:
    drop_earlier_trust(layout)
    name = Redactor().text(layout.project.name)
    update_config(layout.config, project=name, model=DEFAULT_MODEL, sources=[], transcripts=[])
    _write_fixed_files(layout)


def _write_fixed_files(layout: Layout) -> None:
    if layout.name is not None and not layout.exists():
        write_atomically(layout.name_file, layout.name.encode("utf-8", "surrogatepass"))
    for folder, files in (
        (layout.state, _STATE_FILES),
        (layout.checkout_state, _STATE_FILES),
        (layout.root, _FIXED_FILES),
    ):
        for name, content in files.items():
            if (name == MARKER or not layout.owner) and not (folder / name).exists():  # Git never sees a namespace.
                write_atomically(folder / name, content)
