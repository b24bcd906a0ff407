"""What a path says about a file: its type, and the memory store that it is part of."""

import os
import re
from typing import Literal, NamedTuple

from indexer.text import lazy_regex

DOCUMENTS: dict[str, str | None] = {
    "pdf": "pdf:convert",
    **dict.fromkeys(("docx", "docm", "pptx", "pptm", "ppsx", "xlsx", "xlsm"), "office:convert"),
    **dict.fromkeys(("html", "htm", "xhtml"), "web:convert"),
    "eml": "web:convert_mail",
    **dict.fromkeys(("csv", "tsv"), "tables:convert"),
    **dict.fromkeys(("doc", "ppt", "xls", "odt", "odp", "ods", "rtf", "epub", "pages", "numbers", "msg")),
}
"""The function in `documents` that reads each type. A type that has none is found by its name alone."""
Kind = Literal["markdown", "text", "document", "json", "jsonl", "database", "zip"]
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("md", "markdown", "mdx", "mdc"), "markdown"),
    **dict.fromkeys(("txt", "text", "rst", "org", "adoc", "asciidoc"), "text"),
    **dict.fromkeys(DOCUMENTS, "document"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    "json": "json",
}
CONTAINERS: dict[str, Kind] = {"db": "database", "sqlite": "database", "zip": "zip"}
"""Types that are opened only to look for conversations, and only when those are asked for."""
UNKNOWN_TYPE = "not a type that Recall reads (Markdown, text, JSON, PDF, docx, pptx, xlsx, CSV, HTML, eml)"
NOT_REGULAR = "a pipe, socket or device, not a regular file"
TRANSCRIPT_NOT_ASKED_FOR = "a conversation with an agent; add --transcripts to index it"

SHIPWRIGHT = "Shipwright workflow memory"
SHIPWRIGHT_CLI = "Shipwright CLI memory"
OPENCLAW = "OpenClaw memory"
MEMORY_BANK = "memory-bank"
CLAUDE_MEMORY = "Claude Code auto memory"

GIT = ".git"  # Named as a source, it stands for the commit messages.
STORE_MARKER = ".recall-store"  # Marks a store of Recall's own.
OPENCLAW_FILES = frozenset({"memory.md", "session-state.md", "recent_context.md"})
DAILY_LOG = lazy_regex(r"\d{4}-\d\d-\d\d.*\.md", re.IGNORECASE)
RULE_ALLOWLIST = "sw-memory-rule-allowlist.json"
SUPERSEDED_LOG = "SUPERSEDED.log"
ALIAS_LEDGERS = "sw-memory-envelope-aliases"
MAX_STORE_DEPTH = 6  # How far above a file its store is looked for. The deepest known layout needs four.

_STORE_NAMES = {".memory-bank": MEMORY_BANK, "sw-memory": SHIPWRIGHT, "sw-memory-local": SHIPWRIGHT}
_SESSION = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TRANSCRIPT = lazy_regex(rf"/(?:\.claude/projects/[^/]+/[^/]+|projects/-[^/]*/{_SESSION})\.jsonl$", re.IGNORECASE)
_SESSION_SCRATCH = lazy_regex(
    rf"/{_SESSION}/(?:subagents|tool-results)$|/session-state/{_SESSION}/(?!events\.jsonl$)[^/]+$"
    r"|/agents/[^/]+/sessions/sessions\.json$"
)
_HISTORY_DATABASES = ("opencode.db", "openclaw-agent.sqlite")
# A log that its host has compressed, or renamed when the conversation was reset.
_SET_ASIDE = lazy_regex(r"\.jsonl\.(?:zst|reset\.[^/\\]+)\Z")
_STORE_PARENT = lazy_regex(r"/(?:\.cursor|\.shipwright|\.claude(?:/projects(?:/[^/]+)?)?)$")


class ToolFolder(NamedTuple):
    path: str
    format: str


def kind_of(name: str, *, containers: bool = False) -> Kind | None:
    if containers and _SET_ASIDE.search(name):
        return "jsonl"
    _, dot, suffix = name.lower().rpartition(".")
    return (KINDS.get(suffix) or (CONTAINERS.get(suffix) if containers or is_chat_zip(name) else None)) if dot else None


def is_chat_zip(name: str) -> bool:
    """Return whether WhatsApp or Slack has named this zip, which is then opened without being asked for."""
    return name.lower().endswith(".zip") and ("WhatsApp" in name or "Slack export" in name)


def is_transcript(path: str) -> bool:
    return bool(_TRANSCRIPT.search(_posix(path)))


def may_hold_conversations(name: str) -> bool:
    """Return whether a file of one of the `CONTAINERS` is worth opening when nobody has named it."""
    return name in _HISTORY_DATABASES or name.lower().endswith(".zip") or bool(_SET_ASIDE.search(name))


def is_session_scratch(path: str) -> bool:
    """Return whether a host keeps a session's tool output, subagents or working files here."""
    return bool(_SESSION_SCRATCH.search(_posix(path)))


def may_hold_store(folder: str) -> bool:
    """Return whether a tool keeps its store below this folder."""
    return bool(_STORE_PARENT.search(_posix(folder)))


def store_at(folder: str) -> ToolFolder | None:
    """Return the store whose top folder this is."""
    parent, name = os.path.split(folder)
    found = _STORE_NAMES.get(name)
    if name == "memory":
        found = _owner_of_memory_folder(folder, parent)
    elif name in ("agent-memory", "agent-memory-local") and os.path.basename(parent) == ".claude":
        found = CLAUDE_MEMORY
    if not found and _is_bank(folder):
        found = MEMORY_BANK
    return ToolFolder(folder, found) if found else None


def enclosing_store(path: str) -> ToolFolder | None:
    """Return the nearest store at or above a path."""
    for _ in range(MAX_STORE_DEPTH):
        if os.access(os.path.join(path, STORE_MARKER), os.F_OK):
            break  # Recall's own files belong to no other tool, wherever its store lies.
        if store := store_at(path):
            return store
        path = os.path.dirname(path)
    return None


def side_files(store: ToolFolder) -> list[str]:
    """Return the files beside a store that change how its memories are read."""
    if store.format != SHIPWRIGHT:
        return []
    allowlist, folder = (os.path.join(os.path.dirname(store.path), name) for name in (RULE_ALLOWLIST, ALIAS_LEDGERS))
    return [allowlist, *(os.path.join(folder, name) for name in _names(folder) if kind_of(name) == "json")]


def _owner_of_memory_folder(folder: str, parent: str) -> str | None:
    if os.path.basename(parent) == ".shipwright":
        return SHIPWRIGHT_CLI
    if may_hold_store(parent) or os.path.basename(parent).startswith("-"):
        return CLAUDE_MEMORY
    names = _names(folder)
    if any(map(DAILY_LOG.fullmatch, names)) or any(name.lower() in OPENCLAW_FILES for name in _names(parent)):
        return OPENCLAW
    return CLAUDE_MEMORY if "MEMORY.md" in names else None


def _is_bank(folder: str) -> bool:
    """Tell a bank, which may have any name, by its settings file or by its core files together."""
    marks = ((".mb-config",), ("progress.md", "checklist.md", "lessons.md", "notes"))
    return any(all(os.access(f"{folder}{os.sep}{name}", os.F_OK) for name in names) for names in marks)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _posix(path: str) -> str:
    return path.replace(os.sep, "/")
