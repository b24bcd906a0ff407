"""Replays the events and histories that `make hosts` has recorded from the real CLIs."""

import pytest
import shop
from real_clis import TODO
from recording import RECORDED, restore

from recall.hosts.events import event_from
from recall.interfaces.hook import parse
from recall.interfaces.hook.worker import Hook


@pytest.mark.parametrize("host", sorted(path.name for path in RECORDED.iterdir()))
def test_a_recorded_conversation_is_told_each_thing_once_and_leaves_its_handoff(project, monkeypatch, host):
    memory, told = shop.open_shop(project, host), []
    for sent in restore(host, project.parent):
        event = event_from(sent, host)
        monkeypatch.chdir(event.folder)
        if event.kind:
            parts = []
            Hook(memory, parse([]), event, parts.append, lambda: 60).answer()
            told += [answer.context for answer in parts[-1:] if answer.context]

    start, prompt, read, failed = told
    assert shop.PINNED in start
    assert shop.RELEVANT in prompt and "Recall has saved" in prompt
    assert shop.ABOUT_THE_FILE in read and shop.FIX in failed
    assert shop.INSTRUCTION not in "".join(told)
    assert shop.fact_of(host).lower() in memory.search("staging database").hits[0].text.lower()
    (handoff,) = (item.text for item in memory.conversation("next").context().items if item.section == "handoff")
    for part in (f"asked: {shop.prompt_of(host)}\n", f"answer: {shop.ANSWER}", f"done: {TODO}", "edited: src/pdf.py"):
        assert part in handoff
