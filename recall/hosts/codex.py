"""Codex."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from recall.hosts.host import Host, files_in, up_to_root
from recall.hosts.settings import PASSED_ON, SERVER, Change, Edits, Setup, Table, child, json_edit, program, server

_ENDING_SECONDS = 3  # It allows no more.
_LOADED_BYTES = 32 * 1024
# A turn starts without the tools of a server that takes longer than this, which is otherwise one second.
_GRACE, _GRACE_MS = "mcp_optional_startup_grace_ms", 15_000


class Codex(Host):
    name, title, program = "codex", "Codex", "codex"
    usual_home, home_variable = "~/.codex", "CODEX_HOME"
    events: ClassVar = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd"), "") | {
        "PreToolUse": "Bash|apply_patch",
        "PostToolUse": "Bash|apply_patch|mcp__recall__remember",
    }
    reports_exit_codes = False
    approval = "Start Codex, and trust Recall's hooks with /hooks. Until then it skips them in silence."
    project_approval = "It reads these files only in a project that you trust."

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        """Yield one file from each folder, from the root down, until its limit is reached."""
        size = 0
        for each in (self.home(), *reversed(up_to_root(folder))):
            for path in files_in([each], "AGENTS.override.md", "AGENTS.md")[:1]:
                if (size := size + path.stat().st_size) <= _LOADED_BYTES:
                    yield path

    def handler(self, event: str, setup: Setup) -> dict[str, Any]:
        return super().handler(event, setup) | ({"timeout": _ENDING_SECONDS} if event == "SessionEnd" else {})

    def edits(self, setup: Setup) -> Edits:
        def change(document: Table) -> None:
            entry = child(child(document, "mcp_servers"), SERVER)
            theirs = child(entry, "env_vars", list)
            fields = program(setup.server_words) | {"env_vars": list(dict.fromkeys([*theirs, *PASSED_ON]))}
            server(setup, ["mcp_servers"], fields, {"startup_timeout_sec": 30})(document)
            if not setup.remove:
                if entry.get("required"):  # Codex would not start for a colleague who has no Recall.
                    del entry["required"]
                document.setdefault(_GRACE, _GRACE_MS)
            elif entry and document.get(_GRACE) == _GRACE_MS:
                del document[_GRACE]

        folder = self.home() if setup.user else Path(".codex")
        return {
            folder / "config.toml": partial(_edit_toml, change=change),
            folder / "hooks.json": json_edit(self.hooks(setup)),
        }


def _edit_toml(text: str, change: Change) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(text)
        before = document.unwrap()
        change(document)
        edited = tomlkit.dumps(document)
        if tomlkit.parse(edited).unwrap() != document.unwrap():
            raise ValueError("its tables are written in a way that cannot be extended")
    except TOMLKitError as error:
        raise ValueError(str(error)) from None
    if document.unwrap() == before:
        return text
    return edited.rstrip("\n") + "\n" if edited.strip() else ""
