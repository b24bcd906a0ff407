"""What each event brings about."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.errors import StoreError
from indexer.ledger import LedgerEntry
from indexer.memory import as_utc
from recall.context.handoffs import save_handoff
from recall.context.items import nearest_store
from recall.context.pack import Reader, build
from recall.context.warming import Warming
from recall.hosts.hooks.conversations import Conversation, conversation
from recall.hosts.hooks.options import Options
from recall.ranking.gate import names_a_subject
from recall.results import Mode
from recall.workspace.stores import Workspace

# In tokens. Both are far inside the host's cap of 10,000 characters.
_ORIENTATION_BUDGET, _PROMPT_BUDGET = 2000, 1000
# A longer prompt is mostly something pasted, and the question stands at one of its ends.
_PROMPT_END_CHARS = 4000
# What a search needs once the model is loaded, on a busy machine.
_SEARCH_SECONDS = 0.5


@dataclass(frozen=True)
class Hook:
    workspace: Workspace
    options: Options
    event: Mapping[str, Any]
    tell: Callable[[str], None]
    left: Callable[[], float]
    """Seconds until the deadline."""

    def answer(self) -> None:
        match self._field("hook_event_name"):
            case "UserPromptSubmit":
                self._prompt()
            case "SessionStart":
                self._start()
            case "PreCompact" | "SessionEnd" if self.workspace.layout.exists():
                self._close()

    def _prompt(self) -> None:
        prompt = self._field("prompt")
        if len(prompt) > 2 * _PROMPT_END_CHARS:
            prompt = f"{prompt[:_PROMPT_END_CHARS]}\n{prompt[-_PROMPT_END_CHARS:]}"
        if names_a_subject(prompt):
            warming = Warming(self.workspace)
            warming.start()
            with self._conversation() as state:
                self._recall(state, prompt, _PROMPT_BUDGET, warming.mode(self.left() - _SEARCH_SECONDS))

    def _start(self) -> None:
        with self._conversation() as state:
            if self._field("source") not in ("resume", "fork"):
                state.told.clear()
            if self._field("source") == "fork" and self._transcript.is_file():
                state.cursor = self._transcript.stat().st_size  # The conversation that it came from covers that.
            self._recall(state, None, _ORIENTATION_BUDGET)

    def _recall(self, state: Conversation, task: str | None, budget: int, mode: Mode = "hybrid") -> None:
        reader = Reader(via="hook", mode=mode, conversation=self._name, told=set(state.told))
        pack = build(self.workspace, task, budget=budget, reader=reader)
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        if pack.text:
            self.tell(pack.text)
            state.told += reader.told.difference(state.told)

    def _close(self) -> None:
        with self._conversation() as state:
            if self._field("hook_event_name") == "PreCompact":
                state.told.clear()
            if self._transcript.is_file():
                state.cursor = self._save(state.cursor)

    def _save(self, cursor: int) -> int:
        """The handoff comes first, as it is quick and matters most. Returns the new cursor."""
        if not (self.options.handoff or self.options.capture):
            return self._transcript.stat().st_size
        from recall.hosts.hooks.handoff import compose
        from recall.hosts.hooks.transcript import read_transcript
        from recall.memories.quotations import Forgotten

        store, ledger = self.workspace.store, self._forgets()
        # The ledger's hashes cannot find every piece of a forgotten text, so all that was said before is left out.
        last_forget = max((as_utc(datetime.fromisoformat(entry.at)) for entry in ledger), default=None)
        transcript = read_transcript(self._transcript, cursor, last_forget)
        if transcript.new_turns and self.options.handoff and (text := compose(store, transcript, Forgotten(ledger))):
            saved = save_handoff(store, self._name, text)
            if self._forgets() != ledger:  # That forget may have cleaned the handoffs before this one was there.
                saved.unlink(missing_ok=True)
                return self._save(cursor)
        if transcript.new_turns and self.options.capture:
            from recall.capture import propose

            propose(self.workspace, transcript.new_turns)
        return transcript.end

    def _forgets(self) -> list[LedgerEntry]:
        stores = (self.workspace.open_store(layout).store for layout in self.workspace.layouts("all").values())
        return [entry for store in stores for entry in store.ledger if entry.action == "forget"]

    def _conversation(self) -> AbstractContextManager[Conversation]:
        return conversation(nearest_store(self.workspace).layout, self._name, self.left())

    @property
    def _name(self) -> str:
        return self._field("session_id") or self._field("transcript_path") or "unnamed"

    @property
    def _transcript(self) -> Path:
        return Path(self._field("transcript_path")).expanduser()

    def _field(self, name: str) -> str:
        value = self.event.get(name)
        return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
