"""Reads a failure out of a log or a conversation, counts its repeats, and keeps its cause and fix."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import RecallError
from indexer.memory import Memory, digest
from indexer.readers.conversations import Command, Event, FileEdit, Transcript
from indexer.store.memory_file import new_id
from indexer.store.store import Store
from indexer.text import lazy_regex
from recall.memories.fields import drafted, storable
from recall.memories.forgetting import Forgotten, words_of
from recall.memories.reading import require_shareable
from recall.memories.transaction import Transaction, change
from recall.memories.writing import finish
from recall.results import Failure
from recall.stores.workspace import Workspace

_MAX_LINE_CHARS = 300
_MAX_CONTEXT = 3

_TABLE = tomllib.loads((Path(__file__).parents[1] / "data" / "capture_failures.toml").read_text("utf-8"))


def _cue(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return lazy_regex(pattern.replace("\n", "").replace("{time}", _TABLE["time"]), flags)


CUES = {name: _cue(pattern) for name, pattern in _TABLE.items() if isinstance(pattern, str)}
_SIGNS = list(map(_cue, _TABLE["signs"]))
_CLASSES = {name: _cue(pattern, re.IGNORECASE | re.MULTILINE) for name, pattern in _TABLE["classes"].items()}
_LABELS = ("Cause", "Fix")
_MAX_STEPS = 4  # With more, nobody can say which of them was the fix.
_MAX_COMMAND_CHARS = 200
_LEAST_SHARED_LETTERS = 5
# Code that is being written fails in these ways all day, and is mended by editing it.
_ROUTINE = ("test", "lint", "build", "unknown")


def failing_line(log: str) -> str | None:
    return next(iter(failing_lines(log, 1)), None)


def failing_lines(log: str, most: int) -> list[str]:
    """Return the lines that show a failure, the most telling first."""
    lines = [CUES["stamp"].sub("", line[: 4 * _MAX_LINE_CHARS]).rstrip() for line in log.splitlines()]
    lines = [line for line in lines if not CUES["harmless"].search(line)]
    found = (line for sign in _SIGNS for line in lines if sign.search(line))
    return list(dict.fromkeys(" ".join(line.split())[:_MAX_LINE_CHARS] for line in islice(found, most)))


def stable(line: str) -> str:
    """Return a failing line without what differs from one run to the next."""
    return CUES["volatile"].sub(" ", line)


def key_of(line: str) -> str:
    return "failure:" + digest(*stable(line).split())[:12]


def is_explained(failure: Memory) -> bool:
    """Return whether a recorded failure has its cause or its fix."""
    return any(line.partition(": ")[0] in _LABELS for line in failure.text.split("\n")[1:])


def classify(line: str, log: str, stage: str | None) -> str:
    """Return the class of a failure: by the line itself, else by the log's other errors, else by the stage."""
    errors = filter(_SIGNS[1].search, (each[:_MAX_LINE_CHARS] for each in log.splitlines()))
    text = "\n".join([line, *islice(errors, _MAX_CONTEXT)])
    matching = (kind for kind, pattern in _CLASSES.items() if pattern.search(text))
    return next(matching, stage if stage and stage in _CLASSES else "unknown")


def record(
    workspace: Workspace, log: str, stage: str | None, cause: str | None, fix: str | None, embed: bool, by_agent: bool
) -> Failure | None:
    """Count the failure in a log. Return None if the log shows none, or one that was forgotten.

    A failure is a proposal until someone gives its cause or fix, which is not counted as a repeat.
    """
    store = workspace.store
    log = store.redactor.text(storable(log))
    if (line := failing_line(log)) is None:
        if cause or fix:
            raise RecallError("the log shows no failure to explain; give the log of the run that failed")
        return None
    stage = " ".join(storable(stage or "").casefold().split()) or None
    kind, key = classify(line, log, stage), key_of(line)
    told = {label: " ".join(storable(text).split()) for label, text in zip(_LABELS, (cause, fix), strict=True) if text}

    def plan(transaction: Transaction) -> Stored | None:
        known = next(lookup.listing(transaction.catalog, Filter(statuses=(), key=key, own=True)), None)
        if known and by_agent:
            require_shareable(known.memory)
        if known is None:
            if not told and Forgotten(transaction.store.ledger).had_key(key):
                return None
            fields = {"text": _explained(line, told), "category": "failure", "key": key}
            tags = tuple(dict.fromkeys(filter(None, (kind, stage))))
            return transaction.put(drafted(fields | {"tags": tags}, propose=not told))
        if told:
            before = transaction.written(known)
            transaction.put(replace(before, text=_explained(before.text, told), status="active"), known)
            if known.memory.status == "archived":
                transaction.record("activate", known)
        else:
            transaction.count_repeat(known, datetime.now(UTC))
        return known

    if (stored := change(workspace, store.layout, plan)) is None:
        return None
    (saved,) = finish(workspace, store, stored, embed=embed)
    cause, fix = (next(iter(re.findall(rf"^{label}: (.+)", saved.text, re.MULTILINE)), None) for label in _LABELS)
    return Failure(saved.id, kind, line, saved.seen_count, cause, fix, saved.status)


