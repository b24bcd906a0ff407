import os

from driving import files_holding

from recall.agents.prompts import RecentPrompts

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def kept(memory, name="first"):
    return RecentPrompts(memory._workspace.store, name).read()


def hear(memory, *prompts, name="first"):
    for prompt in prompts:
        memory.conversation(name).heard(prompt)


def test_the_last_three_prompts_are_kept_redacted_and_short(memory):
    hear(memory, "one", "two", f"use {TOKEN} <private>my landlord</private>", "word " * 5000)
    hear(memory, "another conversation", name="second")
    two, secret, long = kept(memory)
    assert (two, secret[:4]) == ("two", "use ")
    assert len(long) < 700
    assert files_holding(memory.path, TOKEN) == files_holding(memory.path, "landlord") == []


def test_kept_prompts_expire_and_are_erased_by_forget(memory):
    hear(memory, "the walrus is asleep", name="old")
    for path in files_holding(memory.path, "walrus"):
        os.utime(path, (0, 0))
    hear(memory, "the code is under the zebra mat")
    assert len(kept(memory)) == 1
    assert files_holding(memory.path, "walrus") == []
    memory.forget(memory.add("The code is under the zebra mat").id)
    assert files_holding(memory.path, "zebra") == []
