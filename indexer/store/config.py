"""`config.toml`, which is committed and so may be other people's input, and the user's own `settings.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.store.layout import user_folder

FORMAT = 1


class NewerStoreError(StoreError):
    """A later release has written the store, so this one must leave it as it is."""


@dataclass(frozen=True)
class Config:
    project: str
    model: str
    sources: tuple[str, ...]
    transcripts: tuple[str, ...]
    """Those of the sources in which conversation transcripts are read too."""
    patterns: tuple[str, ...]
    """What to mask beside the built-in rules."""
    allow: tuple[str, ...]
    """What not to mask. It weakens redaction, so only the user's own settings can say."""


def read_config(path: Path | None) -> Config:
    """The config at `path`, if any, with the user's settings."""
    settings = user_folder() / "settings.toml"
    shared, own = _Table(path), _Table(settings)
    if (found := shared.get("format", int, FORMAT)) > FORMAT:
        raise NewerStoreError(f"{path} has format {found}, and this Recall reads up to {FORMAT}; upgrade Recall")
    return Config(
        project=shared.get("project", str, ""),
        model=shared.get("model", str, ""),
        sources=shared.strings("sources"),
        transcripts=shared.strings("transcripts"),
        patterns=shared.strings("redaction.patterns") + own.strings("redaction.patterns"),
        allow=own.strings("redaction.allow"),
    )


def update_config(path: Path, **values: object) -> None:
    """Set keys, and keep the user's comments and other keys. The caller holds the lock."""
    import tomlkit

    before = path.read_text("utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(before)
    document.update({"format": FORMAT} | values)
    if (after := tomlkit.dumps(document)) != before:
        write_atomically(path, after)


class _Table:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        try:
            self._values = tomllib.loads(path.read_text("utf-8-sig")) if path and path.is_file() else {}
        except (ValueError, RecursionError) as error:
            raise StoreError(f"{path} is not valid TOML ({error}); correct it") from None

    def get(self, key: str, kind: type, default: Any) -> Any:
        value: Any = self._values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                return default
            value = value[part]
        if not isinstance(value, kind):
            raise StoreError(f"`{key}` in {self._path} must be of type {kind.__name__}; correct it")
        return value

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) and "\0" not in value for value in values):
            raise StoreError(f"`{key}` in {self._path} must be a list of strings; correct it")
        return tuple(values)
