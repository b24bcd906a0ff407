from types import SimpleNamespace

from driving import files_holding

from indexer.store.layout import Layout
from recall import Recall
from recall.api import global_store
from recall.context.log import log_answer, read_answers

PORT = "The staging database listens on port 6544"
ASKED = "which port does the staging database listen on?"


def answers(memory):
    return read_answers(Layout.at(memory.path))


def test_the_log_keeps_what_was_told_and_why_nothing_was(memory):
    saved = memory.add(PORT)
    chat = memory.for_agent("hook/codex/UserPromptSubmit").conversation("one")
    told = chat.context(ASKED).text
    for prompt in (ASKED, "thanks", "how do I bake sourdough bread"):
        chat.context(prompt)
    memory.edit(saved.id, text="The staging database listens on port 7000")

    first, *silent = answers(memory)
    assert (first["via"], first["host"], first["event"], first["told"]) == ("hook", "codex", "UserPromptSubmit", told)
    assert [each["why"] for each in silent] == ["already told", "no subject", "no answer"]
    assert files_holding(memory.path, "sourdough") == []


def test_counts_leave_out_orientations_and_outlive_the_log_but_not_the_memory(memory):
    kept, doomed = memory.add(PORT, "fact"), memory.add("The heron code for the side door is 4471", "fact")
    assert memory.context().items
    assert memory.times_told() == {}
    for task in (ASKED, ASKED, "what is the heron code for the side door?"):
        memory.context(task)
    assert memory.times_told() == {kept.id: 2, doomed.id: 1}

    memory.forget(doomed.id)
    assert (answers(memory), memory.times_told()) == ([], {kept.id: 2})


def test_counts_stay_small(memory):
    layout, ids = Layout.at(memory.path), [f"memory-{number:04}" for number in range(200)]
    told = [(SimpleNamespace(id=name, scope="project", line=1), "text") for name in ids]
    for _ in range(50):
        log_answer(layout, "hook", "text", told)
    assert memory.times_told() == dict.fromkeys(ids, 50)
    assert (layout.state / "told.jsonl").stat().st_size < 70_000


def test_a_global_memory_that_is_forgotten_leaves_every_projects_log(memory):
    everywhere = Recall(global_store(), model="none")
    saved = everywhere.add(PORT)
    told = memory.context(ASKED).text
    assert "6544" in told
    assert answers(memory)[0]["told"] == told

    everywhere.forget(saved.id)
    assert "no longer kept" in answers(memory)[0]["told"]
    assert files_holding(memory.path, "port 6544") == []
