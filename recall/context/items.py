"""One thing that an agent is told, and what it may be told at all."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from indexer.memory import Memory, digest
from indexer.store.store import Store
from recall.workspace.stores import OpenStore

Section = Literal["rule", "pinned", "task", "handoff", "failure", "relevant", "file", "stage", "recent", "todo"]


@dataclass(frozen=True, kw_only=True)
class Item:
    id: str
    section: Section
    """Why it is here."""
    title: str
    text: str
    category: str
    created: datetime
    path: str
    line: int
    status: str = "active"
    scope: str = "project"

    @property
    def mark(self) -> str:
        return mark_of(self.text or self.title)


def mark_of(text: str) -> str:
    """Return a short hash, which is the same for whatever says the same."""
    return digest(*text.split())[:16]


def is_shareable(memory: Memory) -> bool:
    """What an agent reads leaves the machine, so private and secret memories are kept from it."""
    return memory.sensitivity in ("public", "internal")


def is_approved_rule(store: Store, memory: Memory) -> bool:
    return memory.category == "rule" and store.trust.rules.get(memory.id) == memory.content_hash


def to_item(open_store: OpenStore, memory: Memory, section: Section, passage: tuple[str, int] | None = None) -> Item:
    """An approval binds a rule's whole text and not its title, so a rule is shown whole and untitled."""
    assert memory.created, "the catalog dates every memory"
    is_rule = memory.status == "active" and is_approved_rule(open_store.store, memory)
    text, line = passage if passage and not is_rule else (memory.text, memory.line)
    return Item(
        id=memory.id,
        section="rule" if is_rule else section,
        title="" if is_rule else memory.title,
        text=text,
        category=memory.category,
        created=memory.created,
        path=open_store.path_of(memory.path),
        line=line,
        status=memory.status,
        scope=open_store.scope,
    )