def _explained(text: str, told: dict[str, str]) -> str:
    """Put the cause and the fix in lines of the text, where searches find them and an editor can change them."""
    kept = [line for line in text.split("\n") if line.partition(": ")[0] not in told]
    return "\n".join([*kept, *(f"{label}: {value}" for label, value in told.items())])


def telling_words(words: Iterable[str]) -> set[str]:
    """Return the words that set an error apart from others."""
    return {word for word in words if not CUES["boilerplate"].fullmatch(word)}


def fixed_in(workspace: Workspace, conversation: Transcript, said: Sequence[Memory]) -> list[Memory]:
    """Return a draft for each failure that was fixed. A learning among `said` from that time may be its cause."""
    drafts = {}
    for failure, steps, until in _fixed(conversation.events):
        learnt = [each.text for each in said if each.category == "learning" and _is_between(each, failure.time, until)]
        if draft := _draft(workspace.store, conversation, failure, steps, learnt):
            drafts[draft.key] = draft
    return list(drafts.values())


def _fixed(events: Sequence[Event]) -> Iterator[tuple[Command, list[Command | FileEdit], datetime | None]]:
    """Yield each command's last failure before it passed, the steps in between, and when the next one failed."""
    failed: dict[str, tuple[Command, list[Command | FileEdit]]] = {}
    for at, event in enumerate(events):
        if isinstance(event, Command) and (event.failed is None or _only_looks(event)):
            continue
        if isinstance(event, Command) and event.failed:
            failed[event.command] = (event, [])
        elif isinstance(event, Command | FileEdit):
            for command, (failure, steps) in list(failed.items()):
                # It may pass in a longer form, as with a variable before it or a flag after it.
                passes = isinstance(event, Command) and f" {command} " in f" {event.command} "
                steps += [event] * (not isinstance(event, Command) or event.command != command)
                if passes:
                    later = (each.time for each in events[at:] if isinstance(each, Command) and each.failed)
                    yield failure, steps, next(later, None)
                    del failed[command]


def _only_looks(command: Command) -> bool:
    first_line = command.command.partition("\n")[0]
    return all(CUES["looks"].match(part.strip()) for part in re.split(r"&&|;", first_line) if part.strip())


def _is_between(memory: Memory, start: datetime | None, end: datetime | None) -> bool:
    return bool(memory.created and start and start <= memory.created and (end is None or memory.created < end))


def _speaks_of(sentence: str, subjects: Sequence[str]) -> bool:
    """Return whether a word of the sentence is in one of them, if only as "cairo" is in "libcairo2"."""
    known = " ".join(subjects).casefold()
    return any(len(word) >= _LEAST_SHARED_LETTERS and word in known for word in telling_words(words_of(sentence)))


def _draft(
    store: Store, conversation: Transcript, failure: Command, steps: Sequence[Command | FileEdit], learnt: Sequence[str]
) -> Memory | None:
    files = tuple(dict.fromkeys(store.layout.name_of(step.path) for step in steps if isinstance(step, FileEdit)))
    commands = list(dict.fromkeys(step.command for step in steps if isinstance(step, Command)))
    if not 0 < len(files) + len(commands) <= _MAX_STEPS or any(len(each) > _MAX_COMMAND_CHARS for each in commands):
        return None
    log = store.redactor.text(storable(failure.output))
    if (line := failing_line(log)) is None:
        return None
    kind = classify(line, log, None)
    # A routine failure that edits mended is the task itself. Any other may have come up on the way to another finding.
    is_the_task = kind in _ROUTINE and not commands
    cause = next((text for text in learnt if is_the_task or _speaks_of(text, [line, *commands, *files])), "")
    if is_the_task and not cause:
        return None
    fix = "; ".join([*(f"ran `{' '.join(each.split())}`" for each in commands), *(f"edited {each}" for each in files)])
    created, key = failure.time or datetime.now(UTC), key_of(line)
    return Memory(
        id=new_id(created, key),
        text=storable("\n".join([line, *[f"Cause: {cause}"] * bool(cause), f"Fix: {fix}"])),
        category="failure",
        key=key,
        tags=(kind,),
        files=files,
        created=created,
        status="proposed",
        evidence=(f"seen in {conversation.id}",) if conversation.id else (),
    )
