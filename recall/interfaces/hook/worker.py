"""The process that does the hook's work. It answers on standard output, and fails with a line on standard error."""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from indexer import native
from indexer.errors import BusyError, RecallError, StoreError
from indexer.text.plain import both_ends
from recall.api import Recall
from recall.hosts import HOSTS
from recall.hosts.events import HookEvent
from recall.hosts.host import Answer
from recall.interfaces.hook import Options, parse

if TYPE_CHECKING:
    from recall.context.items import Pack
    from recall.conversations.conversation import Conversation

# In tokens. Even the first two together are inside the hosts' cap of 10,000 characters.
ORIENTATION_BUDGET, PROMPT_BUDGET, _TOOL_BUDGET = 2000, 1000, 700
# What a search needs once the model is loaded, on a busy machine.
_SEARCH_SECONDS = 0.5
# If the work is not done this close to the deadline, it will not be.
_LAST_SECONDS = 0.15
# This long after it, the watchdog that should have ended this process is gone. One that lingers was left on purpose.
_ORPHAN_SECONDS, _LINGERING_SECONDS = 1, 180
_NOT_KEPT = "Recall could not save anything from this prompt; `recall doctor` says why."
_PASS_ON = "Show the user this from Recall, word for word: {}"


def work(event: HookEvent, ends_at: str, lingers: str, *arguments: str) -> NoReturn:
    gc.disable()  # It lives for seconds, most of them spent on imports.
    wire = os.dup(1)
    os.dup2(2, 1)  # Whatever a library prints must not reach the host.
    native.probing = True
    options, spare = parse(arguments), _LINGERING_SECONDS if lingers == "True" else _ORPHAN_SECONDS
    memory = Recall(options.store, model=options.model, create=False, background="process")

    def left() -> float:
        return float(ends_at) - time.time()

    def send(answer: Answer) -> None:
        with suppress(OSError), open(wire, "wb", closefd=False) as pipe:  # The watchdog may have left it to finish.
            pipe.write(json.dumps(answer).encode() + b"\n")

    # An index that takes longer than the deadline to build would otherwise never be built.
    threading.Timer(left() - _LAST_SECONDS, partial(memory.catch_up, always=True)).start()
    threading.Timer(left() + spare, os._exit, [1]).start()
    try:
        if options.namespace is not None:
            memory = memory.namespace(options.namespace)
            memory.create()
        Hook(memory, options, event, send, left).answer()
        with suppress(OSError):
            HOSTS[event.host].answered(options.stores(Path.cwd())[0].state).touch()
        memory.catch_up()
    except Exception as error:
        message = str(error) if isinstance(error, RecallError) else f"{type(error).__name__}: {error}"
        try:
            os.write(2, f"\n{' '.join(message.split())}\n".encode("utf-8", "replace"))
        except OSError:
            options.report(Path.cwd(), [f"{event.name} failed: {message}"])
        os._exit(1)
    os._exit(0)


