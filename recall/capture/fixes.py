"""Finds the commands that failed and later passed, and what the agent did in between."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from indexer.memory import Memory
from indexer.readers.conversations.transcript import Command, Event, FileEdit, Transcript
from indexer.store.memory_file import new_id
from indexer.store.store import Store
from recall.capture.failures import classify, failing_line, key_of, telling_words, words_of
from recall.memories.fields import storable
from recall.stores.workspace import Workspace

_MAX_STEPS = 4  # With more, nobody can say which of them was the fix.
_MAX_COMMAND_CHARS = 200
_LEAST_SHARED_LETTERS = 5
# Code that is being written fails in these ways all day, and is mended by editing it.
_ROUTINE = ("test", "lint", "build", "unknown")
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|less|grep|rg|find|fd|wc|pwd|cd|which|echo|env|ps|stat|tree|diff|test|sleep|apply_patch|sed -n"
    r"|git (?:status|diff|log|show|blame|branch)|\S+ (?:list|show|--version|--help))(?:\s|$)"
)


def from_conversation(workspace: Workspace, conversation: Transcript, said: Sequence[Memory]) -> list[Memory]:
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
    return all(_LOOKS.match(part.strip()) for part in re.split(r"&&|;", first_line) if part.strip())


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
