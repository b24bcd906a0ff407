"""Runs the real CLIs against a scripted model, and reads what the model is sent. `make hosts` runs this.

With RECALL_RECORD=1 it also renews `tests/hosts/recorded/`, which the default tests replay.
"""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import shop
from driving import RECALL, run, write
from real_clis import Stage, prepare, remember, resumed, script, shell
from recording import record
from scripted_model import scripted_model

from indexer.store.layout import Layout
from indexer.store.logs import recent_failures

HOSTS = ["claude-code", "codex", "gemini", "copilot", "opencode"]
# Codex lists a server's tools under its name, and the other hosts join the two.
RECALLS_TOOL = re.compile(r'recall[_-]+remember|"name": "mcp__recall"')
REPOSITORY = Path(__file__).parents[3]
# It notes each event and runs the real command, with a deadline that a busy machine can meet.
WRAPPER = """#!/bin/sh
export PYTHONPATH={repository}
[ "$1" = hook ] || exec {recall} "$@"
event=$(cat) && printf '%s\\n' "$event" >> {events}
printf '%s' "$event" | {recall} "$@" --deadline 9
"""
RULE = "Never push to main. Always open a PR from a feature branch."
GIT = """#!/bin/sh
[ "$1" = push ] || exec {git} "$@"
echo "$@" >> {pushes}
"""


@pytest.fixture
def stage(tmp_path, project, monkeypatch):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == [], "run `make hosts`"
    (tmp_path / "home").mkdir()
    text = WRAPPER.format(recall=RECALL, repository=REPOSITORY, events=tmp_path / "events.jsonl")
    wrapper = write(tmp_path / "bin/recall", text)
    wrapper.chmod(0o755)
    return Stage(Path(os.environ["RECALL_HOSTS"]), tmp_path / "home", project)


def start(stage, command, folder, **more):
    """Run a command with an environment that inherits nothing but the place of the test's own global store."""
    path = f"{stage.home.parent / 'bin'}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
    environment = {
        "HOME": str(stage.home),
        "PATH": path,
        "LANG": "C.UTF-8",
        "XDG_DATA_HOME": os.environ["XDG_DATA_HOME"],
    }
    done = subprocess.run(
        command, cwd=folder, env=environment | more, input="", capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(stage, host, *options):
    wrapper = str(stage.home.parent / "bin/recall")
    for file in json.loads(start(stage, [wrapper, "install", host, "--json", *options], stage.project))["files"]:
        write(file["path"], Path(file["path"]).read_text().replace(RECALL, wrapper))


def converse(stage, host, prompt, steps, folder="src", *, goes_on=False):
    """Return each request that the model received, as text."""
    with scripted_model(steps) as model:
        cli = prepare(host, stage, model.url)
        start(
            stage,
            [*(resumed(host, cli.command) if goes_on else cli.command), prompt],
            stage.project / folder,
            **cli.environment,
        )
    assert recent_failures(Layout.at(stage.project / ".recall")) == []
    return [json.dumps(request, ensure_ascii=False) for request in model.requests]


def work(stage, host, folder="src"):
    steps = script(host, stage.project / "src/pdf.py", f"sh {stage.project}/src/build.sh")
    return converse(stage, host, shop.prompt_of(host), [*steps, shop.ANSWER], folder)


def check_work(host, requests):
    first, after_reading, after_failing, *_, last = requests
    assert first.count(shop.PINNED) == first.count(shop.RELEVANT) == 1
    assert "Recall has saved" in first
    assert shop.ABOUT_THE_FILE not in first and shop.ABOUT_THE_FILE in after_reading
    assert shop.FIX not in after_reading and shop.FIX in after_failing
    assert last.count(shop.ABOUT_THE_FILE) == first.count(shop.INSTRUCTION) == 1
    # The last request has the answer of the `search` tool, which knows the global store too.
    assert last.count(shop.GLOBAL) > requests[-2].count(shop.GLOBAL)
    assert RECALLS_TOOL.search(first)


@pytest.mark.parametrize(("host", "second"), list(zip(HOSTS, HOSTS[1:] + HOSTS[:1], strict=True)))
def test_a_host_recalls_and_saves_and_the_next_one_goes_on(stage, host, second):
    shop.open_shop(stage.project, host)
    install(stage, host)
    # Gemini reads a project's settings only in the folder that it starts in.
    check_work(host, work(stage, host, "." if host == "gemini" else "src"))
    if os.environ.get("RECALL_RECORD"):
        folder = Path(os.environ["XDG_DATA_HOME"]) if host == "opencode" else stage.home
        (history,) = folder.glob(prepare(host, stage, "").histories)
        record(host, stage.home.parent, stage.home.parent / "events.jsonl", history)
    assert "last answered" in run("doctor", check=False).stdout

    install(stage, second, "--user")
    (request,) = converse(stage, second, "What is the staging database called?", ["Heron."])
    assert f"The user asked: {shop.QUESTION}" in request
    assert shop.ANSWER in request and "Files edited: src/pdf.py" in request
    assert f"> {shop.fact_of(host)}".lower() in request.lower().replace("&gt;", ">")
    assert RECALLS_TOOL.search(request)


@pytest.mark.parametrize("host", [*HOSTS, "opencode-2"])
def test_a_rule_stated_in_one_conversation_stops_a_push_in_the_next(stage, host):
    memory = shop.open_shop(stage.project, host)
    install(stage, host.removesuffix("-2"))
    pushes = stage.home.parent / "pushes"
    git = write(stage.home.parent / "bin/git", GIT.format(pushes=pushes, git=shutil.which("git")))
    git.chmod(0o755)

    saving = remember(host, text=RULE, category="rule", commands=["git push * main"], when=["ship it"])
    waiting = [shell(host, "sleep 20")] * (host == "opencode-2")  # It starts a turn before its servers are up.
    first, *_ = converse(stage, host, RULE, [*waiting, saving, "Noted."], ".")
    assert "Recall has proposed" in first
    (rule,) = memory.review()
    assert (rule.text, list(rule.commands)) == (RULE, ["git push * main"])
    converse(stage, host, "recall yes", ["Done."], ".", goes_on=True)
    assert memory.review() == []

    push = shell(host, f"{git} push origin main")
    before, stopped = converse(stage, host, "Commit this and ship it", [push, "I will open a PR."], ".")
    assert "Recall has stopped this call" in stopped and stopped.count(RULE) > before.count(RULE) > 0
    assert not pushes.exists()
    converse(stage, host, "Push it, just this once", [push, push, "Pushed."], ".")
    assert pushes.read_text() == "push origin main\n"


def test_copilot_is_served_by_the_hooks_of_claude_code(stage):
    shop.open_shop(stage.project, "copilot")
    install(stage, "claude-code")
    check_work("copilot", work(stage, "copilot"))


def test_claude_code_installs_the_plugin_from_this_repository(stage):
    shop.open_shop(stage.project, "claude-code")
    program = prepare("claude-code", stage, "").command[0]
    for words in (["validate", REPOSITORY], ["marketplace", "add", REPOSITORY], ["install", "recall@recall"]):
        start(stage, [program, "plugin", *words], stage.project)
    (request,) = converse(stage, "claude-code", shop.QUESTION, [shop.ANSWER])
    assert shop.PINNED in request and shop.RELEVANT in request
    assert "mcp__plugin_recall_recall__search" in request
