"""OpenClaw. It has no command hooks, so the plugin in `openclaw.js` sends events as Claude Code does."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from recall.hosts.host import Host, files_in, given, moved, text_of
from recall.hosts.settings import PASSED_ON, Edit, Edits, Setup, Table, child, json_edit, plugin, program, server

_LOADED_CHARS = 20_000  # It cuts a longer file.
_PACKAGE = {"name": "recall", "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}}
_MANIFEST = {
    "id": "recall",
    "name": "Recall",
    "activation": {"onStartup": True},
    "configSchema": {"type": "object", "additionalProperties": False},
}


class OpenClaw(Host):
    name, title, program = "openclaw", "OpenClaw", "openclaw"
    shows_notices = keeps_answers = has_project_settings = False
    approval = (
        "Run `openclaw plugins enable recall` and "
        "`openclaw config set plugins.entries.recall.hooks.allowConversationAccess true`. Then restart the gateway. "
        "It uses the store in its workspace, which `recall init` there creates. "
        "In a channel, it recalls only for those whom `commands.ownerAllowFrom` names."
    )

    def home(self) -> Path:
        profile = os.environ.get("OPENCLAW_PROFILE") or "default"
        return moved("OPENCLAW_STATE_DIR", "~/.openclaw" + f"-{profile}" * (profile != "default"))

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        paths = files_in([folder], "AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md")
        return [path for path in paths if len(text_of(path)) <= _LOADED_CHARS]

    def edits(self, setup: Setup) -> Edits:
        def change(document: Table) -> None:
            named = child(child(document, "agents"), "defaults").get("workspace")
            workspace = named or moved("OPENCLAW_WORKSPACE_DIR", str(self.home() / "workspace"))
            fields = program(setup.server_words) | {"cwd": os.path.expanduser(str(workspace))}
            variables = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
            server(setup, ["mcp", "servers"], fields, given(env=variables))(document)

        def whole(values: Mapping[str, Any]) -> Edit:
            return json_edit(lambda document: document.clear() if setup.remove else document.update(values))

        folder = self.home() / "extensions/recall"
        return {
            moved("OPENCLAW_CONFIG_PATH", str(self.home() / "openclaw.json")): json_edit(change, comments=True),
            folder / "index.js": plugin(setup, self.name, STATE=str(self.home())),
            folder / "package.json": whole(_PACKAGE),
            folder / "openclaw.plugin.json": whole(_MANIFEST),
        }
