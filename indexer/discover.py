"""Finds the memory stores and the conversations that belong to a project, inside it and in the user's home folder."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from indexer.readers import file_types
from indexer.readers.conversations import belongs
from indexer.readers.conversations.files import folders_in
from indexer.readers.git import git
from indexer.readers.json_files import parse_document
from indexer.readers.memory_fields import Fields
from indexer.readers.source_file import UnreadableError, side_text
from indexer.walk import walk

SEARCH_SECONDS = 5  # A huge project must not hold up `recall init`.
AGENT_FOLDERS = (".claude", ".cursor", ".codex", ".config/opencode", ".pi/agent", ".codeium/windsurf", ".cline")

CLAUDE_NAME_LENGTH = 200  # Claude Code cuts a longer folder name here and adds a hash.
_SECONDS = 2  # For one place. Years of other projects' conversations must not hold up `recall init`.

_Finder = Callable[[Path, Path], Iterable[Path]]
"""Lists where a tool may keep something, given the project and the home folder."""


class FoundStore(NamedTuple):
    path: Path
    format: str
    inside: bool
    """Whether it is within the project."""
    transcripts: bool = False
    """Whether it is read only with `--transcripts`."""


def discover(project: Path, home: Path) -> list[FoundStore]:
    """Return the stores inside the project, then those outside.

    It opens settings, and the start of a conversation for its working directory. It keeps no text.
    """
    project = project.resolve()
    places = [(path, name, False) for path, name in _in_project(project)]
    places += [(path, name, False) for name, find in _STORES.items() for path in find(project, home)]
    places += [(path, f"{host} transcripts", True) for host, find in _HOSTS.items() for path in find(project, home)]
    found: dict[Path, FoundStore] = {}
    for path, name, transcripts in places:
        if os.path.exists(path) and (real := path.resolve()) not in found:
            found[real] = FoundStore(real, name, real.is_relative_to(project), transcripts)
    return sorted(found.values(), key=lambda store: not store.inside)


def _in_project(project: Path) -> Iterator[tuple[Path, str]]:
    files = [Path(path) for path in walk(project, deadline=time.monotonic() + SEARCH_SECONDS).files]
    stores = {folder: file_types.enclosing_store(str(folder)) for folder in {file.parent for file in files}}
    for file in files:
        if store := stores[file.parent]:
            yield Path(store.path), store.format
        elif file.name.lower() in file_types.OPENCLAW_FILES and file.stem.isupper():
            yield file, file_types.OPENCLAW


def _claude(project: Path, home: Path) -> Iterator[Path]:
    # Only the user's own settings count: a project's are other people's input.
    if moved := _json(_claude_home(home) / "settings.json").text("autoMemoryDirectory"):
        yield _expanded(moved, home)
    # Memory is shared by a repository's worktrees.
    common = (project / _git(project, "rev-parse", "--git-common-dir")).resolve()
    for folder in _claude_folders(common.parent if common.name == ".git" else project, home):
        yield folder / "memory"


def _shipwright(project: Path, home: Path) -> Iterator[Path]:
    """Yield the folder that is named after the origin's URL. All the projects without one share a folder."""
    origin = _git(project, "config", "--get", "remote.origin.url") or "local"
    memory = home / ".shipwright" / "memory"
    yield memory / hashlib.sha256(origin.encode()).hexdigest()[:12]
    yield memory / "global.json"


def _banks(project: Path, home: Path) -> Iterator[Path]:
    if named := os.environ.get("MB_PATH"):
        yield project / _expanded(named, home)
    for agent in AGENT_FOLDERS:
        registered = Fields(_json(home / agent / "memory-bank" / "registry.json").get("projects"))
        for path, entry in registered.rest.items():
            with suppress(ValueError):  # Not a path.
                if Path(os.path.realpath(path)) == project and (bank := Fields(entry).text("bank_path")):
                    yield project / _expanded(bank, home)


def _openclaw(project: Path, home: Path) -> Iterator[Path]:
    """Yield only the workspaces' memory, as the rest of them is code, skills and settings."""
    state = _openclaw_home(home)
    # The settings are JSON5, whose keys need no quotes.
    settings = side_text(state / "openclaw.json", follow_link=True)
    moved = re.findall(r"""\bworkspace["']?\s*:\s*["']([^"'\0]+)""", settings)
    for workspace in (*(_expanded(path, home) for path in moved), *sorted(state.glob("workspace*")), home / "clawd"):
        for name in ("memory", "MEMORY.md", "SESSION-STATE.md", "RECENT_CONTEXT.md"):
            yield workspace / name


_STORES: dict[str, _Finder] = {
    file_types.CLAUDE_MEMORY: _claude,
    file_types.SHIPWRIGHT_CLI: _shipwright,
    file_types.MEMORY_BANK: _banks,
    file_types.OPENCLAW: _openclaw,
    "commit messages": lambda project, home: [project / file_types.GIT],
}


