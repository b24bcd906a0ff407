import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from driving import RECALL, invoke, run, run_json, write


@pytest.fixture(autouse=True)
def without_model(isolated, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "none")


def reviewed(*arguments):
    return json.loads(invoke("recall", "review", "--json", *arguments))


def test_a_write_needs_a_store(project):
    for arguments in ([], ["--store", "new"]):
        done = run("add", "Something", *arguments, check=False)
        assert (done.returncode, "recall init" in done.stderr) == (1, True)
    assert list(project.iterdir()) == []
    name = run("add", "--global", stdin="Prefer small commits").stdout.strip()
    assert run_json("get", name)["scope"] == "global"


def test_text_that_starts_with_a_dash(memory):
    saved = run_json("add", "--tag", "git", "--", "--no-verify", "skips \x1b[2Jthe hooks")
    assert [hit["id"] for hit in run_json("search", "--", "--no-verify")["hits"]] == [saved["id"]]
    shown = invoke("recall", "get", saved["id"])
    assert shown.startswith("--no-verify skips")
    assert "\x1b" not in shown
    assert [each["id"] for each in run_json("list", "--tag", "git")["memories"]] == [saved["id"]]


def test_add_loads_neither_lancedb_nor_a_model(hybrid):
    imported = run("add", "Amounts are whole cents", RECALL_MODEL="", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "recall.memories.writing" in imported
    assert not [name for name in ("lancedb", "onnxruntime", "torch") if f" {name}\n" in imported]


def test_the_editor_does_not_overwrite_another_change(memory):
    saved = memory.add("Port 80")
    script = "import sys, pathlib\npathlib.Path(sys.argv[1]).write_text('Port %s')\n"
    run("edit", saved.id, VISUAL=f"{sys.executable} {write('edit.py', script % 81)}")
    assert memory.get(saved.id).text == "Port 81"
    racing = script % 82 + f"import recall\nrecall.Recall().edit({saved.id!r}, text='Port 83')"
    done = run("edit", saved.id, VISUAL=f"{sys.executable} {write('edit.py', racing)}", TMPDIR=os.getcwd(), check=False)
    assert (done.returncode, memory.get(saved.id).text) == (1, "Port 83")
    assert Path(done.stderr.split()[-1]).read_text() == "Port 82"


def test_accepting_all_passes_over_rules(memory):
    proposal, rule = memory.add("Perhaps use Kafka", propose=True), memory.add("Never force-push", "rule")
    assert reviewed("--accept", "--all")["accepted"] == [proposal.id]
    assert reviewed("--accept", "--all", "--category", "rule")["accepted"] == [rule.id]


def test_review_asks_on_a_terminal(memory):
    pty = pytest.importorskip("pty")
    names = [memory.add(text, propose=True).id for text in ("One", "Two", "Three")]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"e\nship it ; release\n\n\na\nwhat\nr\nq\n")
    subprocess.run([RECALL, "review"], stdin=terminal, stdout=terminal, check=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert [memory.get(name).status for name in names] == ["active", "archived", "proposed"]
    assert memory.get(names[0]).when == ("ship it", "release")


def test_review_shows_and_edits_cues_and_patterns(memory):
    rule = memory.add("Never force-push", "rule", commands="git push -f*")
    assert "git push -f*" in invoke("recall", "review")
    assert reviewed(rule.id, "--command", "git push *--force*", "--accept")["accepted"] == [rule.id]
    assert reviewed(rule.id, "--when", "tidy the history", "--accept")["rules"][0]["approved"]
    memory.conversation("s").context("tidy the history and force-push")
    (shown,) = reviewed("--rules")["rules"]
    assert (shown["when"], shown["commands"], shown["times_told"]) == (["tidy the history"], ["git push *--force*"], 1)
    assert "1 time" in invoke("recall", "review", "--rules")
    reviewed(rule.id, "--command", "")
    assert [(each["id"], each["commands"]) for each in reviewed()["waiting"]] == [(rule.id, [])]


def test_forgetting_all_asks_first(memory):
    memory.add("Something")
    assert run("forget", "--all", check=False).returncode == 2
    assert len(run_json("forget", "--all", "--yes")["forgotten"]) == 1


def test_private_text_needs_the_flag_and_the_variable(memory):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    write("notes/a.md", f"---\nid: a\n---\nThe door <Private>code is\nquokka {token}\n</Private>\n")
    write("notes/b.jsonl", [{"id": "b", "text": "The gate <private>wombat</private>"}])
    memory.index("notes")
    assert "quokka" not in run("get", "a", RECALL_SHOW_PRIVATE="1").stdout
    refused = run("get", "a", "--show-private", check=False)
    assert (refused.returncode, refused.stdout) == (2, "")
    shown = run_json("get", "a", "--show-private", RECALL_SHOW_PRIVATE="1")["text"]
    assert "code is\nquokka [REDACTED" in shown
    assert "wombat" in run("get", "b", "--show-private", RECALL_SHOW_PRIVATE="1").stdout


def test_a_log_and_a_metric(memory):
    log = write("test.log", "FAILED tests/test_a.py::test_sum - assert 1 == 2\n")
    invoke("recall", "capture", "--log", log, "--stage", "test", "--fix", "Round first")
    assert "Known fix: Round first" in run("capture", "--log", "-", stdin=log.read_text()).stdout
    memory.metric("seconds", 10)
    assert "regression" in run("metric", "seconds", 13).stderr
