"""One conversation of an agent: it is told nothing twice, and leaves a handoff and proposals behind."""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.durable import Lock, delete, move, write_draft
from indexer.errors import StoreError
from indexer.memory import digest
from indexer.store.layout import Layout
from indexer.store.logs import read_log
from indexer.store.store import Store
from indexer.text.headings import shortened
from recall.arguments import DEFAULT_BUDGET, Strings, masking_errors, strings
from recall.context.items import Item, Pack, mark_of, render
from recall.context.log import log_answer, log_pack
from recall.context.pack import Reader, build, fitted_pack
from recall.examples import names_a_subject
from recall.stores.workspace import Workspace

if TYPE_CHECKING:
    from recall.conversations.keeping import Keeper

_STOPPED = (
    "Recall has stopped this call, as it matches a rule that the user approved. Follow the rule. If it does not apply "
    "here, or the user has asked for an exception, make the same call again and it will go through."
)
_SHORT_HINT = "Recall may hold more on this; search it in your own words if that would help. Nearest: {}"
# After this many hints that no search has followed, the next few are left out.
_IGNORED_HINTS, _PAUSE = 2, 5
_UNORIENTED, _HINTED = "compacted", "hinted"
# Far more than anyone resumes.
KEPT_CONVERSATIONS = 500
# More than a model's context holds.
_MOST_MARKS = 5000
_KEPT_PROMPTS, _PROMPT_SECONDS, _PROMPT_BYTES = 3, 2 * 3600, 600


