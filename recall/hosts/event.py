"""Puts what any host sends into one form."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from recall.hosts.adapters import COPILOT, adapter_for, text_in

Kind = Literal["start", "prompt", "tool", "save", "compact", "end"]

# The hosts' names for each kind, in lower case.
_NAMES: dict[Kind, tuple[str, ...]] = {
    "start": ("sessionstart",),
    "prompt": ("userpromptsubmit", "userpromptsubmitted", "beforeagent", "beforesubmitprompt"),
    "tool": ("pretooluse", "posttooluse", "posttoolusefailure", "aftertool"),
    "save": ("stop", "agentstop", "afteragent"),
    "compact": ("precompact",),
    "end": ("sessionend",),
}
SAVING: tuple[Kind, ...] = ("save", "compact", "end")
# Copilot's events in camel case do not name themselves. The first of these fields that one has tells which it is.
_TELLING_FIELDS = {
    "toolName": "postToolUse",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
    "trigger": "preCompact",
    "transcriptPath": "agentStop",
    "reason": "sessionEnd",
}


class HookEvent(NamedTuple):
    host: str
    name: str
    """As the host spells it."""
    kind: Kind | None
    """None if there is nothing to do."""
    conversation: str
    folder: str
    transcript: str
    source: str
    """What a start follows, such as "resume" or "compact"."""
    stamp: str
    """The host's own time for it, if it gives one."""
    received: float
    prompt: str = ""
    is_persons: bool = True
    """Whether the prompt is the person's own, and not another agent's."""
    files: Sequence[str] = ()
    """Those that a tool has read or changed."""
    failure: str = ""
    """The output of a command that has failed."""


def kind_of(name: str) -> Kind | None:
    return next((kind for kind, names in _NAMES.items() if name.lower() in names), None)


def event_from(sent: Mapping[str, Any], host: str | None) -> HookEvent | None:
    """Return None if `sent` is no hook event."""
    adapter = adapter_for(host, sent)
    implied = (name for field, name in _TELLING_FIELDS.items() if field in sent and "sessionId" in sent)
    if not (name := text_in(sent, "hook_event_name", "hookEventName") or next(implied, "")):
        return None
    roots, subagent = sent.get("workspace_roots"), text_in(sent, "agent_id")
    transcript = text_in(sent, "transcript_path", "transcriptPath")
    event = HookEvent(
        host=adapter.name,
        name=name,
        kind=None if name in adapter.deaf else kind_of(name),
        conversation=text_in(sent, "conversation_id", "session_id", "sessionId") or transcript or "unnamed",
        folder=text_in(sent, "cwd") or (str(roots[0]) if roots and isinstance(roots, list) else "."),
        transcript=transcript,
        source=text_in(sent, "source"),
        stamp=str(sent.get("timestamp", "")),
        received=time.time(),
    )
    if event.kind == "end" and adapter is COPILOT and not transcript:
        # It does not name the transcript here, and a turn that was interrupted has not been saved yet.
        home = os.environ.get("COPILOT_HOME") or "~/.copilot"
        return event._replace(transcript=os.path.join(home, "session-state", event.conversation, "events.jsonl"))
    if event.kind == "prompt":
        return event._replace(prompt=_without_context(text_in(sent, "prompt")), is_persons=not subagent)
    if event.kind == "tool":
        from recall.hosts.tools import failure_of, files_of

        files, failure = files_of(sent, event.folder), failure_of(sent, adapter)
        # A subagent has a context of its own, so what it is told is still news to the main one.
        listener = " ".join(filter(None, (event.conversation, subagent)))
        return event._replace(
            kind="tool" if files or failure else None, conversation=listener, files=files, failure=failure
        )
    return event


def _without_context(prompt: str) -> str:
    """Gemini puts what hooks have said at the start in front of the first prompt."""
    if prompt.startswith("<hook_context>"):
        return re.sub(r"\A(?:<hook_context>.*?</hook_context>\s*)+", "", prompt, flags=re.DOTALL)
    return prompt