class Hook:
    """What each kind of event brings about. It calls `send` with its answer each time that grows."""

    def __init__(
        self,
        memory: Recall,
        options: Options,
        event: HookEvent,
        send: Callable[[Answer], None],
        left: Callable[[], float],
    ) -> None:
        self._memory, self._host = memory.for_agent(event.via), HOSTS[event.host]
        self._options, self._event = options, event
        self._send, self._left, self._texts = send, left, list[str]()

    def answer(self) -> None:
        steps = {"start": self._start, "prompt": self._prompt, "action": self._action, "tool": self._tool}
        if self._event.kind not in steps:
            self._save()
        else:
            with self._memory.head_start(model=self._event.kind == "prompt"):
                steps[self._event.kind]()

    def _start(self) -> None:
        # Copilot says "new" while it is already sending the first prompt, and what that is told must stay told.
        if self._event.source not in ("resume", "fork", "new"):
            self._reset()
        self._tell_pack(self._chat.context(budget=ORIENTATION_BUDGET))
        if self._memory.exists() and self._options.capture:
            self._tell(self._chat.offer())
        if self._event.source == "fork" and self._transcript and self._memory.exists():
            # The conversation that it came from covers what was said so far.
            self._chat.save(self._transcript, handoff=False, capture=False)

    def _prompt(self) -> None:
        if not self._host.keeps_answers:
            self._chat.reset()
        if self._options.capture and self._event.may_keep:
            self._keep()
        # Past the deadline nobody waits any longer, so nothing may count as told.
        if self._event.speaker == "guest" or self._left() <= 0:
            return
        self._memory.warm()
        if self._transcript and (summary := self._host.compaction_in(self._transcript)):
            self._chat.reset(cause=summary, compacted=True)
        self._orient_again()
        prompt = both_ends(self._event.prompt)
        self._memory.warm(wait=self._left() - _SEARCH_SECONDS)
        self._tell_pack(self._chat.context(prompt, budget=PROMPT_BUDGET))
        if self._options.handoff:
            self._chat.heard(prompt)

    def _keep(self) -> None:
        """Write down what the user asks before anything slow happens. It waits for any other writer."""
        while True:
            try:
                return self._tell(self._chat.remember(self._event.prompt, by_guest=self._event.speaker == "guest"))
            except (RecallError, OSError) as error:
                if not isinstance(error, BusyError) or self._left() < -_LINGERING_SECONDS / 2:
                    self._send(Answer(notice=_NOT_KEPT))
                    raise

    def _action(self) -> None:
        reason = self._chat.before(self._event.command, self._event.files, Path.cwd())
        self._send(Answer(notice="\n".join(self._chat.notices), denial=reason))

    def _tool(self) -> None:
        self._orient_again()
        if self._event.remembered:
            self._tell(self._chat.offer(self._event.remembered))
        elif self._event.failure:
            self._tell_pack(self._chat.about_failure(self._event.failure, budget=_TOOL_BUDGET))
        else:
            self._tell_pack(self._chat.about_files(self._event.files, budget=_TOOL_BUDGET))

    def _save(self) -> None:
        if self._event.kind == "compact":
            self._reset()
        elif self._event.kind == "end":
            self._chat.end()
        if self._transcript and self._memory.exists():
            self._chat.save(self._transcript, handoff=self._options.handoff, capture=self._options.capture)

    def _orient_again(self) -> None:
        """Most hosts have no event after a compaction, so the next one brings the orientation."""
        if self._chat.is_compacted():
            self._tell_pack(self._chat.context(budget=ORIENTATION_BUDGET))

    def _reset(self) -> None:
        event = self._event
        cause = event.stamp and f"{event.name} {event.source} {event.stamp}"
        self._chat.reset(cause=cause, asked_at=event.received, compacted=event.kind == "compact")

    def _tell_pack(self, pack: Pack) -> None:
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        self._tell(pack.text, pack.hint)

    def _tell(self, *texts: str) -> None:
        self._texts += filter(None, texts)
        notice = "\n".join(self._chat.notices)
        relayed = [_PASS_ON.format(notice)] if notice and not self._host.shows_notices else []
        self._send(Answer("\n".join(self._texts + relayed), notice))

    @cached_property
    def _chat(self) -> Conversation:
        loaded = self._host.loaded(Path.cwd(), [Path(file).parent for file in self._event.files])
        wait = self._left() + _LINGERING_SECONDS  # The watchdog ends the wait of a worker that may not linger.
        return self._memory.conversation(self._event.conversation, loaded=loaded, wait=wait)

    @property
    def _transcript(self) -> Path | None:
        path = Path(self._event.transcript).expanduser()
        return path if path.is_file() else None


if __name__ == "__main__":
    work(HookEvent(*json.loads(sys.stdin.buffer.read())), *sys.argv[1:])
