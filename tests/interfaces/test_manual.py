"""The examples in docs/library.md run, and the page names all that is public."""

import re
import shlex
from pathlib import Path

from driving import invoke
from endpoint import small_mind

import recall
from recall.conversations.conversation import Conversation

PAGE = (Path(__file__).parents[2] / "docs/library.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_the_examples_lead_to_a_chat_with_memory_for_each_user(project, capsys):
    instructions = []

    def ask_model(messages):
        if not messages[0]["content"].startswith("You are a helpful assistant."):
            return small_mind(messages)
        instructions.append(messages[0]["content"])
        return "Noted."

    names = {"ask_model": ask_model}
    for example in blocks("python"):
        exec(example, names)
    assert [("Lisbon" in each, "Berlin" in each) for each in instructions[2:]] == [(True, False), (False, False)]
    assert (names["answer"].text, names["answer"].known) == ("I live in Lisbon.", True)
    assert ["whole cents" in (printed := capsys.readouterr().out), "cello" in printed] == [True, True]
    assert names["documents"][0].page_content == names["nodes"][0].text == "I am vegetarian"


def test_the_commands_run(memory):
    memory.namespace("alice").add("I live in Oslo", thread="t1", metadata={"plan": "team"})
    (commands,) = [block for block in blocks("sh") if block.startswith("recall ")]
    _, found, listed, _, names = (invoke(*shlex.split(line, comments=True)) for line in commands.splitlines())
    assert ("I am vegetarian" in found, "Oslo" in listed, names) == (True, True, "alice\n")


def test_every_public_name_is_on_the_page():
    members = [name for kind in (recall.Recall, Conversation, recall.Hit, recall.SearchResult) for name in dir(kind)]
    public = [name for name in (*recall.__all__, *members) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"[`.]{name}[`(]", PAGE)] == []
