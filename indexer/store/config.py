"""`config.toml`, which is committed and so may be other people's input, and the user's own `settings.toml`."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.store.layout import Layout, user_folder

FORMAT = 1


class Config(NamedTuple):
    project: str
    model: str
    sources: tuple[str, ...]
    transcripts: tuple[str, ...]
    """Those of the sources in which conversation transcripts are read too."""
    patterns: tuple[str, ...]
    """What to mask beside the built-in rules."""
    allow: tuple[str, ...]
    """What not to mask. It weakens redaction, so only the user's own settings can say."""
    threshold: float | None
    """The chance of an answer under which a pack is silent, if not the usual one."""


def settings_file() -> Path:
    return user_folder() / "settings.toml"


def shared_vectors() -> str:
    """Return the place of the team's vectors, if the user has named one. No committed file can."""
    return str(os.environ.get("RECALL_SHARED_VECTORS", _Table(settings_file()).get("shared_vectors", str, "")))


def config_of(layout: Layout) -> Config:
    """Return a store's config. A namespace masks what its owner does, and follows it unless it says otherwise."""
    shared, own = _Table(layout.config), _Table(settings_file())
    if (found := shared.get("format", int, FORMAT)) > FORMAT:
        raise StoreError(f"{layout.config} has format {found}, and this Recall reads up to {FORMAT}; upgrade Recall")
    config = Config(
        project=shared.get("project", str, ""),
        model=shared.get("model", str, ""),
        sources=shared.strings("sources"),
        transcripts=shared.strings("transcripts"),
        patterns=shared.strings("redaction.patterns") + own.strings("redaction.patterns"),
        allow=own.strings("redaction.allow"),
        threshold=shared.share("threshold"),
    )
    if not layout.owner:
        return config
    outer = config_of(layout.owner)
    return config._replace(
        project=layout.name or "",
        model=config.model or outer.model,
        patterns=tuple(dict.fromkeys(outer.patterns + config.patterns)),
        threshold=outer.threshold if config.threshold is None else config.threshold,
    )


def is_newer(layout: Layout) -> bool:
    """Return whether a later release has written the store, so that this one must leave it as it is."""
    try:
        return bool(_Table(layout.config).get("format", int, FORMAT) > FORMAT)
    except (StoreError, OSError):
        return False


def update_config(path: Path, **values: object) -> None:
    """Set keys, remove those given as None, and keep the user's comments and other keys. The caller holds the lock."""
    import tomlkit

    before = path.read_text("utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(before)
    for key, value in ({"format": FORMAT} | values).items():
        if value is None:
            document.pop(key, None)
        elif isinstance(value, list):
            # With an item to a line, git's union merge puts the additions of two branches into one list.
            items = "".join(f"    {tomlkit.item(each).as_string()},\n" for each in dict.fromkeys(value))
            document[key] = tomlkit.array(f"[\n{items}]")
        else:
            document[key] = value
    if (after := tomlkit.dumps(document)) != before:
        write_atomically(path, after)


class _Table:
    def __init__(self, path: Path) -> None:
        self._path = path
        data = path.read_bytes() if path.is_file() else b""
        if any(line.startswith(b"<" * 7) for line in data.splitlines()):
            raise StoreError(f"{path} holds the conflict markers of an unfinished merge; resolve the conflict")
        try:
            self._values = tomllib.loads(data.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            remedy = "correct it, and where a merge has left a setting twice, join the two"
            raise StoreError(f"{path} is not valid TOML ({error}); {remedy}") from None

    def get(self, key: str, kind: type, default: Any) -> Any:
        value: Any = self._values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                return default
            value = value[part]
        if not isinstance(value, kind):
            raise StoreError(f"`{key}` in {self._path} must be of type {kind.__name__}; correct it")
        return value

    def share(self, key: str) -> float | None:
        value = self._values.get(key)
        if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
            raise StoreError(f"`{key}` in {self._path} must be a number from 0 to 1; correct it")
        return None if value is None else float(value)

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) and "\0" not in value for value in values):
            raise StoreError(f"`{key}` in {self._path} must be a list of strings; correct it")
        return tuple(dict.fromkeys(values))
