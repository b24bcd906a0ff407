"""Work that must not grow with a log, a folder or a transcript is counted here. The benchmark times it."""

from claude_code import say
from driving import write
from stores import word

from indexer.catalog import filters
from indexer.redaction import Redactor
from recall import Recall
from recall.conversations import saving
from recall.stores import workspace

QUESTION = "when do we deploy to production?"


def test_a_line_added_to_a_long_markdown_log_is_left_to_the_background(memory, monkeypatch):
    monkeypatch.setattr(workspace, "_HURRIED", workspace._HURRIED._replace(file_bytes=1000))
    lines = [f"- Crate {word(number)} left the depot on time.\n" for number in range(100)]
    write("notes/log.md", "".join(lines))
    memory.index(write("notes/a.md", "We deploy to production on Tuesdays.").parent)
    write("notes/log.md", "".join([*lines, "- Bananas came.\n"]))
    with monkeypatch.context() as patch:
        patch.delattr(Redactor, "memory")
        pack = memory.conversation("chat").context(QUESTION)
    assert ([item.id for item in pack.items], memory._workspace.wants_indexing) == (["notes/a.md"], True)
    memory.index()
    assert "Bananas" in memory.search("bananas").hits[0].text


def test_unchanged_files_beyond_the_time_for_listing_bring_no_warning_and_no_background_run(memory, monkeypatch):
    for number in range(30):
        write(f"notes/{number // 3}/{number}.md", word(number))
    memory.index("notes")
    monkeypatch.setattr(workspace, "CHECK", workspace.CHECK._replace(listing=0))
    for _ in range(3):
        fresh = Recall(memory.path, model="none")
        result = fresh.search(word(29))
        assert (len(result.hits), result.warnings, fresh._workspace.wants_indexing) == (1, [], False)


def test_the_end_of_a_long_conversation_masks_no_more_than_that_of_a_short_one(memory, project, monkeypatch):
    monkeypatch.setattr(saving, "_MOST_EVENTS", 10)
    masked, real = [], Redactor.text
    monkeypatch.setattr(Redactor, "text", lambda self, text, *rest: masked.append(text) or real(self, text, *rest))
    counts = []
    for name, turns in (("short", 20), ("long", 200)):
        for number in range(turns):
            say(project, "user", f"We decided to ship crate {word(number)} of the {name} order by rail.", name)
        masked.clear()
        memory.conversation(name).save(project.parent / f"{name}.jsonl")
        counts.append(sum("by rail" in text for text in masked))
    assert 0 < counts[1] <= counts[0]


def test_a_long_list_of_values_in_a_filter_is_read_once_and_not_for_each_memory(memory, monkeypatch):
    memory.index(write("log.jsonl", [{"text": word(number), "seat": number} for number in range(60)]))
    compared, real = [], filters._typed
    monkeypatch.setattr(filters, "_typed", lambda value: compared.append(value) or real(value))
    assert len(memory.list(where={"seat": {"$in": list(range(50, 5050))}})) == 10
    assert len(compared) < 2 * 5000
