"""Adds Recall's server and hooks to a host's settings, brings them up to date, or takes them out."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from recall.hosts.adapters import CLAUDE_CODE, Adapter
from recall.hosts.event import SAVING, kind_of
from recall.hosts.install.commands import powershell_line
from recall.hosts.install.documents import Table, attach, child

SERVER = "recall"
# In a line for any shell, what is quoted may hold anything, and the rest holds no second command.
_PLAIN = r"""(?:'[^']*'|"[^"]*"|[^;&|'"])*"""
_OUR_HOOK = re.compile(
    rf"""(?:& )?(?:{_PLAIN}'[^']*[\\/]|{_PLAIN}"[^"]*[\\/]|{_PLAIN}[\\/]|{_PLAIN} -m )?"""
    rf"""recall(?:\.exe)?['"]? hook(?: {_PLAIN})?"""
)
# Naming a timeout lifts Claude Code's 1.5 s limit on `SessionEnd`, so its hook can wait for a long save.
_CLAUDE_SAVING_DEADLINE = ("--deadline", "5")


@dataclass(frozen=True, kw_only=True)
class Setup:
    command: Sequence[str]
    """The words that start Recall."""
    store: str | None = None
    """Only for a store that would not be found from the project's folder."""
    handoff: bool = True
    capture: bool = True
    remove: bool = False
    user: bool = False
    """Whether it is for all of the user's projects."""
    windows: bool = False

    @property
    def store_option(self) -> list[str]:
        return ["--store", self.store] if self.store else []

    @property
    def switches(self) -> list[str]:
        return ["--no-handoff"] * (not self.handoff) + ["--no-capture"] * (not self.capture)

    @property
    def server_words(self) -> list[str]:
        return [*self.command, "mcp", *self.store_option]

    def hook_words(self, adapter: Adapter, *options: str) -> list[str]:
        # Claude Code is the default, which a colleague's older Recall understands too.
        host = [] if adapter is CLAUDE_CODE else ["--host", adapter.name]
        return [*self.command, "hook", *host, *self.store_option, *options, *self.switches]

    def line(self, words: Sequence[str]) -> str:
        """Quote for the shell in which hosts run hooks, which on Windows is PowerShell."""
        return powershell_line(words) if self.windows else shlex.join(words)


Handler = Callable[[str, list[str]], dict[str, Any]]
"""Makes a host's entry for one event, from the words of the command."""


def set_server(
    setup: Setup, keys: Sequence[str], fields: Mapping[str, Any], defaults: Mapping[str, Any], document: Table
) -> None:
    """Set the entry under `keys`. What the user has added to it stays, and `defaults` only fill its gaps."""
    servers = child(document, keys[0])
    if len(keys) > 1:
        set_server(setup, keys[1:], fields, defaults, servers)
    elif (entry := child(servers, SERVER)) and not _is_our_server(entry):
        if not setup.remove:
            raise ValueError(f"another server is named `{SERVER}` there")
    elif not setup.remove:
        entry.update({**fields, **{key: value for key, value in defaults.items() if key not in entry}})
        attach(servers, SERVER, entry)
    elif servers.pop(SERVER, None) is None:
        return
    attach(document, keys[0], servers)


def set_grouped_hooks(setup: Setup, adapter: Adapter, handler: Handler, document: Table) -> None:
    """Set hooks in Claude Code's layout, in which each event has groups of handlers."""

    def entry(event: str, words: list[str]) -> dict[str, Any]:
        tools = adapter.events[event]
        return ({"matcher": tools} if tools else {}) | {"hooks": [handler(event, words)]}

    _set_hooks(setup, adapter, entry, document)


def set_listed_hooks(setup: Setup, adapter: Adapter, handler: Handler, document: Table) -> None:
    """Set hooks in the layout that has a version, and lists each event's handlers."""
    had_hooks = bool(document.get("hooks"))
    if not setup.remove:
        document.setdefault("version", 1)
    _set_hooks(setup, adapter, handler, document)
    if had_hooks and list(document) == ["version"]:
        document.clear()


def _set_hooks(setup: Setup, adapter: Adapter, entry: Handler, document: Table) -> None:
    hooks = child(document, "hooks")
    wanted = {event: [entry(event, words)] for event, words in _commands(setup, adapter)}
    for event in adapter.events:
        listed, ours = child(hooks, event, list), wanted.get(event, [])
        if [each for each in listed if _without_ours(each) != [each]] != ours:
            attach(hooks, event, [kept for each in listed for kept in _without_ours(each)] + ours)
            attach(document, "hooks", hooks)


def _commands(setup: Setup, adapter: Adapter) -> Iterator[tuple[str, list[str]]]:
    for event in () if setup.remove else adapter.events:
        if kind_of(event) not in SAVING:
            yield event, setup.hook_words(adapter)
        elif setup.handoff or setup.capture:
            yield event, setup.hook_words(adapter, *(_CLAUDE_SAVING_DEADLINE if adapter is CLAUDE_CODE else ()))


def _without_ours(entry: Any) -> list[Any]:
    """Return the handler or group with only other people's hooks, or nothing if it had only ours."""
    if not isinstance(entry, dict):
        raise ValueError("an entry among the hooks is not a table")
    if "hooks" not in entry:
        return [] if _is_our_hook(entry) else [entry]
    listed = child(entry, "hooks", list)
    others = [hook for hook in listed if not (isinstance(hook, dict) and _is_our_hook(hook))]
    if others == listed:
        return [entry]
    return [entry | {"hooks": others}] if others else []


def _is_our_hook(handler: Table) -> bool:
    if "args" in handler:
        return _starts(handler, "hook")
    return bool(_OUR_HOOK.fullmatch(str(handler.get("command") or handler.get("bash"))))


def _is_our_server(entry: Table) -> bool:
    return _starts(entry, "mcp")


def _starts(entry: Table, verb: str) -> bool:
    command = entry.get("command", "")
    words = [
        str(word) for word in (*(command if isinstance(command, list) else [command]), *child(entry, "args", list))
    ]
    return verb in words and any(re.split(r"[\\/]", word)[-1] in ("recall", "recall.exe") for word in words)
