"""The forms of events that no recording has: those known only from documentation, and the awkward ones."""

import json
from pathlib import Path

import pytest
from driving import write

from recall.hosts import HOSTS
from recall.hosts.events import event_from
from recall.hosts.host import Answer

CURSOR = {"conversation_id": "c1", "workspace_roots": ["/shop"], "cursor_version": "3.20"}
COPILOT = {"sessionId": "c1", "cwd": "/shop", "timestamp": 1798219150786}
ERROR = "ImportError: no libcairo"


def answered(event, **parts):
    return json.loads(HOSTS[event.host].answer(event.name, Answer(**parts)))


@pytest.mark.parametrize(
    ("host", "sent", "kind", "answer"),
    [
        ("cursor", CURSOR | {"hook_event_name": "sessionStart"}, "start", {"additional_context": "told"}),
        (
            None,
            CURSOR | {"hook_event_name": "beforeSubmitPrompt"},
            "prompt",
            {"continue": True, "additional_context": "told"},
        ),
        ("copilot", COPILOT | {"source": "new", "initialPrompt": "hi"}, "start", {"additionalContext": "told"}),
        ("copilot", COPILOT | {"prompt": "hi"}, "prompt", {"additionalContext": "told"}),
        ("copilot", COPILOT | {"transcriptPath": "/log"}, "save", None),
        ("copilot", COPILOT | {"reason": "complete"}, "end", None),
        ("gemini", {"session_id": "c1", "cwd": "/shop", "hook_event_name": "PreCompress"}, None, None),
    ],
)
def test_each_host_is_understood_and_answered_in_its_own_form(host, sent, kind, answer):
    event = event_from(sent, host)
    assert (event.kind, event.conversation, event.folder) == (kind, "c1", "/shop")
    assert answer is None or answer.items() <= answered(event, context="told").items()


def test_copilot_running_the_hooks_of_claude_code_gets_the_flat_answer():
    event = event_from({"hook_event_name": "UserPromptSubmit", "timestamp": "2026-12-25T17:19:01Z"}, None)
    assert answered(event, context="told")["additionalContext"] == "told"


def test_copilots_transcript_is_found_at_the_end(project, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(project))
    transcript = event_from(COPILOT | {"reason": "complete"}, "copilot").transcript
    assert Path(transcript) == project / "session-state/c1/events.jsonl"


def test_context_that_gemini_puts_before_the_prompt_is_not_the_persons():
    prompt = "<hook_context>Remember that\nwe deploy on Fridays.</hook_context>\n\nWhy?"
    assert event_from({"hook_event_name": "BeforeAgent", "prompt": prompt}, "gemini").prompt == "Why?"


