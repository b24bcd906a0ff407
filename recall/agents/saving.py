"""Turns a conversation's transcript into a handoff and proposals."""

from dataclasses import replace
from pathlib import Path

from indexer.ledger import LedgerEntry
from indexer.readers.conversations import read_conversation
from recall.agents.handoff import compose
from recall.context.handoffs import save_handoff
from recall.memories.quotations import Forgotten
from recall.workspace.stores import Workspace

# Hosts compact, and so save, long before this. It bounds the work that one hook can be given.
_MOST_EVENTS = 2000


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
        from recall.capture import learn

        learn(workspace, recent, after=cursor)
    return turns[-1].id


def _forgets(workspace: Workspace) -> list[LedgerEntry]:
    stores = (workspace.open_store(layout).store for layout in workspace.layouts("all").values())
    return [entry for store in stores for entry in store.ledger if entry.action == "forget"]
