"""What Recall must know of a host. Most hosts follow Claude Code's hooks, so its ways are the defaults."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from recall.hosts.settings import SUCCEED, Change, Edits, Setup, Table, set_hooks, shell_line

Kind = Literal["start", "prompt", "action", "tool", "save", "compact", "end"]
"""An "action" comes before a tool call, and "tool" after it."""
SAVING: tuple[Kind, ...] = ("save", "compact", "end")

_IMPORT = re.compile(r"(?<!\S)@([\w~./-]*\w)")
_MOST_FILES = 200
_MOST_CHARS = 100_000


class Answer(NamedTuple):
    context: str = ""
    """For the model."""
    notice: str = ""
    """For the user."""
    denial: str = ""
    """Why the tool call is stopped."""

    def standard(self, event: str) -> dict[str, Any]:
        """Return it in Claude Code's form. No field is sent empty, as Codex fails a hook for an unexpected one."""
        denial = {"permissionDecision": "deny", "permissionDecisionReason": self.denial} if self.denial else {}
        specific = denial | given(additionalContext=self.context)
        return given(hookSpecificOutput=specific and {"hookEventName": event} | specific, systemMessage=self.notice)


class Host:
    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str] = ""
    usual_home: ClassVar[str]
    home_variable: ClassVar[str] = ""
    kinds: ClassVar[Mapping[str, Kind]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "action",
        "PostToolUse": "tool",
        "PostToolUseFailure": "tool",
        "Stop": "save",
        "PreCompact": "compact",
        "SessionEnd": "end",
    }
    """What each event means."""
    events: ClassVar[Mapping[str, str]] = {}
    """Those that `install` registers, each with the tools that it is limited to."""
    timeout: ClassVar[int] = 10
    """How long it waits for a hook, which keeps its own, shorter deadline."""
    groups_hooks: ClassVar[bool] = True
    """Whether its settings have groups of handlers for each event, or else a version and plain lists."""
    signature: ClassVar[tuple[str, ...]] = ()
    """Fields that give it away when it runs Claude Code's hooks."""
    shows_notices: bool = True
    """Whether a hook can show the user a line. If not, the agent is asked to pass it on."""
    keeps_answers: ClassVar[bool] = True
    """Whether what a prompt was told stays in the conversation for the prompts after it."""
    reports_exit_codes: ClassVar[bool] = True
    finds_store: ClassVar[bool] = True
    """Whether its server starts in the project, and so finds the store by itself."""
    has_project_settings: ClassVar[bool] = True
    approval: ClassVar[str]
    """What the user must still do after `install`."""
    project_approval: ClassVar[str] = ""
    """What they must know besides, for one project."""

    def home(self) -> Path:
        """Return the folder of the user's settings."""
        return moved(self.home_variable, self.usual_home)

    def next_steps(self, *, user: bool) -> str:
        return f"{self.approval} {'' if user else self.project_approval}".strip()

    def edits(self, setup: Setup) -> Edits:
        """Return how `install` changes each of its files."""
        raise NotImplementedError

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        """Return the files that it surely puts before its model by itself, which Recall need not repeat."""
        raise NotImplementedError

    def translated(self, sent: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return an event with the fields that Claude Code's would have."""
        return sent

    def answer(self, event: str, answer: Answer) -> str:
        return json.dumps(answer.standard(event))

    def compaction_in(self, transcript: Path) -> str:
        """Identify the latest compaction, for a host that has no event for one."""
        return ""

    def answered(self, state: Path) -> Path:
        """Return the empty file in a store's state whose time says when its hook last answered."""
        return state / f"answered-{self.name}"

    def handler(self, event: str, setup: Setup) -> dict[str, Any]:
        """Return the entry that runs Recall's hook for an event."""
        return {"type": "command", "command": self.line(event, setup), "timeout": self.timeout}

    def line(self, event: str, setup: Setup) -> str:
        line = shell_line(setup.hook_words(self.name), windows=setup.windows)
        return line + SUCCEED if self.kinds[event] == "action" else line

    def hooks(self, setup: Setup) -> Change:
        """Return the change that sets Recall's hooks in the host's settings."""

        def entries(event: str, tools: str) -> list[Any]:
            if setup.remove or (self.kinds[event] in SAVING and not (setup.handoff or setup.capture)):
                return []
            handler = self.handler(event, setup)
            return [given(matcher=tools, hooks=[handler]) if self.groups_hooks else handler]

        def change(document: Table) -> None:
            had_hooks = bool(document.get("hooks"))
            if not (self.groups_hooks or setup.remove):
                document.setdefault("version", 1)
            set_hooks({event: entries(event, tools) for event, tools in self.events.items()}, document)
            if had_hooks and list(document) == ["version"]:
                document.clear()

        return change


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def moved(variable: str, default: str) -> Path:
    """Return the folder that an environment variable names, or else the default."""
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def up_to_root(folder: Path) -> list[Path]:
    """Return a folder and those above it in its repository."""
    above = [folder, *folder.parents]
    return above[: next((at for at, each in enumerate(above) if (each / ".git").exists()), 0) + 1]


def files_in(folders: Iterable[Path], *globs: str) -> list[Path]:
    return [path for folder in folders for glob in globs for path in sorted(folder.glob(glob)) if path.is_file()]


def has_header(path: Path, field: str) -> bool:
    """Return whether a line of the file's front matter starts with this pattern."""
    return bool(re.match(rf"---\n(?:(?!---).*\n)*?{field}", text_of(path)))


def with_imports(paths: Iterable[Path]) -> list[Path]:
    """Add the files that these import with `@path`."""
    found = list(paths)
    for path in found:  # The list grows as it is read.
        named = (os.path.realpath(path.parent / os.path.expanduser(name)) for name in _IMPORT.findall(text_of(path)))
        new = [Path(each) for each in dict.fromkeys(named) if os.path.isfile(each) and Path(each) not in found]
        found += new[: max(0, _MOST_FILES - len(found))]
    return found


def text_of(path: Path) -> str:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MOST_CHARS)
    return ""