@masking_errors
class Conversation:
    """`Recall.conversation` makes one. Its state is on disk, so each hook's process can have its own."""

    def __init__(self, workspace: Workspace, via: str, name: str, loaded: Iterable[Path], wait: float) -> None:
        self._workspace, self._via, self._name, self._wait = workspace, via, name, wait
        self._store = workspace.nearest_store
        self._prompts = RecentPrompts(self._store, name)
        self._loaded = self._names_of(loaded)
        self.notices: list[str] = []
        """The lines that the calls so far have for the user."""

    def context(self, task: str | None = None, *, budget: int = DEFAULT_BUDGET, log: bool = True) -> Pack:
        """Return what bears on a prompt, or without one an orientation, less what has been told already.

        Without `log` it is a trial, as if nothing had been told yet, and leaves no trace.
        """
        previous = self._prompts.before(task or "")
        if task is not None and not names_a_subject(task):
            if log:
                log_pack(self._workspace, self._via, Pack(status="none"), task, why="no subject", is_overheard=True)
            return Pack(status="none")
        trial = Reader(is_logged=False, conversation=self._name, loaded=self._loaded)
        with self._reader() if log else nullcontext(trial) as reader:
            reader.told.difference_update([] if task else [_UNORIENTED])
            return build(self._workspace, task, previous=previous, budget=budget, reader=reader)

    def is_compacted(self) -> bool:
        """Return whether it has been compacted, and has had no orientation since."""
        return _UNORIENTED in _read(_state_file(self._store.layout, self._name)).told

    def before(self, command: str = "", files: Strings = (), folder: Path | None = None) -> str:
        """Return why a tool call should be stopped, or nothing. The same call is stopped only once."""
        from recall.conversations.actions import Action
        from recall.conversations.tool_use import stopping

        action = Action(command, [str(Path(file).absolute()) for file in strings(files)], folder or Path.cwd())
        with self._reader() as reader:
            rules = stopping(self._workspace, action, reader.told)
        if not rules:
            return ""
        self.notices.append(f"Recall stopped a tool call once, for the rule {', '.join(each.id for each in rules)}.")
        pack = Pack(status="hits", text=f"{_STOPPED}\n{render(rules)}", items=rules)
        log_pack(self._workspace, self._via, pack)
        return pack.text

    def about_files(self, files: Strings, *, budget: int = DEFAULT_BUDGET) -> Pack:
        """Return what is known about files that the agent has just read or changed."""
        from recall.conversations.tool_use import about_files

        paths = [self._workspace.layout.name_given(file) for file in strings(files)]
        return self._pack(partial(about_files, self._workspace, paths), budget)

    def about_failure(self, output: str, *, budget: int = DEFAULT_BUDGET) -> Pack:
        """Return the known cause and fix of the failure in a command's output."""
        from recall.conversations.tool_use import about_failure

        return self._pack(partial(about_failure, self._workspace, output), budget)

    def remember(self, prompt: str, *, by_guest: bool = False) -> str:
        """Keep or end what a person's own prompt asks for, and return the lines that tell the agent so.

        What a guest says, who is not the agent's owner, is only proposed.
        """
        from recall.capture.requests import has_cue, wording

        if not has_cue(prompt):
            return ""
        if (reply := wording("reply").fullmatch(prompt)) and not by_guest:
            return self._keep(lambda keeper, state: keeper.settle(state.offer, confirms=bool(reply["yes"])))
        return self._keep(lambda keeper, _: keeper.keep(prompt, by_guest=by_guest))

    def offer(self, ids: Strings | None = None) -> str:
        """Ask the user to confirm the rules with these ids, or else those that they have lately stated."""
        if ids is not None:
            return self._keep(lambda keeper, state: keeper.show_rules(strings(ids), state.offer))
        return self._keep(lambda keeper, _: keeper.remind())

    def heard(self, prompt: str) -> None:
        """Keep a prompt for a while, redacted, so that `context` can tell what the next ones refer to."""
        self._prompts.add(prompt)

    def end(self) -> None:
        """Delete the prompts that were kept."""
        self._prompts.clear()

    def reset(self, *, cause: str = "", asked_at: float = math.inf, compacted: bool = False) -> None:
        """Let everything be told again, as the agent's context has been cleared or compacted.

        A hook that is registered twice asks twice, and must not undo what it has just told. So a request is passed
        over if it names the same `cause` as the last one, or was made before the last one was carried out.
        """
        with locked_state(self._store.layout, self._name, self._wait) as state:
            if not asked_at <= state.reset_at <= time.time() and mark_of(cause) not in state.told:
                state.told, state.reset_at = [mark_of(cause)] * bool(cause) + [_UNORIENTED] * compacted, time.time()

    def save(self, transcript: Path, *, handoff: bool = True, capture: bool = True) -> None:
        """Write a handoff, and propose memories from the part of the transcript that no earlier save has read."""
        from recall.conversations.saving import save

        # Saving has a state and a lock of its own, so that a long save does not hold up the next prompt.
        with locked_state(self._store.layout, f"saving {self._name}", self._wait) as state:
            state.cursor = save(self._workspace, self._name, transcript, state.cursor, handoff=handoff, capture=capture)

    def _keep(self, work: Callable[[Keeper, State], None]) -> str:
        from recall.conversations.keeping import Keeper

        keeper = Keeper(self._workspace)
        with locked_state(self._store.layout, self._name, self._wait) as state:
            work(keeper, state)
            # A hook that is registered twice finds its own work done, and has nothing to add.
            marks = [mark_of(f"kept {each.id}") for each in keeper.written + keeper.reminded]
            if marks and set(marks) <= set(state.told) and state.offer.keys() == keeper.offer.keys():
                return ""
            state.offer = keeper.offer or state.offer
            state.told += marks + [mark_of(each.text) for each in keeper.written]
        # These match the prompt word for word, and would crowd out the answer to the rest of it.
        self._loaded += self._names_of(Path(each.path) for each in keeper.written if each.seen_count == 1)
        self.notices += keeper.for_user
        if text := "\n".join(keeper.for_agent):
            log_answer(self._store.layout, self._via, text)
        return text

    def _tempered(self, state: State, told: set[str], hint: str, titles: Sequence[str]) -> str:
        """Return a hint whole the first time, and later only its new titles, unless hints are being ignored."""
        new = [title for title in titles if mark_of(f"hint {title}") not in told]
        if _HINTED in told and not new:
            return ""
        if len(state.hints) >= _IGNORED_HINTS and state.withheld < _PAUSE and not self._has_searched(state.hints[0]):
            state.withheld += 1
            return ""
        state.hints, state.withheld = [*state.hints, time.time()][-_IGNORED_HINTS:], 0
        hint = _SHORT_HINT.format(", ".join(f"“{title}”" for title in new)) if _HINTED in told else hint
        told.update([_HINTED], (mark_of(f"hint {title}") for title in new))
        return hint

    def _has_searched(self, since: float) -> bool:
        """A search does not say which conversation it comes from, so any agent's counts."""
        asked = (each for each in read_log(self._store.layout, "recalls") if each.get("via") not in ("hook", self._via))
        return any(datetime.fromisoformat(each["at"]).timestamp() >= int(since) for each in asked)

    def _names_of(self, files: Iterable[Path]) -> tuple[str, ...]:
        paths, layouts = [str(file.resolve()) for file in files], self._workspace.layouts("all").values()
        return tuple({layout.name_of(path) for layout in layouts for path in paths})

    def _pack(self, gather: Callable[[Reader, datetime], list[Item]], budget: int) -> Pack:
        with self._reader() as reader:
            pack = fitted_pack(Pack(status="none", items=gather(reader, datetime.now(UTC))), budget, reader)
        if pack.items:  # Agents use tools so often that the silent answers would fill the log.
            log_pack(self._workspace, self._via, pack)
        return pack

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        """Hold the conversation's state, and keep what the reader has been told by the end."""
        with locked_state(self._store.layout, self._name, self._wait) as state:
            told = set(state.told)
            reader = Reader(via=self._via, conversation=self._name, told=told, loaded=self._loaded)
            yield replace(reader, tempered=partial(self._tempered, state, told))
            state.told = [mark for mark in state.told if mark in told] + sorted(told.difference(state.told))


