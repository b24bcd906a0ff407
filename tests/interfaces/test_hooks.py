import json
import os
import subprocess

import pytest
from claude_code import answer, approve, event, hook, injected, say
from driving import RECALL, files_holding, run, write
from forked import eventually

from indexer.store.layout import Layout
from indexer.store.logs import recent_failures
from indexer.store.store import Store
from recall.conversations import conversation

FONT = "The invoice worker loads its font once at start."
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture(autouse=True)
def without_a_model(monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "none")


def prompt(project, text="why does the invoice worker load a font?", **fields):
    return event("UserPromptSubmit", project, prompt=text, **fields)


def told(given, *arguments):
    return answer(given, *arguments).context


def failures(memory):
    return [failure.message for failure in recent_failures(Layout.at(memory.path))]


def handoffs(project):
    return [path.read_text("utf-8") for path in Layout.at(project / ".recall").handoffs.glob("*.md")]


def test_nothing_is_injected_twice_until_the_conversation_is_compacted(memory, project):
    memory.index(write("notes.md", FONT))
    (project / "src").mkdir()
    assert FONT in hook(prompt(project, cwd=str(project / "src")))
    assert told(prompt(project)) == ""
    assert FONT in told(prompt(project, session="second"))
    told(event("SessionStart", project, source="compact"))
    assert FONT in told(prompt(project))
    assert failures(memory) == []
    for session in ("first", "second"):
        told(event("SessionEnd", project, session))
    assert files_holding(project / ".recall/state", "why does") == []


def test_rules_come_at_the_start_and_not_with_every_prompt(memory, project):
    rule = approve(memory, memory.add("Never push to main.", "rule"))
    assert told(prompt(project, "thanks")) == told(prompt(project, "how do I bake bread?")) == ""
    assert rule.text in told(event("SessionStart", project, source="startup"))
    assert told(event("SessionStart", project, source="resume")) == ""


def test_a_conversation_is_not_told_its_own_words(memory, project):
    memory.index(write("chat.jsonl", [{"text": FONT, "thread": "first"}]))
    assert told(prompt(project)) == ""


def test_the_hosts_cap_is_kept(memory, project):
    memory.index(write("n.jsonl", [{"text": f"Note {n} " + f"🎉{n} " * 3000, "pinned": True} for n in range(15)]))
    text = told(event("SessionStart", project, source="startup"))
    assert 2000 < len(text.encode("utf-16-le")) // 2 < 10_000


def test_closing_saves_a_redacted_handoff_and_proposes_once(memory, project):
    say(project, "user", f"Why is rendering slow? Use {TOKEN} <private>my landlord is Bob</private>")
    edit = {"type": "tool_use", "name": "Edit", "input": {"file_path": str(project / "src/pdf.py")}}
    todos = [{"content": "Profile it", "status": "completed"}, {"content": "Add a test", "status": "pending"}]
    say(project, "assistant", [edit, {"type": "tool_use", "name": "TodoWrite", "input": {"todos": todos}}])
    say(project, "user", "We decided to load the font once at start.")
    say(project, "assistant", "The worker is quick now.")
    say(project, "user", "thanks")
    assert told(event("PreCompact", project, trigger="auto")) == ""
    (handoff,) = handoffs(project)
    for part in ("Why is rendering slow?", "quick now", "edited: src/pdf.py", "done: Add a test", "invoice-worker"):
        assert part in handoff
    assert files_holding(project, TOKEN) == files_holding(project, "landlord") == []
    (proposal,) = memory.list(status="proposed")
    assert "font once" in proposal.text

    os.remove(proposal.path)
    say(project, "user", "Now look at the refunds.", session="second")
    told(event("SessionEnd", project, session="second"))
    told(event("SessionEnd", project))
    assert memory.list(status="proposed") == []
    assert "Why is rendering slow?" in told(event("SessionStart", project, source="compact"))
    assert "the refunds" in told(event("SessionStart", project, session="third", source="startup"))


def test_a_line_that_is_still_being_written_is_read_next_time(memory, project):
    say(project, "user", "We decided to keep amounts in whole cents.")
    path = project.parent / "first.jsonl"
    whole = path.read_bytes()
    path.write_bytes(b"\xff not json\n[]\n" + whole[:-30])
    told(event("PreCompact", project))
    path.write_bytes(b"\xff not json\n[]\n" + whole)
    told(event("SessionEnd", project))
    assert len(memory.list(status="proposed")) == len(handoffs(project)) == 1


