"""Paths, titles and ids, as people give them."""

import shutil
from pathlib import Path

import pytest
from driving import ids, write

from indexer.errors import NotFoundError
from indexer.store.layout import global_layout
from recall import Recall, RecallError


def test_a_related_file_is_the_same_from_any_folder(memory, project, monkeypatch):
    write("src/a.py", "")
    monkeypatch.chdir("src")
    saved = memory.add("About this module", files="a.py", tags="one, two")
    assert (saved.files, saved.tags) == (("src/a.py",), ("one", "two"))
    for file in ("src/a.py", "../src/a.py", str(project / "src/a.py")):
        assert ids(memory.search("module", files=file)) == [saved.id]


def test_a_path_names_the_only_memory_in_its_file(memory, tmp_path):
    memory.index(write(tmp_path / "x/notes/a.md", "first").parent, write(tmp_path / "y/notes/a.md", "second").parent)
    assert memory.get("../y/notes/a.md").text.strip() == "second"
    memory.index(write("two.jsonl", [{"text": "one"}, {"text": "two"}]))
    with pytest.raises(RecallError, match="no memory"):
        memory.get("two.jsonl")


def test_a_documents_name_lists_the_ids_of_its_pages(memory):
    memory.index(shutil.copy(Path(__file__).parents[1] / "readers/documents/lease.pdf", "."))
    for operation in (memory.get, memory.forget):
        with pytest.raises(NotFoundError, match=r"lease.pdf:page-1, lease.pdf:page-2"):
            operation("lease.pdf")


def test_a_files_list_of_ids_is_short_and_names_nothing_private(memory):
    records = [
        {"id": f"r{at}", "text": f"Row {at}", "sensitivity": "internal" if at else "private"} for at in range(26)
    ]
    memory.index(write("rows.jsonl", records))
    with pytest.raises(NotFoundError, match=r": r1, r2, .* r20, and 5 more"):
        memory.for_agent().get("rows.jsonl")


def test_the_same_text_under_another_title_is_no_repeat(memory):
    first, second = memory.add("Disabled", title="Cache"), memory.add("Disabled", title="Telemetry")
    assert (ids(memory.search("cache")), ids(memory.search("telemetry"))) == ([first.id], [second.id])


def test_new_text_under_a_forgotten_id_is_not_left_out_silently(memory):
    memory.index(write("notes/todo.md", "old wombat").parent)
    memory.forget("notes/todo.md")
    assert memory.index().warnings == []
    write("notes/todo.md", "new numbat")
    (warning,) = memory.index().warnings
    assert warning.startswith("notes/todo.md: line 1: its id was forgotten")


def test_a_note_in_two_stores_is_one_hit(memory):
    memory.index(write("notes/a.md", "walrus").parent)
    Recall(global_layout().root, model="none").index("notes")
    assert ids(memory.search("walrus")) == ["notes/a.md"]


def test_a_store_around_the_notes_is_refused_before_it_is_made(project):
    write("notes/a.md", "walrus")
    with pytest.raises(RecallError, match="inside the store"):
        Recall(project, model="none").index("notes")
    assert [path.name for path in project.iterdir()] == ["notes"]


def test_a_link_to_a_shared_id_survives_a_round_trip(memory, tmp_path):
    memory.index(write("a.jsonl", [{"id": 1, "text": "apple"}]), write("b.jsonl", [{"id": 1, "text": "berry"}]))
    memory.add("linker", links="b.jsonl#1")
    other = Recall(tmp_path / "other/.recall", model="none")
    other.import_(write(tmp_path / "out.jsonl", memory.export().records))
    assert [hit.text for hit in other.search("linker", expand=True).hits] == ["linker", "berry"]