@dataclass
class State:
    told: list[str] = field(default_factory=list)
    """The marks of what it has been told since it was last compacted."""
    cursor: str = ""
    """The id of the last turn of its transcript that has been read."""
    reset_at: float = 0.0
    """When `told` was last emptied, in seconds since the epoch."""
    offer: dict[str, list[str]] = field(default_factory=dict)
    """What the user was last shown, and may confirm or undo."""
    hints: list[float] = field(default_factory=list)
    """When each of the last few hints was given."""
    withheld: int = 0
    """Hints that have been left out since."""


@contextmanager
def locked_state(layout: Layout, name: str, wait: float) -> Iterator[State]:
    """One hook at a time has it, since a hook that is registered twice runs twice at once."""
    folder = (path := _state_file(layout, name)).parent
    if path.with_suffix(".lock").is_symlink():
        raise StoreError(f"{folder} holds a link, which Recall does not follow in a store; delete the folder")
    with Lock(path.with_suffix(".lock"))(max(0.0, wait)):
        state, is_new = _read(path), not path.exists()
        before = json.dumps(vars(state))
        yield state
        del state.told[:-_MOST_MARKS]
        if (after := json.dumps(vars(state))) != before or is_new:
            # It is not flushed, which would hold up every prompt. After a power cut, things are only told again.
            move(write_draft(path, after), path)
    if is_new:
        _prune(folder)


def _state_file(layout: Layout, name: str) -> Path:
    return layout.state / "conversations" / f"{digest(name)}.json"


def _read(path: Path) -> State:
    with suppress(OSError, ValueError, TypeError):
        state = State(**json.loads(path.read_bytes()))
        if all(type(getattr(state, key)) is type(value) for key, value in vars(State()).items()):
            return state
    return State()


def _prune(folder: Path) -> None:
    with suppress(OSError):  # Another hook is doing the same.
        if len(os.listdir(folder)) > KEPT_CONVERSATIONS:
            paths = sorted(folder.iterdir(), key=lambda path: path.lstat().st_mtime, reverse=True)
            old = set(list(dict.fromkeys(path.stem for path in paths))[KEPT_CONVERSATIONS:])
            delete(*(path for path in paths if path.stem in old))


class RecentPrompts:
    """The last few prompts, redacted. Each is a file among the logs, which `forget` and new redaction rules delete.

    A file is never rewritten, so a hook that runs during a `forget` cannot put an earlier prompt back.
    """

    def __init__(self, store: Store, conversation: str) -> None:
        self._store, self._prefix = store, f"prompt-{digest(conversation)[:16]}"

    def before(self, prompt: str) -> list[str]:
        """Return those that led up to `prompt`, which a hook that is registered twice may have added already."""
        prompts = self.read()
        return prompts[:-1] if prompts and prompts[-1] == self._brief(prompt) else prompts

    def read(self) -> list[str]:
        """Return them oldest first, after deleting the expired ones of every conversation."""
        prompts = []
        for path in sorted(self._store.layout.logs.glob("prompt-*")):
            with suppress(OSError):
                if abs(time.time() - path.stat().st_mtime) > _PROMPT_SECONDS:
                    path.unlink()
                elif path.name.startswith(self._prefix):
                    prompts.append(path.read_text("utf-8", "replace"))
        return prompts

    def add(self, prompt: str) -> None:
        if not (text := self._brief(prompt)) or self.read()[-1:] == [text]:
            return
        with suppress(OSError):
            self._store.layout.logs.mkdir(parents=True, exist_ok=True)
            (self._store.layout.logs / f"{self._prefix}-{time.time_ns()}.txt").write_text(text, "utf-8")
            delete(*self._files()[:-_KEPT_PROMPTS])

    def clear(self) -> None:
        with suppress(OSError):
            delete(*self._files())

    def _brief(self, prompt: str) -> str:
        # Cutting comes last, since half of a secret is no longer recognised.
        return shortened(self._store.redactor.text(prompt), _PROMPT_BYTES)

    def _files(self) -> list[Path]:
        return sorted(self._store.layout.logs.glob(f"{self._prefix}-*"))
