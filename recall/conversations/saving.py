"""Turns a conversation's transcript into a handoff and proposals."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from indexer.ledger import LedgerEntry
from indexer.readers.conversations import Transcript, Turn
from indexer.readers.conversations.files import read_conversation
from indexer.store.store import Store
from recall.context.budget import shorten
from recall.context.handoffs import save_handoff
from recall.examples import names_a_subject
from recall.memories.forgetting import Forgotten
from recall.stores.workspace import Workspace

# How many times a line's length is searched for forgotten text, which may begin in it and end beyond it.
_CHECKED = 10
_LATER_PROMPTS, _TODOS, _FILES = 2, 5, 8
_PROMPT_BYTES, _ANSWER_BYTES, _NAME_BYTES = 200, 500, 80

# Hosts compact, and so save, long before this. It bounds the work that one hook can be given.
_MOST_EVENTS = 2000


def compose(store: Store, transcript: Transcript, forgotten: Forgotten) -> str:
    """Nothing for a conversation without a subject, which should not displace the handoff before it."""

    def brief(texts: Iterable[str], size: int) -> list[str]:
        # Cutting comes last, since half of a secret or of a forgotten text is no longer recognised.
        masked = (" ".join(store.redactor.text(text).split()) for text in texts if text)
        return [shorten(text, size) for text in masked if not forgotten.is_quoted_in(text[: _CHECKED * size])]

    turns = [event for event in transcript.events if isinstance(event, Turn)]
    prompts = [turn.text for turn in turns if turn.author == "user"]
    # Of a long conversation's prompts, only those at the ends are looked at.
    if (first := next((at for at, text in enumerate(prompts) if names_a_subject(text)), None)) is None:
        return ""
    later = list(islice(filter(names_a_subject, reversed(prompts[first + 1 :])), _LATER_PROMPTS))[::-1]
    answers = [turn.text for turn in turns if turn.author == "assistant"]
    edited = dict.fromkeys(os.path.normpath(os.path.join(transcript.folder, path)) for path in transcript.edited[::-1])
    files = [store.layout.name_of(path) for path in edited]
    lines = [
        ("The user asked", "".join(brief([prompts[first]], _PROMPT_BYTES))),
        *(("Later", prompt) for prompt in brief(later, _PROMPT_BYTES)),
        ("The last answer", "".join(brief(answers[-1:], _ANSWER_BYTES))),
        ("Not yet done", "; ".join(brief(transcript.todos[:_TODOS], _NAME_BYTES))),
        ("Files edited", ", ".join(brief(files[:_FILES], _NAME_BYTES))),
        ("Branch", "".join(brief([transcript.branch], _NAME_BYTES))),
    ]
    return "".join(f"- {label}: {text}\n" for label, text in lines if text)


def save(workspace: Workspace, name: str, path: Path, cursor: str, *, handoff: bool, capture: bool) -> str:
    """Save what was said after the turn whose id is `cursor`, and return the id of the last turn."""
    store, forgets = workspace.store, _forgets(workspace)
    # The ledger's hashes cannot find every piece of a forgotten text, so all that was said before is left out.
    # A time in the future, from a colleague's wrong clock, would leave out everything.
    last_forget = max((entry.time for entry in forgets if not entry.is_misdated), default=None)
    said = read_conversation(path, name).since(last_forget)
    recent = replace(said, events=said.events[-_MOST_EVENTS:])
    if not (turns := recent.after(cursor).turns):
        return cursor
    # The handoff is quick and matters most.
    if handoff and (text := compose(store, said, Forgotten(forgets))):
        saved = save_handoff(store, name, text)
        if _forgets(workspace) != forgets:  # That forget may have cleaned the handoffs before this one was there.
            saved.unlink(missing_ok=True)
            return save(workspace, name, path, cursor, handoff=handoff, capture=capture)
    if capture:
        from recall.capture.proposals import learn

        learn(workspace, recent, after=cursor)
    return turns[-1].id


def _forgets(workspace: Workspace) -> list[LedgerEntry]:
    stores = (workspace.open_store(layout).store for layout in workspace.layouts("all").values())
    return [entry for store in stores for entry in store.ledger if entry.action == "forget"]
