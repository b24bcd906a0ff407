"""The programs in which agents run. To add one, write a module like `codex.py` and list it here."""

from recall.hosts.claude_code import ClaudeCode
from recall.hosts.codex import Codex
from recall.hosts.copilot import Copilot
from recall.hosts.cursor import Cursor
from recall.hosts.gemini import Gemini
from recall.hosts.openclaw import OpenClaw
from recall.hosts.opencode import OpenCode

HOSTS = {host.name: host for host in (ClaudeCode(), Codex(), Gemini(), Copilot(), Cursor(), OpenCode(), OpenClaw())}
