"""Conversations and commit messages, from `init` to a search."""

import sqlite3
import zipfile
from collections import Counter
from contextlib import closing

import histories
from small_files import git, write

from recall import Recall
from recall.api import global_store

OTHER = "99999999-2222-4333-8444-555555555555"


def test_only_this_projects_conversations_are_read_and_only_when_asked(memory, project, tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("OPENCODE_DB", str(home / ".local/share/opencode/opencode.db"))
    histories.write_home(home, tmp_path / "other", OTHER)
    places = histories.write_home(home, project)
    found = [each["path"] for each in memory.init().found]
    assert (len(found), memory.list()) == (len(places), [])
    report = memory.index(*found, transcripts=True)
    assert (report.skipped, report.warnings) == ([], [])
    turns = memory.list()
    assert {turn.text for turn in turns} == {histories.QUESTION, histories.ANSWER}
    assert not [turn for turn in turns if OTHER in turn.path or turn.thread == OTHER]
    # OpenClaw's log and its database hold the same turns, which count once.
    assert Counter(turn.author for turn in turns) == {"user": 7, "assistant": 7}


def test_a_conversation_of_another_project_is_read_when_named_or_globally(memory, tmp_path):
    histories.write_home(tmp_path / "home", tmp_path / "other")
    sessions = tmp_path / "home/.codex/sessions"
    assert memory.index(sessions, transcripts=True).memories == 0
    assert Recall(global_store(), model="none").index(sessions, transcripts=True).memories == 2
    memory.sources(remove=[sessions])
    assert memory.index(next(sessions.rglob("*.jsonl"))).memories == 2


def test_a_database_in_use_is_followed_through_its_log(memory, project, tmp_path):
    path = histories.opencode_database(tmp_path / "opencode.db", {"s1": str(project)})
    with closing(sqlite3.connect(path)) as host:
        host.execute("SELECT * FROM session").fetchall()
        memory.index(path)
        host.execute("UPDATE part SET data = replace(data, 'Twelve', 'Fourteen')")
        host.commit()
        assert memory.index().updated == 1
        assert "Fourteen metres." in [hit.text for hit in memory.search("fourteen").hits]


def test_a_zip_is_opened_only_on_request(memory, project):
    with zipfile.ZipFile(project / "export.zip", "w") as archive:
        archive.write(write(project.parent, "conversations.json", histories.CLAUDE_AI), "conversations.json")
    assert memory.index(project).memories == 0
    assert memory.index("export.zip").memories == 2
    (hit,) = (hit for hit in memory.search("twelve").hits if hit.text == "Twelve metres.")
    assert (hit.author, hit.thread, hit.title) == ("assistant", "s1", "Walnuts")


def test_commit_messages_follow_the_branch(memory, project):
    def commit(name, message, *options):
        write(project, name, message)
        git(project, "add", name)
        git(project, "commit", "-m", message, *options, when="2026-03-01T09:00:00Z")

    git(project, "init")
    assert memory.index(".git").memories == 0
    commit("tax.py", "Round tax per line\n\nThe auditors ask for it.\n\nSigned-off-by: Ann <ann@example.org>")
    assert memory.index().added == 1
    (first,) = memory.list()
    assert (first.text, first.category) == ("Round tax per line\n\nThe auditors ask for it.", "commit")
    assert (first.author, first.files, first.created.month) == ("Test", ("tax.py",), 3)
    assert git(project, "rev-parse", "HEAD").startswith(first.id)
    commit("cart.py", "Cache the cart")
    assert memory.index().added == 1
    commit("cart.py", "Cache the basket", "--amend")
    memory.index()
    assert {each.text for each in memory.list()} == {first.text, "Cache the basket"}
