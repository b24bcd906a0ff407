"""What each kind of event brings about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import StoreError
from indexer.text.plain import both_ends
from recall.api import Recall
from recall.hosts.adapters import ADAPTERS
from recall.hosts.event import HookEvent
from recall.hosts.instructions import loaded_by
from recall.interfaces.hook.options import Options

if TYPE_CHECKING:
    from recall.context.pack import Pack
    from recall.conversations.conversation import Conversation

# In tokens. All are far inside the hosts' cap of 10,000 characters.
_ORIENTATION_BUDGET, _PROMPT_BUDGET, _TOOL_BUDGET = 2000, 1000, 700
# What a search needs once the model is loaded, on a busy machine.
_SEARCH_SECONDS = 0.5


@dataclass(frozen=True)
class Hook:
    memory: Recall
    options: Options
    event: HookEvent
    tell: Callable[[str], None]
    """Adds text to the answer."""
    left: Callable[[], float]
    """Seconds until the deadline."""

    def answer(self) -> None:
        match self.event.kind:
            case "start":
                self._start()
            case "prompt":
                self._prompt()
            case "tool":
                self._tool()
            case _:
                self._save()

    def _start(self) -> None:
        if self.event.source not in ("resume", "fork"):
            self._reset()
        self._tell(self._conversation.context(budget=_ORIENTATION_BUDGET))
        if self.event.source == "fork" and self._transcript and self.memory.exists():
            # The conversation that it came from covers what was said so far.
            self._conversation.save(self._transcript, handoff=False, capture=False)

    def _prompt(self) -> None:
        prompt = self.event.prompt
        self.memory.warm()
        if not ADAPTERS[self.event.host].keeps_answers:
            self._conversation.reset()
        if self.options.capture and self.event.is_persons and self.memory.exists():
            self.tell(self._conversation.remember(prompt))
        prompt, conversation = both_ends(prompt), self._conversation
        self.memory.warm(wait=self.left() - _SEARCH_SECONDS)
        self._tell(conversation.context(prompt, budget=_PROMPT_BUDGET))
        if self.options.handoff:
            conversation.heard(prompt)

    def _tool(self) -> None:
        if self.event.failure:
            self._tell(self._conversation.about_failure(self.event.failure, budget=_TOOL_BUDGET))
        else:
            self._tell(self._conversation.about_files(self.event.files, budget=_TOOL_BUDGET))

    def _save(self) -> None:
        if self.event.kind == "compact":
            self._reset()
        elif self.event.kind == "end":
            self._conversation.end()
        if self._transcript and self.memory.exists():
            self._conversation.save(self._transcript, handoff=self.options.handoff, capture=self.options.capture)

    def _reset(self) -> None:
        cause = self.event.stamp and f"{self.event.name} {self.event.source} {self.event.stamp}"
        self._conversation.reset(cause=cause, asked_at=self.event.received)

    def _tell(self, pack: Pack) -> None:
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        self.tell(pack.text)

    @cached_property
    def _conversation(self) -> Conversation:
        folders = [Path.cwd(), *(Path(file).parent for file in self.event.files)]
        loaded = loaded_by(ADAPTERS[self.event.host], folders)
        return self.memory.conversation(self.event.conversation, loaded=loaded, wait=self.left())

    @property
    def _transcript(self) -> Path | None:
        path = Path(self.event.transcript).expanduser()
        return path if path.is_file() else None
