"""Each host's side of the hook: the events that it sends, the answer that it takes, and the files that it loads.

The watchdog imports this before anything else, so it needs nothing but the standard library.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Answer = dict[str, Any]


def _nested(event: str, text: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _flat(event: str, text: str) -> Answer:
    """VS Code runs Copilot's hooks too. It capitalises its events, and reads only the nested form."""
    return {"additionalContext": text} | (_nested(event, text) if event[:1].isupper() else {})


def _snake(event: str, text: str) -> Answer:
    return ({"continue": True} if event == "beforeSubmitPrompt" else {}) | {"additional_context": text}


class Adapter(NamedTuple):
    name: str
    title: str
    events: Mapping[str, str | None]
    """Those that `install` registers, each with the tools that it is limited to."""
    instructions: tuple[str, ...]
    """The files that the host loads by itself, as globs from the working directory and each folder above it."""
    answer: Callable[[str, str], Answer] = _nested
    deaf: tuple[str, ...] = ()
    """Events whose answer the host discards."""
    keeps_answers: bool = True
    """Whether what a prompt was told stays in the conversation for the prompts after it."""


CLAUDE_CODE = Adapter(
    "claude-code",
    "Claude Code",
    dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreCompact", "SessionEnd"))
    | {"PostToolUse": "Read|Edit|MultiEdit|Write|NotebookEdit|Bash", "PostToolUseFailure": "Bash|PowerShell"},
    (
        *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md"),
        "~/.claude/projects/*/memory/MEMORY.md",
    ),
)
CODEX = Adapter(
    "codex",
    "Codex",
    dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd"))
    | {"PostToolUse": "Bash|apply_patch"},
    ("AGENTS.md", "AGENTS.override.md", "~/.codex/AGENTS.md"),
)
# Its `PreCompress` comes before every request, and so is no sign of compaction.
GEMINI = Adapter(
    "gemini",
    "Gemini CLI",
    dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"))
    | {"AfterTool": "read_file|write_file|replace|run_shell_command"},
    ("GEMINI.md", "~/.gemini/GEMINI.md"),
)
COPILOT = Adapter(
    "copilot",
    "Copilot CLI",
    dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact", "Stop", "SessionEnd")),
    (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
        *(".github/instructions/**/*.instructions.md", "~/.copilot/copilot-instructions.md"),
    ),
    _flat,
)
CURSOR = Adapter(
    "cursor",
    "Cursor",
    dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "postToolUse", "preCompact", "stop", "sessionEnd")),
    ("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/**/*.md*"),
    _snake,
    deaf=("postToolUseFailure",),
)
# These two have no command hooks. Recall's plugin in each sends events as Claude Code does.
OPENCODE = Adapter("opencode", "OpenCode", {}, ("AGENTS.md", "CLAUDE.md", "~/.config/opencode/AGENTS.md"))
OPENCLAW = Adapter(
    "openclaw",
    "OpenClaw",
    {},
    ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md"),
    keeps_answers=False,
)

ADAPTERS = {each.name: each for each in (CLAUDE_CODE, CODEX, GEMINI, COPILOT, CURSOR, OPENCODE, OPENCLAW)}


def adapter_for(host: str | None, sent: Mapping[str, Any]) -> Adapter:
    """Copilot and Cursor also run the hooks in Claude Code's settings, and are told by the fields that they add."""
    if host and host != CLAUDE_CODE.name:
        return ADAPTERS[host]
    if "cursor_version" in sent or "workspace_roots" in sent:
        return CURSOR
    return COPILOT if "timestamp" in sent else CLAUDE_CODE


def text_in(fields: Mapping[str, Any], *names: str) -> str:
    """Return the first of these fields that holds text, with any half of a surrogate pair replaced."""
    values = (value for name in names if isinstance(value := fields.get(name), str) and value)
    return next(values, "").encode("utf-8", "replace").decode()
