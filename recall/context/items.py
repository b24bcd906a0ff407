"""One thing that an agent is told, and what it may be told at all."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from indexer.memory import Memory, digest
from recall.memories.rules import is_approved
from recall.search.passages import Passage
from recall.stores.workspace import OpenStore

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
    heading: str | None = None
    """Of a passage, the heading that it stands under or its speaker, which is shown in place of the title."""
    newer: str | None = None
    """The id of a memory that is known to replace it."""
    stale: str | None = None
    """Why the code no longer bears it out."""

    @property
    def mark(self) -> str:
        return mark_of(self.text or self.title)


def mark_of(text: str) -> str:
    """Return a short hash, which is the same for whatever says the same."""
    return digest(*text.split())[:16]


def to_item(open_store: OpenStore, memory: Memory, section: Section, passage: tuple[str, int] | None = None) -> Item:
    """An approval binds a rule's whole text and not its title, so a rule is shown whole and untitled."""
    assert memory.created, "the catalog dates every memory"
    approved = is_approved(open_store.store, memory)
    text, line = passage if passage and not approved else (memory.text, memory.line)
    return Item(
        id=memory.id,
        section="rule" if approved else section,
        title="" if approved else memory.title,
        text=text,
        category=memory.category,
        created=memory.created,
        path=open_store.path_of(memory.path),
        line=line,
        status=memory.status,
        scope=open_store.scope,
    )


def passage_item(passage: Passage, section: Section) -> Item:
    return to_item(passage.store, passage.memory, section, (passage.text, passage.line))
