"""Which files and folders a store reads."""

import os
from pathlib import Path
from typing import NamedTuple

from indexer.errors import UsageError
from indexer.readers.known_paths import GIT, UNKNOWN_TYPE, kind_of
from indexer.store.layout import Layout
from indexer.store.store import Store
from indexer.store.trust import editing_trust


class Source(NamedTuple):
    path: Path
    transcripts: bool = False
    own: bool = False
    """Whether it holds the memories that Recall itself was told."""


def registered(store: Store) -> list[Source]:
    """Return the user's sources. One that the config names outside the project is left out."""
    config, project = store.config, store.layout.project
    named = (Source(_real(project / name), name in config.transcripts) for name in config.sources)
    trusted = (Source(Path(path), transcripts) for path, transcripts in store.trust.sources.items())
    return [*(source for source in named if source.path.is_relative_to(project)), *trusted]


def refused(store: Store) -> list[str]:
    """Return the config's sources that lie outside the project, and which the user has not named themselves."""
    allowed = {source.path for source in registered(store)}
    return [name for name in store.config.sources if _real(store.layout.project / name) not in allowed]


def own_sources(store: Store) -> list[Source]:
    layout = store.layout
    return [Source(path, own=True) for path in (layout.memories, layout.private, layout.unmerged) if path.is_dir()]


def existing(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{path!r} is not a path; give each path as an argument of its own")
    if not os.path.exists(expanded := os.path.expanduser(path)):
        raise UsageError(f"there is no file or folder {os.fspath(path)!r}; check the path")
    return _real(Path(expanded))


def readable(layout: Layout, path: str | os.PathLike[str]) -> Path:
    """Return the real path of a would-be source."""
    real = existing(path)
    if real.is_relative_to(layout.root) or real.is_relative_to(layout.state):
        raise UsageError(f"{real} lies inside the store; name notes outside it, or a folder like .recall as the store")
    if real.is_file() and real.name != GIT and not kind_of(real.name, containers=True):
        raise UsageError(f"{os.fspath(path)}: {UNKNOWN_TYPE}")
    return real


def register(store: Store, path: Path, *, transcripts: bool = False) -> None:
    if any(source.path == path and source.transcripts >= transcripts for source in registered(store)):
        return
    project = store.layout.project
    name = path.relative_to(project).as_posix() if path.is_relative_to(project) else ""
    if not name or store.redactor.text(name) != name:  # The committed config names nothing outside, and no secret.
        with editing_trust(store.layout) as trust:
            trust.sources[str(path)] = transcripts
        return
    with store.lock():
        config = store.config
        with_transcripts = dict.fromkeys([*config.transcripts, *[name] * transcripts])
        store.set_sources(list(dict.fromkeys([*config.sources, name])), list(with_transcripts))


def unregister(store: Store, path: str | os.PathLike[str]) -> None:
    real, project = _real(Path(path).expanduser()), store.layout.project
    with store.lock():
        config = store.config
        names = [name for name in config.sources if _real(project / name) == real]
        if not names and str(real) not in store.trust.sources:
            raise UsageError(f"{os.fspath(path)!r} is not a source; `recall sources` lists them")
        if names:
            store.set_sources(
                *([name for name in old if name not in names] for old in (config.sources, config.transcripts))
            )
    if str(real) in store.trust.sources:
        with editing_trust(store.layout) as trust:
            trust.sources.pop(str(real), None)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
