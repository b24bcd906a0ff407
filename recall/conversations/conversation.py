"""One conversation of an agent: it is told nothing twice, and leaves a handoff and proposals behind."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from indexer.text.headings import shortened
from recall.arguments import DEFAULT_BUDGET, Strings, strings
from recall.context.items import Item, mark_of
from recall.context.log import log_answer, log_pack
from recall.context.pack import Pack, Reader, build, fitted_pack
from recall.context.render import escape
from recall.conversations.state import RecentPrompts, locked_state
from recall.examples import names_a_subject
from recall.results import Mode
from recall.stores.warming import Warming
from recall.stores.workspace import Workspace

_MOST_NAMED, _NAMED_BYTES = 5, 300


class Conversation:
    """`Recall.conversation` makes one. Its state is on disk, so each hook's process can have its own."""

    def __init__(
        self, workspace: Workspace, warming: Warming, via: str, name: str, loaded: Iterable[Path], wait: float
    ) -> None:
        self._workspace, self._warming, self._via, self._name, self._wait = workspace, warming, via, name, wait
        self._store = workspace.nearest_store
        self._prompts = RecentPrompts(self._store, name)
        self._loaded = self._names_of(loaded)

    def context(self, task: str | None = None, *, budget: int = DEFAULT_BUDGET) -> Pack:
        """Return what bears on a prompt, or without one an orientation, less what has been told already."""
        previous = self._prompts.before(task or "")
        if task is not None and not names_a_subject(task):
            log_pack(self._workspace, self._via, Pack(status="none"), task, why="no subject", is_overheard=True)
            return Pack(status="none")
        with self._reader(self._warming.mode("hybrid") if task else "hybrid") as reader:
            return build(self._workspace, task, previous=previous, budget=budget, reader=reader)

    def about_files(self, files: Strings, *, budget: int = DEFAULT_BUDGET) -> Pack:
        """Return what is known about files that the agent has just read or changed."""
        from recall.conversations.tool_use import about_file

        paths = [self._workspace.layout.name_given(file) for file in strings(files)]
        return self._pack(
            lambda reader, now: [item for path in paths for item in about_file(self._workspace, path, reader, now)],
            budget,
        )

    def about_failure(self, output: str, *, budget: int = DEFAULT_BUDGET) -> Pack:
        """Return the known cause and fix of the failure in a command's output."""
        from recall.conversations.tool_use import about_failure

        return self._pack(lambda reader, now: about_failure(self._workspace, output, reader, now), budget)

    def remember(self, prompt: str) -> str:
        """Save what the person's own prompt asks to be remembered, and return the lines that tell the agent so."""
        from recall.capture.requests import asked_to_remember, has_cue

        if not has_cue(prompt):
            return ""
        from recall.memories.writing import add

        # One sentence can show that the next holds a secret, so the whole prompt is masked. Where that masks no
        # more, a fact is passed on as it was typed, by which `add` tells facts about two addresses apart.
        masked = self._store.redactor.text
        typed = {masked(fact): fact for fact in asked_to_remember(prompt)}
        facts = [typed.get(fact, fact) for fact in asked_to_remember(masked(prompt))]
        saved = [add(self._workspace, {"text": fact, "category": "note"}, propose=False, embed=False) for fact in facts]
        # These match the prompt word for word, and would crowd out the answer to the rest of it.
        self._loaded += self._names_of(Path(each.path) for each in saved if not each.repeat)
        with self._reader() as reader:
            news = [each for each in saved if mark_of(f"saved {each.id}") not in reader.told]
            reader.told.update(mark_of(text) for each in news for text in (f"saved {each.id}", each.text))
        lines = [escape(f"- [id {each.id}] {shortened(each.text, _NAMED_BYTES)}") for each in news[:_MOST_NAMED]]
        heading = "Recall has saved what the user asked to be remembered, so do not save it again:"
        if text := "\n".join([heading, *lines]) if lines else "":
            log_answer(self._store.layout, self._via, text)
        return text

    def heard(self, prompt: str) -> None:
        """Keep a prompt for a while, redacted, so that `context` can tell what the next ones refer to."""
        self._prompts.add(prompt)

    def end(self) -> None:
        """Delete the prompts that were kept."""
        self._prompts.clear()

    def reset(self, *, cause: str = "", asked_at: float = math.inf) -> None:
        """Let everything be told again, as the agent's context has been cleared or compacted.

        A hook that is registered twice asks twice, and must not undo what it has just told. So a request is passed
        over if it names the same `cause` as the last one, or was made before the last one was carried out.
        """
        with locked_state(self._store.layout, self._name, self._wait) as state:
            if not asked_at <= state.reset_at <= time.time() and mark_of(cause) not in state.told:
                state.told, state.reset_at = [mark_of(cause)] if cause else [], time.time()

    def save(self, transcript: Path, *, handoff: bool = True, capture: bool = True) -> None:
        """Write a handoff, and propose memories from the part of the transcript that no earlier save has read."""
        from recall.conversations.saving import save

        # Saving has a state and a lock of its own, so that a long save does not hold up the next prompt.
        with locked_state(self._store.layout, f"saving {self._name}", self._wait) as state:
            state.cursor = save(self._workspace, self._name, transcript, state.cursor, handoff=handoff, capture=capture)

    def _names_of(self, files: Iterable[Path]) -> tuple[str, ...]:
        paths, layouts = [str(file.resolve()) for file in files], self._workspace.layouts("all").values()
        return tuple({layout.name_of(path) for layout in layouts for path in paths})

    def _pack(self, gather: Callable[[Reader, datetime], list[Item]], budget: int) -> Pack:
        with self._reader("keyword") as reader:
            pack = fitted_pack(Pack(status="none", items=gather(reader, datetime.now(UTC))), budget, reader)
        if pack.items:  # Agents use tools so often that the silent answers would fill the log.
            log_pack(self._workspace, self._via, pack)
        return pack

    @contextmanager
    def _reader(self, mode: Mode = "hybrid") -> Iterator[Reader]:
        """Hold the conversation's state, and keep what the reader has been told by the end."""
        with locked_state(self._store.layout, self._name, self._wait) as state:
            told = set(state.told)
            yield Reader(via=self._via, mode=mode, conversation=self._name, told=told, loaded=self._loaded)
            state.told = [mark for mark in state.told if mark in told] + sorted(told.difference(state.told))