def test_no_later_hook_brings_forgotten_text_back(memory, project):
    text = "The harbour gate code is kept under the zebra mat"
    say(project, "user", "Note that the code is kept under the zebra mat, will you?")
    told(event("PreCompact", project))
    say(project, "user", "We decided on the zebra mat for the code.")
    memory.forget(memory.add(text).id)
    say(project, "user", "Now fix the refunds.")
    say(project, "assistant", f"I no longer know that {text.lower()}.")
    told(event("SessionEnd", project))
    assert "fix the refunds" in handoffs(project)[0]
    assert files_holding(project, "zebra") == []


@pytest.mark.parametrize(
    ("flags", "environment", "saved"),
    [
        (["--no-handoff"], {}, (0, 1)),
        ([], {"RECALL_CAPTURE": "0"}, (1, 0)),
        (["--no-capture"], {"RECALL_HANDOFF": "0"}, (0, 0)),
    ],
)
def test_saving_can_be_switched_off(memory, project, monkeypatch, flags, environment, saved):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    say(project, "user", "We decided to keep amounts in whole cents.")
    answer(event("SessionEnd", project), *flags)
    assert (len(handoffs(project)), len(memory.list(status="proposed"))) == saved


def test_a_project_without_a_store_is_left_alone(project):
    say(project, "user", "We decided to keep amounts in whole cents.")
    assert hook(prompt(project)) == hook(event("SessionEnd", project)) == ""
    assert list(project.iterdir()) == []


@pytest.mark.parametrize("stdin", ["", "{", "[1]", '{"hook_event_name": 3}'])
def test_input_that_is_no_event_is_a_recorded_failure(memory, stdin):
    assert run("hook", "--deadline=60", stdin=stdin).stdout == ""
    assert "no hook event" in failures(memory)[0]


def test_an_unknown_flag_is_reported_by_doctor_and_the_work_is_done(memory, project):
    memory.add(FONT)
    assert FONT in hook(prompt(project, "invoice font \ud83d"), "--frobnicate")
    assert "--frobnicate" in run("doctor", check=False).stdout


def test_a_broken_store_is_a_recorded_failure(memory, project):
    write(".recall/config.toml", "not [toml")
    assert hook(prompt(project)) == ""
    assert "not valid TOML" in failures(memory)[0]


def test_a_damaged_index_and_a_held_lock_still_answer(memory, project):
    memory.add(FONT)
    for catalog in (project / ".recall/index").glob("*.db*"):
        catalog.write_bytes(b"damage" * 1000)
    with Store(Layout.at(memory.path)).lock():
        assert FONT in hook(prompt(project))


@pytest.mark.parametrize(
    ("fault", "deadline", "recorded"),
    [
        ("raise ImportError('numpy is broken')", 60, "numpy is broken"),
        ("import os; os.write(1, b'{noise}\\n'); os._exit(139)", 60, "failed"),
        ("import time; time.sleep(600)", 1.5, None),
    ],
)
def test_a_library_that_fails_crashes_or_hangs_does_not_reach_the_host(memory, project, fault, deadline, recorded):
    write(project.parent / "broken/numpy.py", fault)
    assert hook(prompt(project), "--deadline", deadline, PYTHONPATH=str(project.parent / "broken")) == ""
    assert recorded is None or recorded in failures(memory)[0]


def test_a_prompt_needs_none_of_the_slow_libraries(hybrid, project):
    hybrid.add(FONT)
    for name in ("lancedb", "torch", "typer", "mcp"):
        write(project.parent / f"broken/{name}.py", "import os; os._exit(9)")
    paraphrase = prompt(project, "why is PDF bill rendering sluggish?")
    assert FONT in hook(paraphrase, RECALL_MODEL="", PYTHONPATH=str(project.parent / "broken"))
    assert failures(hybrid) == []


