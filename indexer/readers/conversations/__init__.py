"""A conversation, in the one form that the parsers in this folder give it. `files.py` chooses among them."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from indexer.memory import Memory

USER, ASSISTANT = "user", "assistant"


class Turn(NamedTuple):
    """Something that the person or the assistant said."""

    id: str
    author: str
    text: str
    time: datetime | None
    line: int


class Command(NamedTuple):
    """A shell command that the agent ran. `failed` is None until its result is known."""

    command: str
    time: datetime | None
    failed: bool | None = None
    output: str = ""
    """Kept only if it failed."""


class FileEdit(NamedTuple):
    path: str
    time: datetime | None


class Todo(NamedTuple):
    """An open item of the agent's plan."""

    text: str
    time: datetime | None


Event = Turn | Command | FileEdit | Todo


@dataclass
class Transcript:
    """Nothing in it has been redacted."""

    id: str = ""
    title: str = ""
    folder: str = ""
    """The working directory that it started in."""
    branch: str = ""
    events: list[Event] = field(default_factory=list)

    @property
    def turns(self) -> list[Memory]:
        return [self.memory_of(event) for event in self.events if isinstance(event, Turn)]

    @property
    def edited(self) -> list[str]:
        """The path of each edit, oldest first."""
        return [event.path for event in self.events if isinstance(event, FileEdit)]

    @property
    def todos(self) -> list[str]:
        return [event.text for event in self.events if isinstance(event, Todo)]

    def after(self, turn_id: str) -> Transcript:
        """Return what followed this turn, or everything if the turn is not there."""
        ends = (at + 1 for at, event in enumerate(self.events) if isinstance(event, Turn) and event.id == turn_id)
        return replace(self, events=self.events[next(ends, 0) :])

    def since(self, time: datetime | None) -> Transcript:
        """Return what is known to be later than `time`, or everything for None."""
        if time is None:
            return self
        return replace(self, events=[event for event in self.events if event.time and event.time > time])

    def memory_of(self, turn: Turn) -> Memory:
        return Memory(
            id=turn.id,
            text=turn.text,
            title=self.title,
            category="message",
            thread=self.id or None,
            author=turn.author or None,
            created=turn.time,
            date_source="field" if turn.time else None,
            line=turn.line,
            verbatim=False,
        )


def belongs(folder: str, project: Path | None) -> bool:
    """Return whether a working directory is the project or lies below it. Without a project, every one belongs."""
    return project is None or (
        os.path.isabs(folder) and "\0" not in folder and Path(os.path.realpath(folder)).is_relative_to(project)
    )
