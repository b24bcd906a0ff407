"""What each event brings about."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.errors import StoreError
from recall.api import Recall
from recall.hosts.hooks.options import Options

if TYPE_CHECKING:
    from recall.agents.conversation import Conversation

# In tokens. Both are far inside the host's cap of 10,000 characters.
_ORIENTATION_BUDGET, _PROMPT_BUDGET = 2000, 1000
# A longer prompt is mostly something pasted, and the question stands at one of its ends.
_PROMPT_END_CHARS = 4000
# What a search needs once the model is loaded, on a busy machine.
_SEARCH_SECONDS = 0.5


@dataclass(frozen=True)
class Hook:
    memory: Recall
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
            case "PreCompact" | "SessionEnd" if self.memory.exists():
                self._close()

    def _prompt(self) -> None:
        prompt = self._field("prompt")
        if len(prompt) > 2 * _PROMPT_END_CHARS:
            prompt = f"{prompt[:_PROMPT_END_CHARS]}\n{prompt[-_PROMPT_END_CHARS:]}"
        self.memory.warm()
        with self._conversation() as conversation:
            self.memory.warm(wait=self.left() - _SEARCH_SECONDS)
            self._recall(conversation, prompt, _PROMPT_BUDGET)
            if self.options.handoff:
                conversation.heard(prompt)

    def _start(self) -> None:
        with self._conversation() as conversation:
            if self._field("source") not in ("resume", "fork"):
                conversation.reset()
            if self._field("source") == "fork" and self._transcript.is_file():
                conversation.skip_to(self._transcript.stat().st_size)  # The conversation that it came from covers that.
            self._recall(conversation, None, _ORIENTATION_BUDGET)

    def _recall(self, conversation: Conversation, task: str | None, budget: int) -> None:
        pack = conversation.context(task, budget=budget)
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        if pack.text:
            self.tell(pack.text)

    def _close(self) -> None:
        from recall.hosts.hooks.transcript import read_transcript

        handoff, capture = self.options.handoff, self.options.capture
        with self._conversation() as conversation:
            if self._field("hook_event_name") == "PreCompact":
                conversation.reset()
            else:
                conversation.end()
            if not self._transcript.is_file():
                return
            if handoff or capture:
                conversation.save(partial(read_transcript, self._transcript), handoff=handoff, capture=capture)
            else:
                conversation.skip_to(self._transcript.stat().st_size)

    def _conversation(self) -> AbstractContextManager[Conversation]:
        return self.memory.conversation(self._name, wait=self.left())

    @property
    def _name(self) -> str:
        return self._field("session_id") or self._field("transcript_path") or "unnamed"

    @property
    def _transcript(self) -> Path:
        return Path(self._field("transcript_path")).expanduser()

    def _field(self, name: str) -> str:
        value = self.event.get(name)
        return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
