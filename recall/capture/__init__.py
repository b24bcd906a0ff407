"""Finds what is worth remembering in conversations, logs and projects. Importing it loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indexer.memory import Memory
    from indexer.readers.conversations import Transcript
    from recall.stores.workspace import Workspace

__all__ = ["learn", "propose"]


def propose(workspace: Workspace, turns: Sequence[Memory]) -> list[Memory]:
    """Propose what is memorable in these turns, and return the new proposals."""
    from recall.capture import proposals

    return proposals.file_new(workspace, proposals.from_turns(workspace, turns))


def learn(workspace: Workspace, conversation: Transcript, after: str = "") -> list[Memory]:
    """Propose what was said after the turn with this id, and each failure that was fixed."""
    from recall.capture import failures, proposals

    turns, new = conversation.turns, conversation.after(after).turns
    drafts = proposals.from_turns(workspace, new, earlier=turns[: len(turns) - len(new)])
    return proposals.file_new(workspace, [*failures.fixed_in(workspace, conversation, drafts), *drafts])
