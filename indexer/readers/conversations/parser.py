"""What the parsers of all hosts share: building a conversation, and telling speech from what hosts wrap around it."""

import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from indexer.readers.conversations import USER, Command, Event, FileEdit, Todo, Transcript, Turn
from indexer.readers.memory_fields import as_items, as_text, from_json
from indexer.readers.source_file import tidy
from indexer.text.dates import parse_time

Record = dict[str, Any]

_WORDING = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PATTERNS = {name: pattern.replace("\n", "") for name, pattern in _WORDING["patterns"].items()}
_WRAPPER, _AUTOMATIC = re.compile(_PATTERNS["wrapper"]), re.compile(_PATTERNS["automatic"])
_ADDED, _REFUSAL = re.compile(_PATTERNS["added"], re.MULTILINE), re.compile(_PATTERNS["refusal"], re.DOTALL)
_TOOLS = {tool: kind for kind, tools in _WORDING["tools"].items() for tool in tools.split()}
_CLOSED = ("completed", "cancelled", "deleted")

_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_EXIT_CODE = re.compile(r"(?:^Exit [Cc]ode:?|\b(?:exited|completed) with (?:exit )?code) (\d+)", re.MULTILINE)
_ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.DOTALL)
_OUTPUT_END_CHARS = 10_000  # A failure shows at one end of a long output.
_LAST_RECORDS = 8  # A prompt that goes on with the conversation follows one of these.


def spoken(text: str) -> str:
    """Return what a person or an assistant said in a turn, without all that a host or a scheduler put there."""
    said = _ADDED.sub("", _without_wrappers(tidy(text))).strip()
    return "" if _AUTOMATIC.match(said) else said


def between(text: str, tag: str) -> str | None:
    """Return what the first element with this tag holds, or None if there is none."""
    inner, closer, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inner.strip() if closer else None


def _without_wrappers(text: str) -> str:
    """Remove a host's elements. An unclosed one that starts a line was cut short; within a line it is only named."""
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


def loads(data: Any) -> Record:
    """Return the JSON object in a text, or an empty one."""
    return value if isinstance(value := from_json(data), dict) else {}


def texts_of(content: Any, kinds: tuple[str | None, ...] = ("text",)) -> list[str]:
    """Return the text of a message's content, which is a string or a list of strings and blocks."""
    blocks = (block for block in as_items(content) if isinstance(block, str) or at(block, "type") in kinds)
    return [text_at(block) or text_at(block, "text") for block in blocks]


class Branches:
    """The tree of a conversation's prompts. Only the last prompt and those that lead to it still stand."""

    def __init__(self) -> None:
        self.last = ""
        self.current = ""
        """The prompt that the record at hand answers. Before the first it is empty."""
        self.is_partial = False
        """Whether a prompt has gone back to a place that was not read."""
        self._prompt_of: dict[str, str] = {}
        self._before: dict[str, str] = {}

    def add(self, record: str, parent: str = "", *, is_prompt: bool) -> None:
        """Place a record after its parent, or after the last prompt if that is not known."""
        if record not in self._prompt_of:
            above = self._prompt_of.get(parent, self.last) if parent else self.last
            if is_prompt:
                self.is_partial |= bool(parent) and parent not in self._prompt_of
                self._before[record], self.last = above, record
            self._prompt_of[record] = record if is_prompt else above
        self.current = self._prompt_of[record]

    def undo(self, prompts: int) -> None:
        for _ in range(min(prompts, len(self._before) + 1)):
            self.is_partial |= not self.last
            self.current = self.last = self._before.get(self.last, "")

    def standing(self) -> set[str]:
        found, prompt = {""}, self.last
        while prompt not in found:
            found.add(prompt)
            prompt = self._before[prompt]
        return found

    def ends(self) -> list[str]:
        """Return the last records of the live branch, from which a later reading can go on."""
        return [record for record, prompt in self._prompt_of.items() if prompt == self.last][-_LAST_RECORDS:]


