"""GitHub Copilot CLI, and VS Code, which runs the same hooks."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from recall.hosts.host import Answer, Host, files_in, given, has_header, up_to_root, with_imports
from recall.hosts.settings import SHARED_FILE, Edits, Setup, json_edit, program, server

# Its events in camel case do not name themselves. The first of these fields that one has tells which it is.
_TELLING_FIELDS = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "source": "SessionStart",
    "prompt": "UserPromptSubmit",
    "trigger": "PreCompact",
    "transcriptPath": "Stop",
    "reason": "SessionEnd",
}
_SPELLINGS = {
    "hookEventName": "hook_event_name",
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
}


class Copilot(Host):
    name, title, program = "copilot", "Copilot CLI", "copilot"
    usual_home, home_variable = "~/.copilot", "COPILOT_HOME"
    events: ClassVar = {event: "" for event in Host.kinds if event != "PostToolUseFailure"}
    signature = ("timestamp",)
    groups_hooks = False
    approval = "Start Copilot CLI, and allow the `recall` tools when it asks."
    project_approval = "It reads these files only in a folder that you trust."

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        above = up_to_root(folder)
        own = files_in(above, "AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
        scoped = files_in(above, ".github/instructions/**/*.instructions.md")
        everywhere = [path for path in scoped if has_header(path, r"""applyTo: *["']?\*\*(?:/\*)?["']?\n""")]
        return with_imports(own + files_in([self.home()], "copilot-instructions.md")) + everywhere

    def translated(self, sent: Mapping[str, Any]) -> Mapping[str, Any]:
        implied = (name for field, name in _TELLING_FIELDS.items() if field in sent and "sessionId" in sent)
        event = {"hook_event_name": next(implied, "")} | {_SPELLINGS.get(key, key): sent[key] for key in sent}
        if event["hook_event_name"] == "SessionEnd":
            # It does not name the transcript here, and a turn that was interrupted has not been saved yet.
            folder = self.home() / "session-state" / str(event.get("session_id"))
            event.setdefault("transcript_path", str(folder / "events.jsonl"))
        return event

    def answer(self, event: str, answer: Answer) -> str:
        """The CLI reads the outer fields, and shows a line of progress before them. VS Code reads the standard form."""
        standard = answer.standard(event)
        flat = {key: value for key, value in standard.get("hookSpecificOutput", {}).items() if key != "hookEventName"}
        progress = given(message=os.environ.get("COPILOT_CLI") and answer.notice)
        return "\n".join(map(json.dumps, [{"type": "progress"} | progress] * bool(progress) + [flat | standard]))

    def handler(self, event: str, setup: Setup) -> dict[str, Any]:
        bash, powershell = (self.line(event, setup._replace(windows=windows)) for windows in (False, True))
        return {"type": "command", "bash": bash, "powershell": powershell, "timeoutSec": self.timeout}

    def edits(self, setup: Setup) -> Edits:
        hooks = json_edit(self.hooks(setup))
        fields = {"type": "stdio"} | program(setup.server_words)
        if setup.user:
            servers = json_edit(server(setup, ["mcpServers"], fields, {"tools": ["*"]}))
            return {self.home() / "mcp-config.json": servers, self.home() / "hooks/recall.json": hooks}
        return {SHARED_FILE: json_edit(server(setup, ["mcpServers"], fields)), Path(".github/hooks/recall.json"): hooks}