def shell(command, **fields):
    return {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": command}} | fields


@pytest.mark.parametrize(
    ("host", "sent", "failed"),
    [
        ("claude-code", shell("make", tool_response={"stdout": ERROR, "stderr": ""}), False),
        ("claude-code", shell("make", error=ERROR, is_interrupt=True), False),
        ("claude-code", shell("make", error=ERROR, tool_name="Read"), False),
        ("codex", shell("cd src && make | tail", tool_response=ERROR), True),
        ("codex", shell("cd src && grep -r Error . | head; git log", tool_response=ERROR), False),
        (
            "copilot",
            shell("make", tool_result={"text_result_for_llm": f"{ERROR}\n<completed with exit code 0>"}),
            False,
        ),
        ("cursor", shell("make", tool_name="Shell", tool_output=json.dumps({"exitCode": 1, "stderr": ERROR})), True),
        ("cursor", shell("make", tool_name="Shell", tool_output=json.dumps({"exitCode": 0, "stdout": ERROR})), False),
        # Cursor discards the answer to this one, so what was told would be lost.
        ("cursor", shell("make", hook_event_name="postToolUseFailure", error_message=ERROR), False),
        ("codex", shell("echo 'open", tool_response=[None, 3], tool_input=7), False),
    ],
)
def test_only_a_command_that_failed_is_looked_up(host, sent, failed):
    event = event_from(sent, host)
    assert (event.kind, ERROR in event.failure) == (("tool", True) if failed else (None, False))


def test_files_that_a_command_prints_or_changes_count_as_touched(project):
    paths = [str(write(project / name, "")) for name in ("a b.py", "src/c.py", "gone.py")]
    write(project / "unread.py", "")
    sent = shell("sed -n 1,9p 'a b.py' && cat absent.py src src/c.py | wc; ls unread.py; rm gone.py", cwd=str(project))
    assert list(event_from(sent, "claude-code").files) == paths


def test_what_a_subagent_is_told_is_still_news_to_the_main_agent():
    sent = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Read", "tool_input": {"file_path": "a"}}
    assert event_from(sent, None).conversation != event_from(sent | {"agent_id": "helper"}, None).conversation


def test_each_host_loads_its_own_instructions_from_above_and_their_imports(project):
    claude = [write(project / "CLAUDE.md", "See @docs/style.md."), write(project / "docs/style.md", "@../CLAUDE.md")]
    gemini = write(project / "src/GEMINI.md", "")

    def loaded(host):
        return {path for path in HOSTS[host].loaded(project / "src", []) if path.is_relative_to(project)}

    assert (loaded("claude-code"), loaded("gemini"), loaded("codex")) == (set(claude), {gemini}, set())


@pytest.mark.parametrize(
    ("host", "texts", "loaded"),
    [
        ("claude-code", {"CLAUDE.md": "", "AGENTS.md": ""}, ["CLAUDE.md"]),
        ("claude-code", {".claude/rules/a.md": "---\npaths: [src]\n---\n", "AGENTS.md": ""}, ["AGENTS.md"]),
        ("codex", {"AGENTS.md": "", "AGENTS.override.md": ""}, ["AGENTS.override.md"]),
        ("codex", {"AGENTS.md": "long " * 9000}, []),
        ("opencode", {"CLAUDE.md": "", "AGENTS.md": ""}, ["AGENTS.md"]),
        (
            "cursor",
            {f".cursor/rules/{value}.mdc": f"---\nalwaysApply: {value}\n---\n" for value in ("true", "false")},
            [".cursor/rules/true.mdc"],
        ),
    ],
)
def test_a_file_that_the_host_passes_over_does_not_count_as_loaded(project, host, texts, loaded):
    for name, text in texts.items():
        write(name, text)
    found = [path for path in HOSTS[host].loaded(project, []) if path.is_relative_to(project)]
    assert found == [project / name for name in loaded]


@pytest.mark.parametrize("source", ["schedule_wakeup", "system", "loop_wakeup", "poll_event", "user", "sdk"])
def test_only_a_persons_prompt_is_kept(source):
    sent = {"hook_event_name": "UserPromptSubmit", "source": source, "prompt": "Remember that we deploy on Fridays"}
    assert event_from(sent, None).may_keep == (source in ("user", "sdk"))


def test_the_spellings_of_vs_code_and_of_cursor_on_windows(project):
    edit = {"tool_name": "editFiles", "tool_input": {"files": ["a.py", (project / "b c.py").as_uri()]}}
    event = event_from(COPILOT | {"hookEventName": "PostToolUse", "cwd": str(project)} | edit, "copilot")
    assert event.files == (str(project / "a.py"), str(project / "b c.py"))
    sent = CURSOR | {"hook_event_name": "sessionStart", "workspace_roots": ["/c:/Users/ann"]}
    assert event_from(sent, None).folder == "c:/Users/ann"


PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
DENIED = {"permissionDecision": "deny", "permissionDecisionReason": "why"}


@pytest.mark.parametrize(
    ("host", "sent", "answer"),
    [
        (
            "codex",
            PUSH | {"hook_event_name": "PreToolUse"},
            {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | DENIED},
        ),
        ("gemini", PUSH | {"hook_event_name": "BeforeTool"}, {"decision": "deny", "reason": "why"}),
        ("copilot", COPILOT | {"toolName": "bash", "toolArgs": '{"command": "git push"}'}, DENIED),
        (None, CURSOR | PUSH | {"hook_event_name": "preToolUse"}, {"permission": "deny", "agent_message": "why"}),
    ],
)
def test_each_host_is_told_in_its_own_form_to_stop_a_call(host, sent, answer):
    event = event_from(sent, host)
    assert (event.kind, event.command) == ("action", "git push")
    assert answer.items() <= answered(event, denial="why").items()
