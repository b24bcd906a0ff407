"""Claude Code."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from recall.hosts.host import SAVING, Host, files_in, has_header, text_of, with_imports
from recall.hosts.settings import SHARED_FILE, Edits, Setup, json_edit, program, server, shell_line

_CHANGING = "Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"
_IGNORED = "# Added by `recall install`\n/settings.local.json\n"
_MEMORY_LINES = 200  # It loads no more of its own MEMORY.md.


class ClaudeCode(Host):
    name, title, program = "claude-code", "Claude Code", "claude"
    usual_home, home_variable = "~/.claude", "CLAUDE_CONFIG_DIR"
    events: ClassVar = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd"), "") | {
        "PreToolUse": _CHANGING,
        # The second name is that of the plugin's server.
        "PostToolUse": f"Read|{_CHANGING}|mcp__recall__remember|mcp__plugin_recall_recall__remember",
        "PostToolUseFailure": "Bash|PowerShell",
    }
    approval = "Start Claude Code."
    project_approval = "Approve the `recall` server when it asks."

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        above = dict.fromkeys(each for start in (folder, *touched) for each in (start, *start.parents))
        own = files_in(above, "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
        own = [path for path in own if path.parent != self.home()] or files_in(above, "AGENTS.md")
        rules = files_in([*(each / ".claude" for each in above), self.home()], "rules/**/*.md")
        projects = (self.home() / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(each)) for each in above)
        notes = files_in(projects, "memory/MEMORY.md")[:1]
        return [
            *with_imports(own + files_in([self.home()], "CLAUDE.md")),
            *(path for path in rules if not has_header(path, "paths:")),
            *(path for path in notes if text_of(path).count("\n") <= _MEMORY_LINES),
        ]

    def handler(self, event: str, setup: Setup) -> dict[str, Any]:
        # Naming a timeout lifts its limit of 1.5 s on `SessionEnd`, so the hook can wait for a long save.
        more = ["--deadline", "5"] * (self.kinds[event] in SAVING)
        words, line = setup.hook_words(self.name) + more, " ".join([self.line(event, setup), *more])
        # On Windows its shell may be Git Bash or PowerShell, which quote differently. With `args` it uses neither.
        is_plain_action = self.kinds[event] == "action" and shell_line(words, windows=True) == " ".join(words)
        command = program(words) if setup.windows and not is_plain_action else {"command": line}
        return {"type": "command", **command, "timeout": self.timeout}

    def edits(self, setup: Setup) -> Edits:
        hooks = json_edit(self.hooks(setup))
        servers = json_edit(server(setup, ["mcpServers"], {"type": "stdio"} | program(setup.server_words)))
        if setup.user:
            state = self.home() if os.environ.get(self.home_variable) else self.home().parent
            return {state / ".claude.json": servers, self.home() / "settings.json": hooks}
        # The shared settings count only in the project's root, and the local ones in its subfolders too.
        # A handler that stands in both runs once.
        return {
            SHARED_FILE: servers,
            Path(".claude/settings.json"): hooks,
            Path(".claude/settings.local.json"): hooks,
            Path(".claude/.gitignore"): lambda text: _IGNORED * (not setup.remove) + text.replace(_IGNORED, ""),
        }
