"""OpenCode. It has no command hooks, so the plugin in `opencode.js` sends events as Claude Code does."""

from collections.abc import Iterable
from pathlib import Path

from recall.hosts.host import Host, files_in, moved, up_to_root
from recall.hosts.settings import Edits, Setup, json_edit, plugin, server


class OpenCode(Host):
    name, title, program = "opencode", "OpenCode", "opencode"
    shows_notices = False
    approval = "Start OpenCode."

    def home(self) -> Path:
        return moved("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        above = up_to_root(folder)
        return (files_in(above, "AGENTS.md") or files_in(above, "CLAUDE.md")) + files_in([self.home()], "AGENTS.md")

    def edits(self, setup: Setup) -> Edits:
        servers = server(setup, ["mcp"], {"type": "local", "command": setup.server_words})
        folder = self.home() if setup.user else Path(".opencode")
        return {
            folder / "opencode.json": json_edit(servers, comments=True),
            folder / "plugins/recall.js": plugin(setup, self.name),
        }
