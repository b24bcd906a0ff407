"""Puts what any host sends into one form."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from recall.conversations.actions import commands_in
from recall.hosts import HOSTS
from recall.hosts.host import Host, Kind

_SHELL = r"(?i)bash|shell|terminal|^exec"
_CHANGING = r"(?i)^(?!mcp).*(?:edit|write|create|replace|delete|patch)"
_READING = r"(?i)^(?!mcp).*(?:read|view)"
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path", "files", "replacements")
_VIEWERS = ("cat", "sed", "head", "tail", "nl", "bat", "less", "get-content", "type")
# What these print may quote an error, and is none of their own.
_QUOTERS = (*_VIEWERS, "grep", "rg", "echo", "printf", "ls", "find", "cd", "sort", "wc", "recall")
_GIT_QUOTERS = ("log", "show", "diff", "grep", "blame")
_EXIT_CODE = r"(?m)(?:^Exit [Cc]ode:?|\b(?:exited|completed) with (?:exit )?code) (-?\d+)"
_RESULTS = ("error", "error_message", "tool_response", "tool_result", "tool_output")
_OUTPUTS = ("error", "message", "stderr", "stdout", "output", "llmContent", "text_result_for_llm", "textResultForLlm")
_MOST_FILES = 5
_OUTPUT_END_CHARS = 10_000


class HookEvent(NamedTuple):
    host: str
    name: str
    """As the host spells it."""
    kind: Kind | None
    """None if there is nothing to do."""
    conversation: str
    folder: str
    transcript: str
    source: str
    """What a start follows, such as "resume" or "compact"."""
    stamp: str
    """The host's own time for it, if it gives one."""
    received: float
    prompt: str = ""
    speaker: Literal["user", "guest", "program"] = "user"
    """A guest is a person other than the agent's owner. A program is another agent, a scheduler or the host."""
    command: str = ""
    """The line that a shell is about to run."""
    files: Sequence[str] = ()
    """Those that a tool is about to change, or has read or changed."""
    failure: str = ""
    """The output of a command that has failed."""
    remembered: Sequence[str] = ()
    """The ids in the answer to the agent's call of Recall's `remember`."""

    @property
    def via(self) -> str:
        """Its name in the log of what agents were told."""
        return f"hook/{self.host}/{self.name}"

    @property
    def may_keep(self) -> bool:
        """Whether it may be a person's request to remember something."""
        if self.kind != "prompt" or self.speaker == "program":
            return False
        from recall.capture.requests import has_cue

        return has_cue(self.prompt)


def event_from(sent: Mapping[str, Any], host_name: str | None) -> HookEvent | None:
    """Return None if `sent` is no hook event."""
    host = HOSTS[host_name or "claude-code"]
    if host.name == "claude-code":  # Some others also run the hooks in its settings.
        host = next((HOSTS[name] for name in ("cursor", "copilot") if sent.keys() & HOSTS[name].signature), host)
    sent = host.translated(sent)
    if not (name := _text(sent, "hook_event_name")):
        return None
    subagent, transcript = _text(sent, "agent_id"), _text(sent, "transcript_path")
    event = HookEvent(
        host=host.name,
        name=name,
        kind=host.kinds.get(name) or Host.kinds.get(name),
        conversation=_text(sent, "session_id") or transcript or "unnamed",
        folder=_text(sent, "cwd") or ".",
        transcript=transcript,
        source=_text(sent, "source"),
        stamp=str(sent.get("timestamp", "")),
        received=time.time(),
    )
    if event.kind == "prompt":
        # Hosts keep adding sources, so only those that are known to be a person's count. "sdk" is `claude -p`.
        if subagent or event.source not in ("", "user", "sdk", "guest"):
            return event._replace(prompt=_text(sent, "prompt"), speaker="program")
        return event._replace(prompt=_text(sent, "prompt"), speaker="guest" if event.source == "guest" else "user")
    if event.kind in ("action", "tool"):
        event = _with_call(event, sent, host)
        # A subagent has a context of its own, so what it is told is still news to the main one. The user replies there.
        return event if event.remembered else event._replace(conversation=f"{event.conversation} {subagent}".strip())
    return event


