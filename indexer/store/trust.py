"""What the user has allowed a store. It lives in their data folder, where no clone can put it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.memory import digest
from indexer.store.layout import Layout, user_folder
from indexer.store.lock import Lock


@dataclass
class Trust:
    store: str = ""
    sources: dict[str, bool] = field(default_factory=dict)
    """Sources that the config cannot name, by absolute path, and whether their transcripts are read."""
    models: list[str] = field(default_factory=list)
    """Models without a built-in profile that the config may name."""
    rules: dict[str, str] = field(default_factory=dict)
    """The content hash of each approved rule, by its id."""
    grants: list[str] = field(default_factory=list)
    """The stores that may search this one."""


def trust_file(layout: Layout) -> Path:
    """One file serves all the worktrees of a repository."""
    return user_folder() / "trust" / f"{digest(str(layout.in_main_worktree()))}.json"


def read_trust(path: Path) -> Trust:
    try:
        values = json.loads(path.read_bytes())
        return Trust(**{spec.name: values[spec.name] for spec in fields(Trust) if spec.name in values})
    except FileNotFoundError:
        return Trust()
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}); correct it, or delete it and grant again") from None


def all_trust() -> Iterator[Trust]:
    """Of every store. One damaged file does not stand in the way of the others."""
    for path in sorted((user_folder() / "trust").glob("*.json")):
        with suppress(StoreError, OSError):
            yield read_trust(path)


@contextmanager
def editing_trust(layout: Layout) -> Iterator[Trust]:
    path = trust_file(layout)
    with Lock(path.parent / "lock")():
        trust = read_trust(path)
        yield trust
        trust.store = str(layout.in_main_worktree())
        write_atomically(path, json.dumps(asdict(trust), indent=2) + "\n")
