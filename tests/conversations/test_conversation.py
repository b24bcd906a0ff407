import os
import subprocess
import time

import pytest
from driving import files_holding, write

from indexer.errors import UsageError
from indexer.store.layout import Layout
from indexer.store.store import Store
from recall import Recall
from recall.context.items import Pack
from recall.conversations.conversation import RecentPrompts

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def kept(memory, name="first"):
    return RecentPrompts(Store(Layout.at(memory.path)), name).read()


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


def test_a_follow_up_is_searched_with_the_prompts_before_it_and_not_with_itself(memory, monkeypatch):
    searched = []
    monkeypatch.setattr("recall.conversations.conversation.build", lambda *_, previous, **__: searched.append(previous))
    hear(memory, "deploy the invoice worker", "roll that release back", "roll that release back")
    memory.conversation("first").context("roll that release back")
    assert searched == [["deploy the invoice worker"]]


def test_a_start_that_two_hooks_report_tells_the_orientation_once(memory):
    memory.add("Amounts are whole cents.", pin=True)
    chat, both_started = memory.conversation("first"), time.time() - 1

    def start(**how):
        chat.reset(**how)
        return bool(chat.context().text)

    assert [start(asked_at=both_started), start(asked_at=both_started)] == [True, False]
    assert [start(cause="start at noon"), start(cause="start at noon"), start(cause="compaction")] == [
        True,
        False,
        True,
    ]


def test_requests_about_two_addresses_are_two_memories_and_each_is_announced_once(memory):
    chat, asked = memory.conversation("first"), "Remember that billing questions go to {}@example.org."
    told = [chat.remember(asked.format(name)) for name in ("ana", "bob", "bob")]
    assert list(map(bool, told)) == [True, True, False]
    assert len(memory.list()) == 2 and "example.org" not in "".join(told)


def test_a_reminder_on_a_file_follows_its_rename(memory, project):
    write("src/tax.py", "def compute_tax(): ...\n")
    git = "git -c user.name=Ann -c user.email=ann@example.org"
    subprocess.run(f"git init -q && git add src && {git} commit -qm one", shell=True, check=True)
    with Recall(memory.path, model="none") as moved:
        texts = ["Rates are rounded down.", "Books are exempt.", "Ask Ann before a change."]
        saved = moved.add_many({"text": text, "files": "src/tax.py"} for text in texts)
        subprocess.run(f"git mv src/tax.py src/vat.py && {git} commit -qm two", shell=True, check=True)
        saved.append(moved.add("The auditors read vat.py every spring."))
        told = moved.conversation("first").about_files("src/vat.py").items
        assert {item.id for item in told} == {each.id for each in saved}


def test_hints_shorten_name_nothing_twice_and_pause_until_the_agent_searches(memory, monkeypatch):
    def hinting(workspace, task, *, reader, **_):
        return Pack(status="none", hint=reader.tempered("the whole hint", task.split()))

    monkeypatch.setattr("recall.conversations.conversation.build", hinting)
    chat = memory.for_agent("hook/codex/UserPromptSubmit").conversation("first")
    assert [chat.context("invoices fonts").hint for _ in range(2)] == ["the whole hint", ""]
    short = chat.context("invoices refunds").hint
    assert "refunds" in short and "invoices" not in short and "whole" not in short
    assert [bool(chat.context(f"ledger{at}").hint) for at in range(7)] == [False] * 5 + [True, False]
    memory.for_agent("mcp").search("ledgers")
    assert "taxes" in chat.context("taxes").hint


def test_a_conversations_errors_quote_no_secret(memory):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    with pytest.raises(UsageError) as raised:
        memory.conversation("first").context("invoices", budget=token)
    assert token not in str(raised.value)
