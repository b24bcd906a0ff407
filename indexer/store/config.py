"""`config.toml`, which is committed and so may be other people's input, and the user's own `settings.toml`."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.store.layout import Layout, user_folder
from indexer.store.memory_file import has_conflict

FORMAT = 1
# Reading a statement at a time takes time in the square of a statement's length.
_MOST_MERGED_CHARS = 50_000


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
    threshold: float | None
    """The chance of an answer under which a pack is silent, if not the usual one."""


def read_config(path: Path | None) -> Config:
    """Return the config at `path`, if any, with the user's settings."""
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
        threshold=shared.share("threshold"),
    )


def config_of(layout: Layout) -> Config:
    """Return a store's config. A namespace masks what its owner does, and follows it unless it says otherwise."""
    own = read_config(layout.config)
    if not layout.owner:
        return own
    outer = config_of(layout.owner)
    return replace(
        own,
        project=layout.name or "",
        model=own.model or outer.model,
        patterns=tuple(dict.fromkeys(outer.patterns + own.patterns)),
        threshold=outer.threshold if own.threshold is None else own.threshold,
    )


def update_config(path: Path, **values: object) -> None:
    """Set keys, remove those given as None, and keep the user's comments and other keys. The caller holds the lock."""
    import tomlkit

    before = path.read_text("utf-8-sig") if path.exists() else ""
    try:
        document = tomlkit.parse(before)
    except tomlkit.exceptions.TOMLKitError:
        comments = "".join(f"{line}\n" for line in before.splitlines() if line.startswith("#"))
        document = tomlkit.parse(comments + tomlkit.dumps(_parse(before)))
    for key, value in ({"format": FORMAT} | values).items():
        # With an item to a line, git's union merge puts the additions of two branches into one list.
        items = "".join(f"    {tomlkit.item(each).as_string()},\n" for each in value) if isinstance(value, list) else ""
        if value is None:
            document.pop(key, None)
        else:
            document[key] = tomlkit.array(f"[\n{items}]") if isinstance(value, list) else value
    if (after := tomlkit.dumps(document)) != before:
        write_atomically(path, after)


def _parse(text: str) -> dict[str, Any]:
    """Read TOML in which a union merge may have kept both branches' versions of a key or a table."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        values: dict[str, Any] = {}
        table = statement = ""
        for line in text.splitlines(keepends=True) if len(text) <= _MOST_MERGED_CHARS else ():
            with suppress(tomllib.TOMLDecodeError):
                statement += line
                is_header = statement.lstrip().startswith("[")
                _unite(values, tomllib.loads(statement if is_header else table + statement))
                table, statement = statement if is_header else table, ""
        if statement or not values:
            raise error
        return values


def _unite(values: dict[str, Any], more: dict[str, Any]) -> None:
    """Join lists and tables. Two values of any other key are a disagreement that a person must settle."""
    for key, value in more.items():
        known = values.setdefault(key, value)
        if isinstance(known, dict) and isinstance(value, dict):
            _unite(known, value)
        elif isinstance(known, list) and isinstance(value, list):
            known += [each for each in value if each not in known]
        elif known != value:
            raise ValueError(f"`{key}` has two values")


class _Table:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        try:
            text = path.read_text("utf-8-sig") if path and path.is_file() else ""
            if has_conflict(text.encode()):
                raise StoreError(f"{path} holds the conflict markers of an unfinished merge; resolve the conflict")
            self._values = _parse(text)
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
