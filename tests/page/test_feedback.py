import json
import subprocess
import sys
from pathlib import Path

import pytest
from driving import files_holding, run_json, write

from recall import RecallError

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PORT = "The staging database listens on port 6544"
ASKED = "which port does the staging database listen on?"


def prompt(memory, text, conversation="one"):
    """What a hook does with a prompt. Returns its entry in the log."""
    chat = memory.for_agent("claude-code").conversation(conversation)
    chat.context(text)
    chat.heard(text)
    chat.end()
    return memory.recalls()[0]


def test_a_hooks_prompt_is_kept_only_once_the_user_asks_and_then_redacted(memory):
    saved = memory.add(PORT, "fact")
    first = prompt(memory, ASKED)
    assert (first.via, first.query, first.ids) == ("claude-code", None, [saved.id])
    assert first.chance > 0.5
    assert files_holding(memory.path, "which port") == []

    memory.tuning(keep_prompts=True)
    assert prompt(memory, f"{ASKED} My token is {SECRET}", "two").query.startswith(ASKED)
    assert files_holding(memory.path, SECRET) == []


def test_a_clone_cannot_switch_the_keeping_of_prompts_on(memory):
    with (memory.path / "config.toml").open("a") as config:
        config.write("keep_prompts = true\n")
    assert prompt(memory, ASKED).query is None


def test_marks_become_a_prompt_set_that_recall_eval_runs(memory, project):
    write(project / "notes/ops.md", f"# Operations\n\n{PORT}.\n")
    memory.index("notes")
    wanted = memory.add("Sign off each commit, or the bot blocks the merge")
    memory.tuning(keep_prompts=True)
    memory.mark(prompt(memory, ASKED).id, "useful")
    assert (
        memory.mark(prompt(memory, "upload my changes to the remote").id, "missing", wanted=wanted.id).wanted
        == wanted.id
    )
    taken_back = memory.mark(prompt(memory, ASKED, "two").id, "noise")
    memory.mark(taken_back.id, None)

    records = memory.prompt_set()
    assert [(each["kind"], each["phrases"]) for each in records] == [
        ("useful", [f"{PORT}."]),
        ("missing", [wanted.text]),
    ]
    command = [
        Path(sys.executable).with_name("recall-eval"),
        "prompts",
        write(project / "prompts.jsonl", records),
        "--model",
        "none",
        "--json",
    ]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {kind: figures["told"]["mean"] for kind, figures in summary["kinds"].items()} == {"useful": 1, "missing": 0}
    assert len(memory.recalls()) == 3


def test_forgetting_takes_the_marks_that_quote_or_name_a_memory_and_no_others(memory):
    doomed, kept = memory.add("The heron code for the side door is 4471"), memory.add(PORT)
    memory.tuning(keep_prompts=True)
    memory.mark(prompt(memory, ASKED).id, "useful")
    memory.mark(prompt(memory, "what is the code for the side door?").id, "missing", wanted=doomed.id)
    memory.mark(prompt(memory, 'note that\n"the heron code for the side door is 4471"').id, "missing", wanted=kept.id)

    memory.forget(doomed.id)
    assert [each["prompt"] for each in memory.prompt_set()] == [ASKED]
    assert files_holding(memory.path, "heron") == []
    memory.forget(all=True)
    assert memory.tuning().marks == {}


def test_a_prompt_set_quotes_nothing_private(memory):
    private = memory.add(PORT, sensitivity="private")
    memory.tuning(keep_prompts=True)
    memory.mark(prompt(memory, ASKED).id, "missing", wanted=private.id)
    assert memory.prompt_set() == []


def test_a_new_redaction_rule_reaches_the_marks(memory):
    memory.add(PORT)
    memory.tuning(keep_prompts=True)
    memory.mark(prompt(memory, f"{ASKED} It is for ACME-12345").id, "useful")
    with (memory.path / "config.toml").open("a") as config:
        config.write("[redaction]\npatterns = ['ACME-\\d+']\n")
    memory.index()
    assert "ACME-12345" not in str([memory.recalls(), memory.prompt_set()])
    memory.remask(apply=True)
    assert files_holding(memory.path, "ACME-12345") == []
    assert memory.prompt_set()[0]["prompt"].startswith(ASKED)


def test_marks_suggest_a_threshold_and_the_store_follows_it(memory):
    memory.add(PORT)
    chances = {"noise": [0.55, 0.6, 0.7], "useful": [0.65, 0.8, 0.85, 0.9]}
    write(
        memory.path / "state/logs/recalls.jsonl",
        [
            {
                "at": "2026-03-01T10:00:00Z",
                "via": "codex",
                "query": verdict,
                "status": "hits",
                "ids": ["a"],
                "chance": chance,
            }
            for verdict in chances
            for chance in chances[verdict]
        ],
    )
    for recall in memory.recalls():
        assert memory.tuning().suggested is None
        memory.mark(recall.id, recall.query)
    tuning = memory.tuning()
    assert (tuning.judged, tuning.fits, tuning.suggested, tuning.would_fit) == (7, 4, 0.61, 6)

    assert memory.tuning(threshold=1).threshold == 1
    assert run_json("context", ASKED, RECALL_MODEL="none")["status"] == "none"
    assert memory.tuning(threshold="default").is_default
    assert memory.context(ASKED).status == "hits"
    with pytest.raises(RecallError, match="from 0 to 1"):
        memory.tuning(threshold=50)
