"""Adds Recall's server and hooks to a host's settings, brings them up to date, or takes them out.

Each edit goes from text to text. A `ValueError` says why a file cannot be edited safely.
"""

import copy
import json
import re
import shlex
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Table = MutableMapping[str, Any]
Change = Callable[[Table], None]
Edit = Callable[[str], str]
Edits = dict[Path, Edit]
"""By each file's path, which for a project starts at its root."""

SERVER = "recall"
SHARED_FILE = Path(".mcp.json")
"""Claude Code and Copilot both read their servers from it."""
PASSED_ON = (
    *("RECALL_STORE", "RECALL_MODEL", "RECALL_BACKGROUND", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
)
"""Some hosts give a server only the variables that are named."""

_GENERATED = "// Written by `recall install`, which replaces any changes.\n"
SUCCEED = "; exit 0"
"""Copilot denies a tool call if a hook before it fails, as it would for a colleague who has no Recall."""
# In a line for any shell, what is quoted may hold anything, and the rest holds no second command.
_PLAIN = r"""(?:'[^']*'|"[^"]*"|[^;&|'"])*"""
_OUR_HOOK = (
    rf"""(?:& )?(?:{_PLAIN}'[^']*[\\/]|{_PLAIN}"[^"]*[\\/]|{_PLAIN}[\\/]|{_PLAIN} -m )?"""
    rf"""recall(?:\.exe)?['"]? hook(?: {_PLAIN})?(?:{SUCCEED})?"""
)


class Setup(NamedTuple):
    command: Sequence[str] = ("recall",)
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
    def server_words(self) -> list[str]:
        return [*self.command, "mcp", *self.store_option]

    def hook_words(self, host: str) -> list[str]:
        named = ["--host", host] * (host != "claude-code")  # It is the default.
        switches = ["--no-handoff"] * (not self.handoff) + ["--no-capture"] * (not self.capture)
        return [*self.command, "hook", *named, *self.store_option, *switches]


def shell_line(words: Sequence[str], *, windows: bool) -> str:
    """Quote for the shell in which hosts run hooks, which on Windows is PowerShell."""
    if not windows:
        return shlex.join(words)
    # It also takes the curly forms for a single quote. Without `&`, it would print a quoted name and not run it.
    quoted = (
        "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" if re.search(r"[^\w./:=-]", word) else word for word in words
    )
    line = " ".join(quoted)
    return f"& {line}" if line.startswith("'") else line


def program(words: Sequence[str]) -> dict[str, Any]:
    return {"command": words[0], "args": list(words[1:])}


def json_edit(*changes: Change, comments: bool = False) -> Edit:
    """Change the values, and keep the layout of the rest. `comments` says whether the host allows them here."""

    def edit(text: str) -> str:
        from recall.hosts import json_text

        source = text if text.strip() else "{}\n"
        before = json_text.value_of(source) if comments else json.loads(source, object_pairs_hook=json_text.table_of)
        if not isinstance(before, dict):
            raise ValueError("it holds no JSON object")
        after = copy.deepcopy(before)
        for change in changes:
            change(after)
        edited = text if after == before else json_text.rewritten(source, after)
        return "" if before != after == {} and edited.strip() == "{}" else edited

    return edit


def plugin(setup: Setup, host: str, **constants: str) -> Edit:
    """Write a plugin, which is wholly Recall's: the command, the function that runs it, and the host's handlers."""

    def edit(text: str) -> str:
        is_ours = not text or text.startswith(_GENERATED)
        if setup.remove:
            return "" if is_ours else text
        if not is_ours:
            raise ValueError("it was not written by Recall")
        values = {"COMMAND": setup.hook_words(host), **constants}
        head = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in values.items())
        parts = (Path(__file__).with_name(f"{name}.js").read_text("utf-8") for name in ("send", host))
        return "\n".join([_GENERATED + head, *parts])

    return edit


def child(table: Table, key: str, kind: type = MutableMapping) -> Any:
    """Return the table or list under `key`, or a new and unattached one."""
    value = table.get(key, [] if kind is list else {})
    if not isinstance(value, kind):
        raise ValueError(f"`{key}` is not {'a list' if kind is list else 'a table'}")
    return value


def attach(table: Table, key: str, value: Any) -> None:
    """Put a child into its table, or take it out if it has become empty, so that a removal leaves no trace."""
    if not value:
        table.pop(key, None)
    elif key not in table or isinstance(value, list):
        table[key] = value


def server(
    setup: Setup, keys: Sequence[str], fields: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> Change:
    """Set the entry under `keys`. What the user has added to it stays, and `defaults` only fill its gaps."""

    def change(document: Table) -> None:
        servers = child(document, keys[0])
        if len(keys) > 1:
            server(setup, keys[1:], fields, defaults)(servers)
        elif (entry := child(servers, SERVER)) and not _starts(entry, "mcp"):
            if not setup.remove:
                raise ValueError(f"another server is named `{SERVER}` there")
        elif not setup.remove:
            entry.update({**fields, **{key: value for key, value in (defaults or {}).items() if key not in entry}})
            attach(servers, SERVER, entry)
        elif servers.pop(SERVER, None) is None:
            return
        attach(document, keys[0], servers)

    return change


def set_hooks(wanted: Mapping[str, list[Any]], document: Table) -> None:
    """Make these the entries that Recall has for each event."""
    table = child(document, "hooks")
    for event, ours in wanted.items():
        listed = child(table, event, list)
        if [each for each in listed if _without_ours(each) != [each]] != ours:
            attach(table, event, [kept for each in listed for kept in _without_ours(each)] + ours)
            attach(document, "hooks", table)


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
    return bool(re.fullmatch(_OUR_HOOK, str(handler.get("command") or handler.get("bash"))))


def _starts(entry: Table, verb: str) -> bool:
    command = entry.get("command", "")
    words = [
        str(word) for word in (*(command if isinstance(command, list) else [command]), *child(entry, "args", list))
    ]
    return verb in words and any(re.split(r"[\\/]", word)[-1] in ("recall", "recall.exe") for word in words)
