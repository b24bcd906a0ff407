"""The programs in which agents run. To add one, write a module like `codex.py` and list it here."""

from collections.abc import Mapping
from typing import Any

from recall.hosts.claude_code import ClaudeCode
from recall.hosts.codex import Codex
from recall.hosts.copilot import Copilot
from recall.hosts.cursor import Cursor
from recall.hosts.gemini import Gemini
from recall.hosts.host import Host
from recall.hosts.openclaw import OpenClaw
from recall.hosts.opencode import OpenCode

HOSTS = {host.name: host for host in (ClaudeCode(), Codex(), Gemini(), Copilot(), Cursor(), OpenCode(), OpenClaw())}


def sender_of(sent: Mapping[str, Any], name: str | None) -> Host:
    """Return the host that has sent an event. Some also run the hooks in Claude Code's settings."""
    if name and name != ClaudeCode.name:
        return HOSTS[name]
    signed = (host for host in (HOSTS[Cursor.name], HOSTS[Copilot.name]) if not sent.keys().isdisjoint(host.signature))
    return next(signed, HOSTS[ClaudeCode.name])