def _with_call(event: HookEvent, sent: Mapping[str, Any], host: Host) -> HookEvent:
    tool, given = _text(sent, "tool_name"), _decoded(sent.get("tool_input"))
    given = given if isinstance(given, dict) else {"input": given}
    line = _text(given, "command", "cmd") if re.search(_SHELL, tool) else ""
    folder, is_done = os.path.join(event.folder, _text(given, "workdir", "dir_path")), event.kind == "tool"
    text = _text(given, "command", "patchText", "patch", "input")
    names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)", text)
    if line:
        names += _shell_files(line, folder, with_read=is_done)
    elif re.search(_CHANGING, tool) or (is_done and re.search(_READING, tool)):
        names += map(_as_path, _texts(given, _PATH_FIELDS))
    paths = dict.fromkeys(os.path.abspath(os.path.join(folder, name)) for name in names if name and "\0" not in name)
    if not is_done:
        return event._replace(kind="action" if line or paths else None, command=line, files=tuple(paths))
    results = [_decoded(sent[name]) for name in _RESULTS if name in sent]
    if re.search(r"recall[_-]+remember$", tool):
        return event._replace(remembered=re.findall(r"\d{8}-[0-9a-f]{8}", json.dumps(results)))
    files = tuple(path for path in paths if not os.path.isdir(path))[:_MOST_FILES]
    failure = _failure(sent, results, line, host) if line and not sent.get("is_interrupt") else ""
    return event._replace(kind="tool" if files or failure else None, files=files, failure=failure)


def _shell_files(line: str, folder: str, *, with_read: bool) -> Iterator[str]:
    for command in commands_in(line):
        if command.program == "cd":
            folder = os.path.join(folder, *command.arguments[:1])
        changed = (os.path.join(folder, os.path.expanduser(name)) for name in command.changed)
        yield from (path for path in changed if not path.startswith("/dev/"))
        if with_read and command.program in _VIEWERS:
            yield from filter(os.path.isfile, (os.path.join(folder, word) for word in command.arguments))


def _as_path(name: str) -> str:
    """VS Code may name a file by its URI."""
    if name.startswith("file:"):
        from urllib.request import url2pathname

        return url2pathname(name.removeprefix("file:").removeprefix("//" * name.startswith("file:///")))
    return name


def _failure(sent: Mapping[str, Any], results: list[Any], line: str, host: Host) -> str:
    from indexer.text.plain import both_ends

    output = "\n".join(_texts(results, _OUTPUTS))
    tables = [result for result in results if isinstance(result, dict)]
    codes = [table[name] for table in tables for name in ("exit", "exit_code", "exitCode") if name in table]
    if any(table.get("error") for table in tables) or _text(sent, "error", "error_message"):
        failed = True
    elif codes := codes or [int(code[:4]) for code in re.findall(_EXIT_CODE, output)[-1:]]:
        failed = any(codes)
    else:
        # Without an exit code, the output counts if it shows a failure that is known.
        failed = not host.reports_exit_codes and not _only_quotes(line)
    # Gemini labels the first line.
    return re.sub(r"(?m)^Output: ", "", both_ends(output, _OUTPUT_END_CHARS)) if failed else ""


def _only_quotes(line: str) -> bool:
    return all(
        each.program in _QUOTERS or (each.program == "git" and "".join(each.arguments[:1]) in _GIT_QUOTERS)
        for each in commands_in(line)
    )


def _decoded(value: Any) -> Any:
    """Some hosts send an object as a string of JSON."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _text(fields: Mapping[str, Any], *names: str) -> str:
    """Return the first of these fields that holds text."""
    return next(filter(None, _texts([value for value in map(fields.get, names) if isinstance(value, str)], ())), "")


def _texts(value: Any, names: Sequence[str]) -> Iterator[str]:
    """Yield the texts in a value and in its fields of these names, with any half of a surrogate pair replaced."""
    if isinstance(value, str):
        yield value.encode("utf-8", "replace").decode()
    elif isinstance(value, dict):
        yield from _texts([value.get(name) for name in names], names)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, names)