def _claude_code(project: Path, home: Path) -> Iterator[Path]:
    yield from (folder for folder in _claude_folders(project, home) if any(folder.glob("*.jsonl")))
    # `shop/admin` and `shop-admin` give the same name, so the transcripts must say which it was.
    below = sorted((_claude_home(home) / "projects").glob(f"{_slug(project)[:CLAUDE_NAME_LENGTH]}-*"))
    yield from (each for folder in below for each in _if_used(folder, project, "*.jsonl"))


def _codex(project: Path, home: Path) -> Iterator[Path]:
    for name in ("sessions", "archived_sessions"):
        yield from _if_used(_moved("CODEX_HOME", home / ".codex") / name, project, "**/rollout-*.jsonl*")


def _gemini(project: Path, home: Path) -> Iterator[Path]:
    root = _moved("GEMINI_CLI_HOME", home) / ".gemini"
    names = [hashlib.sha256(os.fsencode(project)).hexdigest()]  # As older versions named it.
    listed = Fields(_json(root / "projects.json").get("projects"))
    names += [str(name) for folder, name in listed.rest.items() if belongs(folder, project)]
    return (chats for name in names if any((chats := root / "tmp" / name / "chats").glob("*.json*")))


def _copilot(project: Path, home: Path) -> Iterator[Path]:
    return _if_used(_moved("COPILOT_HOME", home / ".copilot") / "session-state", project, "*/events.jsonl")


def _opencode(project: Path, home: Path) -> Iterator[Path]:
    folder = _moved("XDG_DATA_HOME", home / ".local" / "share") / "opencode"
    return _if_used(folder / _moved("OPENCODE_DB", Path("opencode.db")), project)


def _cursor(project: Path, home: Path) -> Iterator[Path]:
    own = _slug(project).strip("-")
    for place in sorted((home / ".cursor" / "projects").glob("*/agent-transcripts")):
        name = _slug(place.parent.name).strip("-")
        if name == own or (name.startswith(f"{own}-") and _is_subfolder(project, name.removeprefix(f"{own}-"))):
            yield place


def _openclaw_sessions(project: Path, home: Path) -> Iterator[Path]:
    for agent in sorted((_openclaw_home(home) / "agents").glob("*")):
        yield from _if_used(agent / "agent" / "openclaw-agent.sqlite", project)
        yield from _if_used(agent / "sessions", project, "*.jsonl*")


_HOSTS: dict[str, _Finder] = {
    "Claude Code": _claude_code,
    "Codex": _codex,
    "Gemini CLI": _gemini,
    "Copilot CLI": _copilot,
    "OpenCode": _opencode,
    "Cursor": _cursor,
    "OpenClaw": _openclaw_sessions,
}


def _claude_home(home: Path) -> Path:
    return _moved("CLAUDE_CONFIG_DIR", home / ".claude")


def _claude_folders(project: Path, home: Path) -> list[Path]:
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") or _slug(project)
    if len(name) > CLAUDE_NAME_LENGTH:
        return sorted((_claude_home(home) / "projects").glob(name[:CLAUDE_NAME_LENGTH] + "*"))
    return [_claude_home(home) / "projects" / name]


def _openclaw_home(home: Path) -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    return _moved("OPENCLAW_STATE_DIR", home / (".openclaw" if profile in ("", "default") else f".openclaw-{profile}"))


def _git(project: Path, *arguments: str) -> str:
    return os.fsdecode(git(project, arguments, _SECONDS) or b"").strip()


def _expanded(path: str, home: Path) -> Path:
    return home / path[2:] if path.startswith("~/") else Path(path)


def _json(path: Path) -> Fields:
    with suppress(UnreadableError):
        return Fields(parse_document(side_text(path, follow_link=True)))
    return Fields(None)


def _if_used(place: Path, project: Path, logs: str = "") -> Iterator[Path]:
    """Yield a database, or a folder with these `logs`, if it has a conversation that was held in the project."""
    deadline = time.monotonic() + _SECONDS
    for path in sorted(place.glob(logs), reverse=True) if logs else [place]:
        with suppress(OSError, UnreadableError):
            if path.is_file() and any(belongs(folder, project) for folder in folders_in(path)):
                yield place
                return
        if time.monotonic() > deadline:
            return


def _is_subfolder(folder: Path, slug: str) -> bool:
    """Return whether a folder below this one has a relative path with this slug."""
    return any(
        slug == name or (slug.startswith(f"{name}-") and _is_subfolder(child, slug.removeprefix(f"{name}-")))
        for child in folder.glob("*/")
        for name in [_slug(child.name)]
    )


def _slug(path: Path | str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(path))


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)