class Parser(ABC):
    """Builds one conversation from a host's records, and skips those that it does not know."""

    appends: ClassVar[bool] = True
    """Whether reading can resume where it ended, unless a new record `looks_back`."""
    whole: ClassVar[bool] = False
    """Whether one record is a whole conversation. Such a file is always read from its start."""
    title_mark: ClassVar[bytes] = b'Title"'
    """What a line that gives a title holds."""
    shared: ClassVar[bool] = False
    """Whether the host keeps the conversations of all projects in one place."""

    def __init__(self, path: Path) -> None:
        """Start a conversation. Its file's `path` is for a host whose records give no id and no time."""
        self.about = Transcript()
        self.is_delegated = False
        """Whether it is an agent that instructs a subagent here, and not a person."""
        self.branches = Branches()
        self.line = 1
        self.stamp: object = None
        """The time of the record at hand, as the host spells it."""
        self._events: dict[str, Event] = {}
        self._prompts: dict[str, str] = {}  # The prompt that each event answers.
        self._questions: dict[str, list[Any]] = {}
        self._lacks_question = False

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
        standing = set() if self.is_delegated else self.branches.standing()
        return replace(self.about, events=[self._events[key] for key in self._events if self._prompts[key] in standing])

    def resume(self, ends: Iterable[str]) -> None:
        """Forget all but what the conversation is about, and go on after these records."""
        self._events, self.branches, self._lacks_question = {}, Branches(), False
        for record in ends:
            self.branches.add(record, is_prompt=False)

    @property
    def looks_back(self) -> bool:
        """Whether a record has undone or answered something that was not read."""
        return self.branches.is_partial or self._lacks_question

    @property
    def time(self) -> datetime | None:
        parsed = parse_time(self.stamp)
        return parsed.time if parsed else None

    def say(self, author: str, texts: Iterable[str], turn_id: str = "") -> None:
        """Add a turn, or replace the one with this id."""
        turn_id = turn_id or f"{self.about.id}:{self.line}"
        if text := "\n\n".join(filter(None, map(spoken, texts))):
            self._add(turn_id, Turn(turn_id, author, text, self.time, self.line))
        else:
            self._events.pop(turn_id, None)

    def use(self, call: str, tool: str, arguments: Any) -> None:
        """Note a tool call, if it runs a command, edits a file, sets the plan or asks the person."""
        tool, call = tool.lower().replace("_", ""), call or f"{self.line}.{len(self._events)}"
        kind, arguments = _TOOLS.get(tool), loads(arguments) or arguments
        if kind == "shells":
            command = at(arguments, "command") or at(arguments, "cmd")
            words = texts_of(command)
            line = " ".join(words[2:] if words[1:2] in (["-c"], ["-lc"]) else words)
            self._add(f"call {call}", Command(line, self.time))
        elif kind == "askers":
            self._questions[call] = as_items(at(arguments, "questions") or arguments)
        elif kind == "editors":
            self.edit(call, [_first(arguments, "file_path", "filePath", "notebook_path", "path")])
        elif tool == "applypatch":
            self.edit(call, _PATCHED.findall(text_at(arguments) or _first(arguments, "input", "patchText", "patch")))
        elif kind == "planners":
            self._events = {key: event for key, event in self._events.items() if not isinstance(event, Todo)}
            for number, item in enumerate(as_items(at(arguments, "todos") or at(arguments, "plan"))):
                self.plan(str(number), _first(item, "content", "description", "step"), text_at(item, "status"))

    def finish(self, call: str, output: str, *, failed: bool = False, answers: Any = None) -> None:
        """Note a command's result, or the person's `answers`. Some hosts give either only within the output."""
        if failed and (refusal := _REFUSAL.fullmatch(output)):
            self._events.pop(f"call {call}", None)
            self.say(USER, [refusal[1]], f"{self.about.id}:{call}")
        elif isinstance(command := self._events.get(f"call {call}"), Command):
            if len(output) > 2 * _OUTPUT_END_CHARS:  # Whole lines only, as half of a secret is not recognised.
                head, tail = output[:_OUTPUT_END_CHARS], output[-_OUTPUT_END_CHARS:]
                output = "\n".join((head.rpartition("\n")[0], tail.partition("\n")[2]))
            failed = failed or any(code != "0" for code in _EXIT_CODE.findall(output))
            self._events[f"call {call}"] = command._replace(failed=failed, output=output if failed else "")
        elif not failed and (answers := answers or _answers_in(output)):
            self._lacks_question |= call not in self._questions
            self.say(USER, _answered(self._questions.get(call, []), answers), f"{self.about.id}:{call}")

    def edit(self, call: str, paths: Iterable[str]) -> None:
        for path in filter(None, paths):
            self._add(f"edit {call} {path}", FileEdit(path, self.time))

    def plan(self, item: str, text: str, status: str) -> None:
        """Add, reword or close an item of the plan."""
        if status in _CLOSED:
            self._events.pop(f"todo {item}", None)
        elif text:
            self._add(f"todo {item}", Todo(text, self.time))

    def _add(self, key: str, event: Event) -> None:
        self._events[key], self._prompts[key] = event, self.branches.current


def _answers_in(output: str) -> Any:
    if found := _ANSWER.fullmatch(output):
        return [found[1]]
    return at(loads(output), "answers") if output[:20].lstrip("{ \n").startswith('"answers"') else None


def _answered(questions: list[Any], answers: Any) -> Iterator[str]:
    """Yield each question with its answer, which hosts file under its words, its id or its number."""
    filed = answers if isinstance(answers, dict) else {str(key): each for key, each in enumerate(as_items(answers))}
    for number, question in enumerate(questions):
        asked = _first(question, "question", "message")
        answer = filed.get(asked) or filed.get(text_at(question, "id")) or filed.get(str(number))
        if chosen := ", ".join(texts_of(at(answer, "answers") or answer)):
            yield f"{asked}\n{chosen}"


def _first(value: Any, *keys: str) -> str:
    return next(filter(None, (text_at(value, key) for key in keys)), "")
