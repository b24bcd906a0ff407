"""Gemini CLI."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from recall.hosts.host import Answer, Host, files_in, given, moved, up_to_root, with_imports
from recall.hosts.settings import Edits, Setup, json_edit, program, server

_CHANGING = "write_file|replace|run_shell_command"


class Gemini(Host):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    # Its `PreCompress` comes before every request, and so is no sign of compaction.
    kinds: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "action",
        "AfterTool": "tool",
        "AfterAgent": "save",
        "SessionEnd": "end",
    }
    events: ClassVar = dict.fromkeys(kinds, "") | {
        "BeforeTool": _CHANGING,
        "AfterTool": f"read_file|{_CHANGING}|mcp_recall_remember",
    }
    timeout = 1000 * Host.timeout  # In milliseconds.
    approval = "Start Gemini CLI, and trust the folder when it asks."
    project_approval = (
        "It reads this file only when it starts in this very folder. For subfolders, install with --user."
    )

    def home(self) -> Path:
        return moved("GEMINI_CLI_HOME", "~") / ".gemini"

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        return with_imports(files_in([*up_to_root(folder), self.home()], "GEMINI.md"))

    def translated(self, sent: Mapping[str, Any]) -> Mapping[str, Any]:
        """Take out what hooks have said at the start, which it puts in front of the first prompt."""
        prompt = re.sub(r"(?s)\A(?:<hook_context>.*?</hook_context>\s*)+", "", str(sent.get("prompt", "")))
        return {**sent, "prompt": prompt}

    def answer(self, event: str, answer: Answer) -> str:
        denial = given(decision=answer.denial and "deny", reason=answer.denial)
        return json.dumps(answer._replace(denial="").standard(event) | denial)

    def compaction_in(self, transcript: Path) -> str:
        """Return the latest summary that has replaced the conversation, which it writes to the transcript."""
        _, tag, summary = transcript.read_bytes().rpartition(b"<state_snapshot>")
        summary, end, _ = summary.partition(b"</state_snapshot>")
        return summary.decode("utf-8", "replace") if tag and end else ""

    def edits(self, setup: Setup) -> Edits:
        servers = server(setup, ["mcpServers"], program(setup.server_words))
        edit = json_edit(servers, self.hooks(setup), comments=True)
        return {(self.home() if setup.user else Path(".gemini")) / "settings.json": edit}
