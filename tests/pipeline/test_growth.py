"""Work that must not grow with a log, a folder or a transcript is counted here. The benchmark times it."""

import cProfile

import pytest
from claude_code import say
from driving import write
from stores import word

from indexer.redaction import Redactor
from recall import Recall, background
from recall.stores import workspace

QUESTION = "when do we deploy to production?"


@pytest.fixture
def starts_work(monkeypatch):
    """Return a function that says whether a store has left anything to the background."""

    def ask(memory):
        started = []
        monkeypatch.setattr(background, "start", lambda *_, **__: started.append(True))
        memory.catch_up()
        return bool(started)

    return ask


def test_a_line_added_to_a_long_markdown_log_is_left_to_the_background(memory, monkeypatch, starts_work):
    lines = [f"- Crate {word(number)} left the depot{' on time' * 60}.\n" for number in range(300)]  # Over 150 kB.
    write("notes/log.md", "".join(lines))
    memory.index(write("notes/a.md", "We deploy to production on Tuesdays.").parent)
    write("notes/log.md", "".join([*lines, "- Bananas came.\n"]))
    with monkeypatch.context() as patch:
        patch.delattr(Redactor, "memory")
        pack = memory.conversation("chat").context(QUESTION)
    assert ([item.id for item in pack.items], starts_work(memory)) == (["notes/a.md"], True)
    memory.index()
    assert "Bananas" in memory.search("bananas").hits[0].text


def test_unchanged_files_beyond_the_time_for_listing_bring_no_warning_and_no_background_run(
    memory, monkeypatch, starts_work
):
    for number in range(30):
        write(f"notes/{number // 3}/{number}.md", word(number))
    memory.index("notes")
    monkeypatch.setattr(workspace, "CHECK", workspace.CHECK._replace(listing=0))
    for _ in range(3):
        fresh = Recall(memory.path, model="none")
        result = fresh.search(word(29))
        assert (len(result.hits), result.warnings, starts_work(fresh)) == (1, [], False)


def test_only_the_end_of_a_long_conversation_is_masked_when_it_is_saved(memory, project, monkeypatch):
    for text in ("We ship by rail.", "Load the first crate.", *["ok"] * 2000, *["Load the last crate."] * 9):
        say(project, "user", text, "long")
    masked, real = [], Redactor.text
    monkeypatch.setattr(Redactor, "text", lambda self, text, *rest: masked.append(text) or real(self, text, *rest))
    memory.conversation("long").save(project.parent / "long.jsonl")
    assert ("first crate" in str(masked), "last crate" in str(masked)) == (False, True)


def test_a_long_list_of_values_in_a_filter_is_read_once_and_not_for_each_memory(memory):
    memory.index(write("log.jsonl", [{"text": word(number), "seat": number} for number in range(200)]))
    with cProfile.Profile() as profile:
        assert len(memory.list(where={"seat": {"$in": list(range(190, 2190))}})) == 10
    assert sum(each.callcount for each in profile.getstats()) < 200 * 2000
