"""One conversation of an agent: it is told nothing twice, and leaves a handoff and proposals behind."""

from collections.abc import Callable
from datetime import datetime

from indexer.ledger import LedgerEntry
from indexer.memory import as_utc
from recall.agents.prompts import RecentPrompts
from recall.agents.state import State
from recall.arguments import DEFAULT_BUDGET, Strings
from recall.context.handoffs import save_handoff
from recall.context.pack import Pack, Reader, build
from recall.ranking.gate import names_a_subject
from recall.results import Transcript
from recall.workspace.stores import Workspace
from recall.workspace.warming import Warming

ReadTranscript = Callable[[int, datetime | None], Transcript]
"""It is given the cursor, and a time up to which all that was said must be left out."""


class Conversation:
    """`Recall.conversation` makes one, and keeps its state when the `with` block ends."""

    def __init__(self, workspace: Workspace, warming: Warming, via: str, name: str, state: State) -> None:
        self._workspace, self._warming, self._via, self._name, self._state = workspace, warming, via, name, state
        self._prompts = RecentPrompts(workspace.nearest_store, name)

    def context(self, task: str | None = None, *, budget: int = DEFAULT_BUDGET, files: Strings = ()) -> Pack:
        """Return what bears on a prompt, or without one an orientation, less what has been told already."""
        previous = self._prompts.read()
        if task is not None and not names_a_subject(task):
            return Pack(status="none")
        mode = self._warming.mode("hybrid") if task else "hybrid"
        reader = Reader(via=self._via, mode=mode, conversation=self._name, told=set(self._state.told))
        pack = build(self._workspace, task, previous=previous, budget=budget, files=files, reader=reader)
        if pack.text:
            self._state.told += reader.told.difference(self._state.told)
        return pack

    def heard(self, prompt: str) -> None:
        """Keep a prompt for a while, redacted, so that `context` can tell what the next ones refer to."""
        if prompt.strip():
            self._prompts.add(prompt)

    def end(self) -> None:
        """Delete the prompts that were kept."""
        self._prompts.clear()

    def reset(self) -> None:
        """Let everything be told again, as the agent's context has been cleared or compacted."""
        self._state.told.clear()

    def skip_to(self, cursor: int) -> None:
        """Count the transcript as read up to `cursor`."""
        self._state.cursor = cursor

    def save(self, read: ReadTranscript, *, handoff: bool = True, capture: bool = True) -> None:
        """Write a handoff, which is quick and matters most, and then propose memories from the new turns."""
        from recall.agents.handoff import compose
        from recall.capture import propose
        from recall.memories.quotations import Forgotten

        store, forgets = self._workspace.store, self._forgets()
        # The ledger's hashes cannot find every piece of a forgotten text, so all that was said before is left out.
        last_forget = max((as_utc(datetime.fromisoformat(entry.at)) for entry in forgets), default=None)
        transcript = read(self._state.cursor, last_forget)
        if transcript.new_turns and handoff and (text := compose(store, transcript, Forgotten(forgets))):
            saved = save_handoff(store, self._name, text)
            if self._forgets() != forgets:  # That forget may have cleaned the handoffs before this one was there.
                saved.unlink(missing_ok=True)
                self.save(read, handoff=handoff, capture=capture)
                return
        if transcript.new_turns and capture:
            propose(self._workspace, transcript.new_turns)
        self._state.cursor = transcript.end

    def _forgets(self) -> list[LedgerEntry]:
        stores = (self._workspace.open_store(layout).store for layout in self._workspace.layouts("all").values())
        return [entry for store in stores for entry in store.ledger if entry.action == "forget"]
