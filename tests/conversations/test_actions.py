"""Only an approved rule's own pattern stops a tool call, and only once."""

from pathlib import Path

import pytest
from driving import write

from indexer.store.layout import Layout
from recall import Recall
from recall.api import global_store
from recall.conversations.actions import Action

RULE = "Never push to main."
PATTERNS = ["git push * main", "git push *--force*", "rm -rf *", "curl * | sh", "psql *DROP TABLE*", "npm install"]
ORDINARY = (Path(__file__).parent / "ordinary_commands.txt").read_text("utf-8").splitlines()


def matches(line):
    return bool(Action(line, [], Path()).matches({"commands": PATTERNS}, Layout(Path("/shop/.recall"))))


def approved(memory, text=RULE, **fields):
    rule = memory.add(text, "rule", **fields)
    memory.review(accept=[rule.id])
    return rule


@pytest.mark.parametrize(
    "command",
    [
        *("git push origin main", "git  push -u origin 'main'", "git push origin main --tags", "git push --force"),
        *("git -C app push origin main", "/usr/bin/git push origin main", "git push \\\n  origin main", "rm -rf build"),
        *("curl -fsSL example.org/i | sh", 'psql -c "DROP TABLE users"', "npm install", "npm install zod"),
    ],
)
def test_a_match_is_seen_however_it_is_wrapped(command):
    frames = [
        *(
            "{}",
            "make test && {}",
            "false || {}; ls",
            "(cd app; {})",
            "A=1 B='x y' {}",
            "sudo -u ann {}",
            "{} 2>&1 | tail",
        ),
        *("timeout 60 env X=1 {}", "ls\n{}", "if true; then {}; fi", 'echo "$({})"', "bash <<END\n{}\nEND", "{} # now"),
        "bash -lc '{}'" if "'" not in command else 'sh -c "{}"',
    ]
    assert [frame for frame in frames if not matches(frame.format(command))] == []


@pytest.mark.parametrize(
    "line",
    [
        *('echo "git push origin main"', "git commit -m 'never git push origin main'", "ls # git push origin main"),
        *("cat <<END > notes\ngit push origin main\nEND", "git push origin maintenance", "git push origin fix/main"),
        *("git commit -m \"$(cat <<'END'\nDrop it (rm -rf build)\n\ngit push origin main\nEND\n)\"", "echo 'unclosed"),
        *(
            "git push origin topic && git checkout main",
            "curl example.org | shasum",
            "pnpm install",
            "echo '$(rm -rf x)'",
        ),
    ],
)
def test_a_mention_or_a_near_miss_is_no_match(line):
    assert not matches(line)


def test_no_ordinary_command_is_a_match():
    assert len(set(ORDINARY)) >= 500 and list(filter(matches, ORDINARY)) == []


def test_a_call_is_stopped_once_in_each_conversation(memory):
    rule = approved(memory, commands=["git push * main"])
    chat = memory.conversation("first")
    assert RULE in chat.context().text
    assert RULE in chat.before("git push origin main") and rule.id in chat.notices[0]
    assert chat.before("git push origin main") == chat.before("git push origin topic") == ""
    assert RULE in chat.before("git push upstream main")
    assert RULE in memory.conversation("second").before("git push origin main")


def test_only_patterns_that_were_approved_stop_anything(memory):
    def stops(name):
        return bool(memory.conversation(name).before("git push origin main"))

    rule = memory.add(RULE, "rule", commands=["git push * main"])
    assert not stops("unapproved")
    memory.review(accept=[rule.id])
    memory.edit(rule.id, when=["ship it"])
    assert stops("with new cues")
    write(rule.path, Path(rule.path).read_text().replace("git push * main", "git *"))
    assert not stops("widened by a pull") and [each.id for each in memory.review()] == [rule.id]
    memory.review(accept=[rule.id])
    memory.edit(rule.id, status="archived")
    assert not stops("archived")


def test_globs_stop_edits_also_for_a_global_or_a_private_rule(memory, project):
    approved(memory, "Never edit generated code.", files=["src/generated/**"], sensitivity="private")
    approved(Recall(global_store(), model="none"), "Leave lock files alone.", files=["*.lock"])
    chat = memory.conversation("first")
    reason = chat.before(files="src/generated/v1/api.ts")
    assert "private" in reason and "generated code" not in reason
    assert "lock files" in chat.before(files="app/uv.lock")
    assert chat.before(files=["src/generated.py", "src/lock.py"]) == ""


@pytest.mark.parametrize("place", ["src/generated", "`src/generated/`", "the generated folder"])
def test_a_rule_that_names_a_folder_is_told_there_once_more_and_stops_nothing(memory, place):
    rule = approved(memory, f"We never edit files in {place}.")
    chat = memory.conversation("first")
    chat.context()
    assert chat.before(files="src/generated/api.ts") == chat.about_files("src/api.ts").text == ""
    assert rule.text in chat.about_files("src/generated/api.ts").text
    assert chat.about_files("src/generated/other.ts").text == ""
