"""What the parsers of all hosts share: building a conversation, and telling speech from what hosts wrap around it."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from indexer.readers.conversations.transcript import Command, Event, FileEdit, Todo, Transcript, Turn
from indexer.readers.source_file import tidy
from indexer.readers.values import as_items, as_text
from indexer.text.dates import parse_time

_WRAPPER = re.compile(
    r"<(recalled-memories|system[-_](?:reminder|notification)|task-notification|user-prompt-submit-hook|ide_\w{1,30}"
    r"|command-(?:name|message|args|contents)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|(?:hook|session|environment)_context|user_(?:instructions|info|shell_command)|attached_files|turn_aborted)"
    r"(?=[\s>])"
)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]")

Record = dict[str, Any]

# The names of tools, in lower case and without underscores.
_SHELLS = ("bash", "powershell", "shell", "shellcommand", "runshellcommand", "exec", "execcommand", "runterminalcmd")
_EDITORS = ("edit", "multiedit", "notebookedit", "write", "writefile", "create", "replace", "strreplace")
_PLANNERS = ("todowrite", "writetodos", "updateplan")
_CLOSED = ("completed", "cancelled", "deleted")

_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_EXIT_CODE = re.compile(r"(?:^Exit [Cc]ode:?|\b(?:exited|completed) with (?:exit )?code) (\d+)", re.MULTILINE)
_OUTPUT_END_CHARS = 10_000  # A failure shows at one end of a long output.


def spoken(text: str) -> str:
    """Return the text without injected context, reminders and command output."""
    return _INTERRUPTED.sub("", _without_wrappers(tidy(text))).strip()


def between(text: str, tag: str) -> str | None:
    """Return what the first element with this tag holds, or None if there is none."""
    inner, closer, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inner.strip() if closer else None


def _without_wrappers(text: str) -> str:
    """An unclosed wrapper that starts a line was cut short. Within a line, it is someone naming the tag."""
    kept, position = [], 0
    unclosed: set[str] = set()
    for opener in _WRAPPER.finditer(text):
        if opener.start() < position:
            continue
        closer = f"</{opener[1]}>"
        end = -1 if closer in unclosed else text.find(closer, opener.end())
        if end >= 0 or opener.start() == position or text[opener.start() - 1] == "\n":
            kept.append(text[position : opener.start()])
            position = end + len(closer) if end >= 0 else len(text)
        else:
            unclosed.add(closer)
    return "".join(kept) + text[position:]


def at(value: Any, *keys: str) -> Any:
    """Return the value under these keys, or None if a record has another shape than expected."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str:
    return as_text(at(value, *keys)) or ""


def texts_of(content: Any, kinds: tuple[str | None, ...] = ("text",)) -> list[str]:
    """Return the text of a message's content, which is a string or a list of strings and blocks."""
    blocks = (block for block in as_items(content) if isinstance(block, str) or at(block, "type") in kinds)
    return [text_at(block) or text_at(block, "text") for block in blocks]


class Parser(ABC):
    """Builds one conversation from a host's records, and skips those that it does not know."""

    appends: ClassVar[bool] = True
    """Whether a record never changes an earlier turn, so that reading can resume where it ended."""
    whole: ClassVar[bool] = False
    """Whether one record is a whole conversation."""
    title_mark: ClassVar[bytes] = b'Title"'
    """What a line that gives a title holds."""
    shared: ClassVar[bool] = False
    """Whether the host keeps the conversations of all projects in one place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.about = Transcript()
        self.is_delegated = False
        """Whether it is an agent that instructs a subagent here, and not a person."""
        self.events: dict[str, Event] = {}
        self.line = 1
        self.stamp: object = None
        """The time of the record at hand, as the host spells it."""

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool: ...

    @abstractmethod
    def take(self, record: Record) -> None: ...

    def feed(self, records: Iterable[tuple[int, Record]]) -> Transcript:
        """Take these records, each with its line, and return the conversation so far."""
        for self.line, record in records:
            self.stamp = record.get("timestamp")
            self.take(record)
        return replace(self.about, events=[] if self.is_delegated else list(self.events.values()))

    @property
    def time(self) -> datetime | None:
        parsed = parse_time(self.stamp)
        return parsed.time if parsed else None

    def say(self, author: str, texts: Iterable[str], turn_id: str = "") -> None:
        """Add a turn, or replace the one with this id."""
        turn_id = turn_id or f"{self.about.id}:{self.line}"
        if text := "\n\n".join(filter(None, map(spoken, texts))):
            self.events[turn_id] = Turn(turn_id, author, text, self.time, self.line)
        else:
            self.events.pop(turn_id, None)

    def use(self, call: str, tool: str, arguments: Any) -> None:
        """Note a tool call, if it runs a command, edits a file or sets the plan."""
        tool, call = tool.lower().replace("_", ""), call or f"{self.line}.{len(self.events)}"
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
        if tool in _SHELLS:
            command = at(arguments, "command") or at(arguments, "cmd")
            words = texts_of(command)
            self.events[f"call {call}"] = Command(
                " ".join(words[2:] if words[1:2] in (["-c"], ["-lc"]) else words), self.time
            )
        elif tool in _EDITORS:
            self.edit(call, [_first(arguments, "file_path", "filePath", "notebook_path", "path")])
        elif tool == "applypatch":
            self.edit(call, _PATCHED.findall(text_at(arguments) or _first(arguments, "input", "patchText", "patch")))
        elif tool in _PLANNERS:
            self.events = {key: event for key, event in self.events.items() if not isinstance(event, Todo)}
            for number, item in enumerate(as_items(at(arguments, "todos") or at(arguments, "plan"))):
                self.plan(str(number), _first(item, "content", "description", "step"), text_at(item, "status"))

    def finish(self, call: str, output: str, *, failed: bool = False) -> None:
        """Note a command's result. Some hosts give its exit code only within the output."""
        if isinstance(command := self.events.get(f"call {call}"), Command):
            if len(output) > 2 * _OUTPUT_END_CHARS:  # Whole lines only, as half of a secret is not recognised.
                head, tail = output[:_OUTPUT_END_CHARS], output[-_OUTPUT_END_CHARS:]
                output = "\n".join((head.rpartition("\n")[0], tail.partition("\n")[2]))
            failed = failed or any(code != "0" for code in _EXIT_CODE.findall(output))
            self.events[f"call {call}"] = command._replace(failed=failed, output=output if failed else "")

    def edit(self, call: str, paths: Iterable[str]) -> None:
        self.events.update({f"edit {call} {path}": FileEdit(path, self.time) for path in paths if path})

    def plan(self, item: str, text: str, status: str) -> None:
        """Add, reword or close an item of the plan."""
        if status in _CLOSED:
            self.events.pop(f"todo {item}", None)
        elif text:
            self.events[f"todo {item}"] = Todo(text, self.time)


def _first(value: Any, *keys: str) -> str:
    return next(filter(None, (text_at(value, key) for key in keys)), "")
