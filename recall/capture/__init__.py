"""Finds what is worth remembering in conversations, logs and projects. Importing it loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indexer.memory import Memory
    from indexer.readers.conversations import Transcript
    from recall.results import Captured
    from recall.stores.workspace import Workspace

__all__ = ["learn", "propose"]


def propose(workspace: Workspace, turns: Sequence[Memory]) -> Captured:
    """Propose what is memorable in these turns, and return the new proposals."""
    from recall.capture.proposals import Said, take

    return take(workspace, [Said(turns)])


def learn(workspace: Workspace, conversation: Transcript, after: str = "") -> Captured:
    """Propose what was said after the turn with this id, and each failure that was fixed."""
    from recall.capture.proposals import Said, take

    turns = conversation.turns
    return take(workspace, [Said(turns, len(turns) - len(conversation.after(after).turns), conversation)])
