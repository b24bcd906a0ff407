"""Finds where each host keeps the conversations that were held in a project, or in a folder below it."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from indexer.readers.conversations.files import belongs, folders_in
from indexer.readers.json_files import parse_document
from indexer.readers.source_file import SourceFile, UnreadableError
from indexer.readers.values import Fields

CLAUDE_NAME_LENGTH = 200  # Claude Code cuts a longer folder name here and adds a hash.
_SECONDS = 2  # For one place. Years of other projects' conversations must not hold up `recall init`.


def find_conversations(project: Path, home: Path) -> Iterator[tuple[Path, str]]:
    """Yield each place with the name of its format."""
    for host, places in _HOSTS.items():
        for place in places(project, home):
            yield place, f"{host} transcripts"


def claude_home(home: Path) -> Path:
    return _moved("CLAUDE_CONFIG_DIR", home / ".claude")


def claude_folders(project: Path, home: Path) -> list[Path]:
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") or _slug(project)
    if len(name) > CLAUDE_NAME_LENGTH:
        return sorted((claude_home(home) / "projects").glob(name[:CLAUDE_NAME_LENGTH] + "*"))
    return [claude_home(home) / "projects" / name]


def openclaw_home(home: Path) -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    return _moved("OPENCLAW_STATE_DIR", home / (".openclaw" if profile in ("", "default") else f".openclaw-{profile}"))


def _claude_code(project: Path, home: Path) -> Iterator[Path]:
    yield from (folder for folder in claude_folders(project, home) if any(folder.glob("*.jsonl")))
    # `shop/admin` and `shop-admin` give the same name, so the transcripts must say which it was.
    below = sorted((claude_home(home) / "projects").glob(f"{_slug(project)[:CLAUDE_NAME_LENGTH]}-*"))
    yield from (folder for folder in below if _any_belongs(folder.glob("*.jsonl"), project))


def _codex(project: Path, home: Path) -> Iterator[Path]:
    places = (_moved("CODEX_HOME", home / ".codex") / name for name in ("sessions", "archived_sessions"))
    return (place for place in places if _any_belongs(place.rglob("rollout-*.jsonl"), project))


def _gemini(project: Path, home: Path) -> Iterator[Path]:
    root = _moved("GEMINI_CLI_HOME", home) / ".gemini"
    names = [hashlib.sha256(os.fsencode(project)).hexdigest()]  # As older versions named it.
    with suppress(OSError, UnreadableError):
        listed = Fields(Fields(parse_document(SourceFile(root / "projects.json", "").text())).get("projects"))
        names += [str(name) for folder, name in listed.rest.items() if belongs(folder, project)]
    return (chats for name in names if any((chats := root / "tmp" / name / "chats").glob("*.json*")))


def _copilot(project: Path, home: Path) -> Iterator[Path]:
    place = _moved("COPILOT_HOME", home / ".copilot") / "session-state"
    if _any_belongs(place.glob("*/events.jsonl"), project):
        yield place


def _opencode(project: Path, home: Path) -> Iterator[Path]:
    folder = _moved("XDG_DATA_HOME", home / ".local" / "share") / "opencode"
    if _any_belongs([database := folder / _moved("OPENCODE_DB", Path("opencode.db"))], project):
        yield database


def _cursor(project: Path, home: Path) -> Iterator[Path]:
    own = _slug(project).strip("-")
    for place in sorted((home / ".cursor" / "projects").glob("*/agent-transcripts")):
        name = _slug(place.parent.name).strip("-")
        if name == own or (name.startswith(f"{own}-") and _is_subfolder(project, name.removeprefix(f"{own}-"))):
            yield place


def _openclaw(project: Path, home: Path) -> Iterator[Path]:
    for agent in sorted((openclaw_home(home) / "agents").glob("*")):
        if _any_belongs([database := agent / "agent" / "openclaw-agent.sqlite"], project):
            yield database
        if _any_belongs((agent / "sessions").glob("*.jsonl"), project):
            yield agent / "sessions"


_HOSTS: dict[str, Callable[[Path, Path], Iterator[Path]]] = {
    "Claude Code": _claude_code,
    "Codex": _codex,
    "Gemini CLI": _gemini,
    "Copilot CLI": _copilot,
    "OpenCode": _opencode,
    "Cursor": _cursor,
    "OpenClaw": _openclaw,
}


def _any_belongs(paths: Iterable[Path], project: Path) -> bool:
    deadline = time.monotonic() + _SECONDS
    for path in sorted(paths, reverse=True):
        with suppress(OSError, UnreadableError):
            if path.is_file() and any(belongs(folder, project) for folder in folders_in(path)):
                return True
        if time.monotonic() > deadline:
            break
    return False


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
