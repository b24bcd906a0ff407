"""From install to recall, with the real model, through the commands that `install` has registered."""

import json
import subprocess
from pathlib import Path

from claude_code import event, injected, process, say, talk
from driving import run

FACT = "The invoice worker must load its font once at start, because reloading it made rendering slow."


def test_the_second_conversation_recalls_what_the_first_saved_and_gets_its_handoff(project, embedder):
    run("init")
    run("install", "claude-code")
    hooks = json.loads(Path(".claude/settings.json").read_text())["hooks"]
    server = json.loads(Path(".mcp.json").read_text())["mcpServers"]["recall"]

    def fire(name, session, **fields):
        # Only the deadline is added, so that a busy machine changes nothing.
        command = hooks[name][0]["hooks"][0]["command"] + " --deadline 60"
        given = json.dumps(event(name, project, session, **fields))
        return injected(
            subprocess.run(command, shell=True, input=given, capture_output=True, text=True, check=True).stdout
        )

    def use(tool, **arguments):
        answer = talk(process(server["command"], server["args"]), lambda client: client.call_tool(tool, arguments))
        return answer.structured_content

    assert fire("SessionStart", "first", source="startup") == ""
    assert fire("UserPromptSubmit", "first", prompt="Find out what holds up the billing run") == ""
    say(project, "user", "Find out what holds up the billing run")
    saved = use("remember", text=FACT, category="gotcha")
    say(project, "assistant", "Found it. The cache still needs a test.")
    fire("SessionEnd", "first", reason="prompt_input_exit")

    orientation = fire("SessionStart", "second", source="startup")
    assert "holds up the billing run" in orientation
    assert "still needs a test" in orientation
    assert fire("UserPromptSubmit", "second", prompt="how do I bake bread?") == ""
    told = fire("UserPromptSubmit", "second", prompt="why was generating invoices so sluggish?")
    assert FACT in told
    assert saved["id"] in told
    found = use("search", query="PDF performance")
    assert (found["pending"], found["hits"][0]["id"]) == (0, saved["id"])
    assert not Path(".recall/state/logs/failures.jsonl").exists()
