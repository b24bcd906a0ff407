"""What the user has allowed each store. It is in their data folder, under a token that no clone can know."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from indexer.durable import Lock, write_atomically
from indexer.errors import StoreError
from indexer.memory import Memory, digest, has_hash, is_rule
from indexer.store.layout import Layout, global_layout, read_identity, user_folder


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

    def approves(self, memory: Memory) -> bool:
        """Return whether this is an active rule whose present text and patterns the user has approved."""
        if not (is_rule(memory) and memory.status == "active" and has_hash(memory, self.rules.get(memory.id))):
            return False
        # An approval from before rules had patterns binds only the text, and lets nothing be stopped.
        bound = self.patterns.get(memory.id)
        return bound == patterns_of(memory) if bound else not memory.commands

    def absorb(self, other: "Trust") -> None:
        """Allow what `other` does too. Where both speak of one source or rule, this one decides."""
        self.sources, self.rules = other.sources | self.sources, other.rules | self.rules
        self.patterns = other.patterns | self.patterns
        self.models, self.grants = sorted({*self.models, *other.models}), sorted({*self.grants, *other.grants})
        self.keep_prompts |= other.keep_prompts


def patterns_of(rule: Memory) -> dict[str, list[str]]:
    """Return what a rule stops, in the form in which an approval records it."""
    return {"commands": sorted(rule.commands), "files": sorted(rule.files)}


def token_of(layout: Layout) -> str | None:
    """Return the store's token, unless it has none or got it in another place."""
    place, token = read_identity(layout.identity) or ("", None)
    return token if token and (place == str(layout.home) or Layout.at(place).state == layout.state) else None


def trust_file(layout: Layout) -> Path:
    """Return the file that says what a store is allowed. One serves all the worktrees of a repository."""
    return token_file(token_of(layout) or "none")


def token_file(token: str) -> Path:
    return user_folder() / "trust" / f"{token}.json"


def read_trust(path: Path) -> Trust:
    try:
        values = json.loads(path.read_bytes())
        return Trust(**{spec.name: values[spec.name] for spec in fields(Trust) if spec.name in values})
    except FileNotFoundError:
        return Trust()
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}); correct it, or delete it and grant again") from None


def all_trust() -> Iterator[tuple[Path, Trust]]:
    """Yield each file with what it allows, passing over damaged ones."""
    for path in sorted((user_folder() / "trust").glob("*.json")):
        with suppress(StoreError, OSError):
            yield path, read_trust(path)


@contextmanager
def editing_trust(layout: Layout) -> Iterator[Trust]:
    with _editing(token_file(identify(layout))) as trust:
        trust.store = trust.store or str(layout.home)
        yield trust


def identify(layout: Layout) -> str:
    """Return the store's token. One that has moved keeps what it was allowed; a copy or a clone starts afresh."""
    if token := token_of(layout):
        return token
    with Lock(layout.state / "identity.lock")():
        if token := token_of(layout):
            return token
        place, (former, token) = str(layout.home), former_identity(layout) or ("", os.urandom(16).hex())
        # A grant to this place was made to another store. A moved store's own grants follow it.
        granting = [] if layout.owner else [path for path, trust in all_trust() if {place, former} & {*trust.grants}]
        for path in granting:
            with _editing(path) as trust:
                trust.grants = [place if each == former else each for each in trust.grants if each != place]
        if former and token_file(token).exists():
            with _editing(token_file(token)) as trust:
                old, new = os.path.join(os.path.dirname(former), ""), os.path.join(layout.home.parent, "")
                trust.store = place
                trust.sources = {_rebased(path, old, new): value for path, value in trust.sources.items()}
        write_atomically(layout.identity, json.dumps([place, token]))
        return token


def former_identity(layout: Layout) -> tuple[str, str] | None:
    """Return the former place and the token of a store that has moved. A copy leaves its original in that place."""
    noted = read_identity(layout.identity)
    return noted if noted and read_identity(Layout.at(noted[0]).identity) != noted and not token_of(layout) else None


def note_project(layout: Layout) -> None:
    """Put a store on the list. Nothing but `recall projects` needs it, so that may fail."""
    file = user_folder() / "projects" / digest(str(layout.home))
    with suppress(OSError):
        if not file.exists():
            write_atomically(file, os.fsencode(layout.home))


def known_projects(*, also: Layout) -> list[Layout]:
    """Return the stores that are on the list or have a part in a grant, and are still there."""
    places = {os.fsdecode(file.read_bytes()) for file in (user_folder() / "projects").glob("[!.]*")}
    places.add(str(also.root))
    places.update(place for _, trust in all_trust() for place in (trust.store, *trust.grants))
    layouts = map(Layout.at, sorted(filter(None, places)))
    return [each for each in layouts if each.exists() and not each.owner and each != global_layout()]


@contextmanager
def _editing(path: Path) -> Iterator[Trust]:
    with Lock(path.parent / "lock")():
        yield (trust := read_trust(path))
        write_atomically(path, json.dumps(asdict(trust), indent=2) + "\n")


def _rebased(path: str, old: str, new: str) -> str:
    """A source that has moved along with the project is looked for in the new place."""
    return new + path.removeprefix(old) if path.startswith(old) and not os.path.exists(path) else path
