"""What the user has allowed each store. It is in their data folder, out of a clone's reach."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from os import fsdecode, fsencode
from pathlib import Path

from indexer.durable import write_atomically
from indexer.errors import StoreError
from indexer.memory import digest
from indexer.store.layout import STORE_NAME, Layout, global_layout, user_folder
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
    patterns: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """The `commands` and `files` that were approved with each rule. The hook reads these before every tool call."""
    grants: list[str] = field(default_factory=list)
    """The stores that may search this one."""
    keep_prompts: bool = False
    """Whether the log of recalls holds the prompts that hooks see."""
    token: str = ""
    """A random name that the store's `state/` also has, which shows after a move that the store is the same."""


def trust_file(layout: Layout) -> Path:
    """Return the file that says what a store is allowed. One serves all the worktrees of a repository."""
    return _file_for(str(layout.in_main_worktree()))


def read_trust(path: Path) -> Trust:
    try:
        values = json.loads(path.read_bytes())
        return Trust(**{spec.name: values[spec.name] for spec in fields(Trust) if spec.name in values})
    except FileNotFoundError:
        return Trust()
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}); correct it, or delete it and grant again") from None


def all_trust() -> Iterator[Trust]:
    """Yield what each store is allowed, passing over damaged files."""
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
        trust.token = trust.token or os.urandom(16).hex()
        _write(path, trust)
        if layout.exists() and not moved_from(layout):
            _note_place(layout, trust)


def moved_from(layout: Layout) -> Trust | None:
    """Return what the store was allowed in its former place, if its folder has been moved or renamed since."""
    former = _noted_place(layout)
    if not former or former[0] == str(layout.in_main_worktree()):
        return None
    with suppress(StoreError, OSError):
        trust = read_trust(_file_for(former[0]))
        # A copy leaves the original in its place, and a clone cannot know the token.
        if trust.token and trust.token == former[1] and _noted_place(Layout(Path(former[0]))) != former:
            return trust
    return None


def move_warning(layout: Layout) -> str | None:
    """Say what a moved store is doing without, and how it gets that back."""
    if worktree := layout.cut_off_worktree():
        return (
            "this worktree or its repository has moved, so the private memories and approved rules that they share "
            f"are missing; run `git worktree repair {worktree}` in the main checkout"
        )
    if not (trust := moved_from(layout)):
        return None
    command = "recall init" if layout.root.name == STORE_NAME else f"recall init --store {layout.root}"
    return (
        f"the store has moved from {trust.store}, so its approved rules, outside sources and grants do not apply; "
        f"run `{command}` in {layout.project} to restore them"
    )


def follow_move(layout: Layout) -> str | None:
    """Give a moved store what it was allowed before, and return its former place."""
    if not (former := moved_from(layout)):
        return None
    old, new = Path(former.store), layout.in_main_worktree()

    def relocated(path: str) -> str:
        return str(new.parent / Path(path).relative_to(old.parent)) if Path(path).is_relative_to(old.parent) else path

    with editing_trust(layout) as trust:
        trust.sources = {relocated(path): value for path, value in former.sources.items()} | trust.sources
        trust.rules = former.rules | trust.rules
        trust.patterns = former.patterns | trust.patterns
        trust.models = list(dict.fromkeys(former.models + trust.models))
        trust.grants = list(dict.fromkeys([*map(relocated, former.grants), *trust.grants]))
    for other in (Layout(Path(each.store)) for each in all_trust() if former.store in each.grants):
        with editing_trust(other) as granting:
            granting.grants = [str(new) if each == former.store else each for each in granting.grants]
    _note_place(layout, trust)
    _file_for(former.store).unlink(missing_ok=True)
    return former.store


def ensure_place_noted(layout: Layout) -> None:
    """Let a store that has been allowed something be recognised after a move. The first release did not."""
    if trust_file(layout).exists() and not _noted_place(layout):
        with editing_trust(layout):
            pass


def drop_earlier_trust(layout: Layout) -> None:
    """Keep a new store from getting what an earlier one in its place was allowed.

    If `state/` has outlived the rest, as on a branch from before the store, it is the same store.
    """
    path, place = trust_file(layout), _noted_place(layout)
    with suppress(StoreError):
        if place and place[1] == read_trust(path).token:
            return
    if layout.in_main_worktree() == layout.root:
        path.unlink(missing_ok=True)


def _file_for(store: str) -> Path:
    return user_folder() / "trust" / f"{digest(store)}.json"


def _write(path: Path, trust: Trust) -> None:
    write_atomically(path, json.dumps(asdict(trust), indent=2) + "\n")


def _noted_place(layout: Layout) -> tuple[str, str] | None:
    try:
        store, token = json.loads((layout.state / "place").read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return str(store), str(token)


def _note_place(layout: Layout, trust: Trust) -> None:
    if _noted_place(layout) != (trust.store, trust.token):
        with suppress(OSError):  # A read-only store can still be trusted.
            write_atomically(layout.state / "place", json.dumps([trust.store, trust.token]))


def note_project(layout: Layout) -> None:
    """Put a store on the list. Nothing but `recall projects` needs it, so that may fail."""
    place = layout.in_main_worktree()
    file = user_folder() / "projects" / digest(str(place))
    with suppress(OSError):
        if not file.exists():
            write_atomically(file, fsencode(place))


def known_projects(*, also: Layout) -> list[Layout]:
    """Return the stores that are on the list or have a part in a grant, and are still there."""
    places = {fsdecode(file.read_bytes()) for file in (user_folder() / "projects").glob("[!.]*")}
    places.add(str(also.root))
    places.update(place for trust in all_trust() for place in (trust.store, *trust.grants))
    layouts = (Layout.at(Path(place)) for place in sorted(filter(None, places)))
    return [each for each in layouts if each.exists() and not each.owner and each != global_layout()]