def test_it_exits_though_stdin_never_closes(project):
    with subprocess.Popen([RECALL, "hook", "--deadline", "0.3"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


def test_a_hook_that_is_registered_twice_injects_once(memory, project):
    memory.add(FONT)
    given = write(project.parent / "event.json", json.dumps(prompt(project)))
    with given.open() as one, given.open() as other:
        command = [RECALL, "hook", "--deadline", "60"]
        both = [subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) for stdin in (one, other)]
        assert sorted(FONT in injected(each.communicate()[0]) for each in both) == [False, True]


def test_the_state_of_old_conversations_is_dropped(memory, monkeypatch):
    monkeypatch.setattr(conversation, "KEPT_CONVERSATIONS", 10)
    for number in range(15):
        memory.conversation(str(number)).reset()
    assert len(list((Layout.at(memory.path).state / "conversations").glob("*.json"))) == 10


def test_a_request_to_remember_is_saved_at_once_redacted_and_not_proposed_again(memory, project):
    asked = f"Remember that we must never deploy on Fridays with {TOKEN}."
    text = told(prompt(project, asked))
    (saved,) = memory.list()
    assert saved.id in text and text.count("Fridays") == 1
    assert saved.category != "rule" and files_holding(project / ".recall", TOKEN) == []
    say(project, "user", asked)
    told(event("SessionEnd", project))
    assert memory.list(status="all") == [saved]


@pytest.mark.parametrize(("flags", "fields"), [(["--no-capture"], {}), ([], {"agent_id": "helper"})])
def test_nothing_is_remembered_when_that_is_off_or_an_agent_asks(memory, project, flags, fields):
    told(prompt(project, "Remember that we deploy on Tuesdays.", **fields), *flags)
    assert memory.list(status="all") == []


def test_a_host_is_answered_in_its_own_form_and_an_unknown_one_is_reported(memory, project):
    saved = memory.add("Margins are fixed.", files="src/pdf.py")
    read = {"hook_event_name": "postToolUse", "workspace_roots": [str(project)], "conversation_id": "c"}
    given = json.dumps(read | {"tool_name": "Read", "tool_input": {"file_path": "src/pdf.py"}})
    printed = json.loads(run("hook", "--host", "cursor", "--deadline", 60, stdin=given, cwd="/").stdout)
    assert saved.id in printed.pop("additional_context") and printed == {}
    assert run("hook", "--host", "emacs", "--deadline", 60, stdin=given).stdout == ""
    assert "no host 'emacs'" in failures(memory)[0]


def test_a_save_that_outlasts_the_deadline_is_finished_in_the_background(memory, project):
    say(project, "user", "We decided to keep amounts in whole cents.")
    with conversation.locked_state(Layout.at(memory.path), "saving first", 0):
        run("hook", "--deadline", 2, stdin=json.dumps(event("SessionEnd", project)), RECALL_BACKGROUND="1")
        assert handoffs(project) == []
    assert "whole cents" in eventually(lambda: memory.list(status="proposed"))[0].text
    assert (len(handoffs(project)), failures(memory)) == (1, [])


def test_a_namespace_keeps_what_its_hook_saves(memory, project):
    hook(prompt(project, "Remember that we deploy on Tuesdays."), "--namespace", "alice")
    assert (len(memory.namespace("alice").list()), memory.list(), failures(memory)) == (1, [], [])


def test_eight_requests_at_once_are_kept_though_each_hook_runs_out_of_time(memory, project):
    with Store(Layout.at(memory.path)).lock():
        hooks = []
        for at in range(8):
            given = prompt(project, f"Remember that crate {at} goes by rail", session=str(at))
            with write(project.parent / f"{at}.json", json.dumps(given)).open() as stdin:
                hooks.append(
                    subprocess.Popen([RECALL, "hook", "--deadline=0.2"], stdin=stdin, stdout=subprocess.DEVNULL)
                )
        assert [each.wait() for each in hooks] == [0] * 8
    eventually(lambda: len(memory.list()) == 8)


def test_a_rule_stops_a_call_and_other_calls_load_nothing(memory, project):
    rule = memory.add("Never push to main.", "rule", commands=["git push * main"])
    memory.review(accept=[rule.id])
    write(project.parent / "broken/sqlite3.py", "import os; os._exit(9)")

    def call(command, **environment):
        given = event("PreToolUse", project, tool_name="Bash", tool_input={"command": command})
        return run("hook", "--deadline", 60, stdin=json.dumps(given), **environment).stdout

    assert call("git push origin topic", PYTHONPATH=str(project.parent / "broken")) == "" and failures(memory) == []
    stopped = json.loads(call("make && git push origin main"))["hookSpecificOutput"]
    assert stopped["permissionDecision"] == "deny" and rule.text in stopped["permissionDecisionReason"]


@pytest.mark.parametrize("host", ["codex", "copilot", "cursor", "opencode", "gemini"])
def test_the_orientation_comes_back_once_after_a_compaction(memory, project, host):
    rule = approve(memory, memory.add("Never push to main.", "rule"))
    assert rule.text in told(event("SessionStart", project), "--host", host)
    if host == "gemini":
        write(project.parent / "first.jsonl", '{"content": "<state_snapshot>So far</state_snapshot>"}')
    else:
        told(event("PreCompact", project), "--host", host)
    assert [rule.text in told(prompt(project, "thanks"), "--host", host) for _ in range(2)] == [True, False]


def test_the_user_sees_what_was_kept_or_the_agent_is_asked_to_say_it(memory, project):
    shown = answer(prompt(project, "Never push to main."))
    assert "Never push to main." in shown.notice and "recall yes" not in shown.context
    assert "recall yes" in told(prompt(project, "Always lint first.", session="second"), "--host", "cursor")


def test_a_start_that_comes_after_the_first_prompt_does_not_repeat_its_answer(memory, project):
    memory.add(FONT)
    assert FONT in told(prompt(project))
    assert told(event("SessionStart", project, source="new")) == told(prompt(project)) == ""
