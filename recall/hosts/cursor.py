"""Cursor."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from recall.hosts.host import Answer, Host, files_in, given, has_header, up_to_root
from recall.hosts.settings import Edits, Setup, json_edit, program, server


class Cursor(Host):
    name, title, program = "cursor", "Cursor", "cursor"
    usual_home = "~/.cursor"
    # It discards the answer to `postToolUseFailure`, so what was told there would be lost.
    kinds: ClassVar = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "action",
        "postToolUse": "tool",
        "preCompact": "compact",
        "stop": "save",
        "sessionEnd": "end",
    }
    events: ClassVar = dict.fromkeys(kinds, "")
    signature = ("cursor_version", "workspace_roots")
    shows_notices = finds_store = False
    groups_hooks = False
    approval = "Enable the `recall` server in Cursor's MCP settings."
    project_approval = "It runs the hooks only in a workspace that you trust."

    def loaded(self, folder: Path, touched: Iterable[Path]) -> Iterable[Path]:
        rules = files_in(above := up_to_root(folder), ".cursor/rules/**/*.mdc")
        always = [path for path in rules if has_header(path, "alwaysApply: *true")]
        return files_in(above, "AGENTS.md", "CLAUDE.md", ".cursorrules") + always

    def translated(self, sent: Mapping[str, Any]) -> Mapping[str, Any]:
        """Add the folder, which only its tools' events name. On Windows it spells one as `/c:/Users`."""
        roots = sent.get("workspace_roots")
        folder = sent.get("cwd") or (roots[0] if roots and isinstance(roots, list) else "")
        session = sent.get("conversation_id") or sent.get("session_id")
        return {**sent, "session_id": session, "cwd": re.sub(r"^/(?=[A-Za-z]:)", "", str(folder))}

    def answer(self, event: str, answer: Answer) -> str:
        fields = given(additional_context=answer.context, agent_message=answer.denial)
        denial = {"permission": "deny", "user_message": answer.notice} if answer.denial else {}
        return json.dumps(({"continue": True} if event == "beforeSubmitPrompt" else {}) | denial | fields)

    def handler(self, event: str, setup: Setup) -> dict[str, Any]:
        return {"command": self.line(event, setup), "timeout": self.timeout}

    def edits(self, setup: Setup) -> Edits:
        # It does not say in which folder it starts a server.
        where = ["--folder", "${workspaceFolder}"] if setup.user else ["--store", "${workspaceFolder}/.recall"]
        fields = {"type": "stdio"} | program([*setup.server_words, *([] if setup.store else where)])
        folder = self.home() if setup.user else Path(".cursor")
        return {
            folder / "mcp.json": json_edit(server(setup, ["mcpServers"], fields), comments=True),
            folder / "hooks.json": json_edit(self.hooks(setup)),
        }
