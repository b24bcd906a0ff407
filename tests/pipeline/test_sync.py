"""The index follows the files."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from driving import write
from forked import recall_json
from stores import found, problems, snapshot, word

from indexer.catalog import totals
from indexer.embedding import DEFAULT_MODEL
from indexer.errors import AmbiguousIdError
from indexer.pipeline import reading
from indexer.store.layout import Layout
from indexer.store.store import Store
from recall import Recall, RecallError

BOUND = {"fault_injection": {"bound_by_permissions": []}, "RECALL_MODEL": "none"}


def changes(report):
    return report.added, report.updated, report.removed


@pytest.fixture
def notes(memory):
    write("notes/a.md", "Apples keep for months.")
    write("notes/deep/b.md", "Bananas ripen quickly.")
    assert changes(memory.index("notes")) == (2, 0, 0)
    return memory


def test_an_edit_replaces_the_text(notes):
    write("notes/a.md", "Apricots bruise.")
    assert changes(notes.index()) == (0, 1, 0)
    assert (found(notes, "apples"), found(notes, "apricots")) == ([], ["notes/a.md"])


def test_an_edit_that_keeps_size_and_time_is_seen(notes):
    before = os.stat("notes/a.md")
    write("notes/a.md", "Grapes keep for months.")
    os.utime("notes/a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(notes, "grapes") == ["notes/a.md"]


def test_a_rename_moves_the_memory(notes):
    os.rename("notes/a.md", "notes/don't.md")
    assert notes.index().memories == 2
    assert [hit.path for hit in notes.search("apples").hits] == ["notes/don't.md"]


def test_deleted_and_emptied_files_lose_their_memories(notes):
    os.remove("notes/a.md")
    write("notes/deep/b.md", "")
    report = notes.index()
    assert (changes(report), report.memories, report.chunks) == ((0, 0, 2), 0, 0)
    assert found(notes, "apples bananas") == []


def test_a_note_that_shrinks_loses_its_later_chunks(memory):
    sections = [f"## Part {n}\n\n{word(n)} " + "filler words go here. " * 60 for n in range(5)]
    write("long.md", "\n\n".join(sections))
    before = memory.index("long.md").chunks
    write("long.md", "\n\n".join(sections[:2]))
    assert memory.index().chunks < before
    assert (found(memory, word(1)), found(memory, word(4))) == (["long.md"], [])


def test_indexing_one_file_leaves_the_others(memory):
    memory.index(write("a.md", "Apples."), write("b.md", "Bananas."))
    assert memory.index("a.md").memories == 2


@pytest.mark.parametrize("run", [Recall.index, Recall.reindex])
def test_an_absent_source_is_reported_and_keeps_its_memories(notes, run):
    os.rename("notes", "away")
    (warning,) = run(notes).warnings
    assert "notes: absent" in warning
    result = notes.search("apples")
    assert (len(result.hits), result.warnings) == (1, [warning])
    os.rename("away", "notes")
    report = notes.index()
    assert (changes(report), report.warnings) == ((0, 0, 0), [])


@pytest.mark.parametrize("verb", ["index", "reindex"])
@pytest.mark.parametrize("path", ["notes", "notes/deep", "notes/deep/b.md"])
def test_an_unreadable_place_is_reported_and_keeps_its_memories(notes, path, verb):
    os.chmod(path, 0)
    try:
        report = recall_json(verb, **BOUND)
    finally:
        os.chmod(path, 0o700)
    assert report["memories"] == 2
    assert [warning for warning in report["warnings"] if f"{path}: absent or unreadable" in warning]


@pytest.mark.parametrize(("failure", "kept"), [(OSError(5, "Input/output error"), 2), (KeyError("text"), 1)])
def test_a_file_that_fails_is_named_and_stops_nothing(notes, monkeypatch, failure, kept):
    def read(path, *arguments, real=reading.read, **options):
        if path.name == "a.md":
            raise failure
        return real(path, *arguments, **options)

    write("notes/a.md", "Apricots bruise.")
    write("notes/deep/b.md", "Berries stain.")
    monkeypatch.setattr(reading, "read", read)
    report = notes.index()
    assert ([each.path for each in report.skipped], report.memories) == (["notes/a.md"], kept)
    assert found(notes, "berries") == ["notes/deep/b.md"]


def test_a_file_is_tried_again_after_a_passing_failure(notes, monkeypatch):
    def read(*_, **__):
        raise OSError(24, "Too many open files")

    write("notes/a.md", "Apricots bruise.")
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read", read)
        notes.index()
    assert notes.index().skipped == []
    assert found(notes, "apricots") == ["notes/a.md"]


def test_nested_sources_read_each_file_once(notes):
    assert notes.index("notes/deep", ".", "notes/a.md").memories == 2
    counts = {row["path"]: row["memories"] for row in recall_json("sources")["sources"]}
    assert counts == {"notes": 2, "notes/deep": 1, "notes/a.md": 1, ".": counts["."]}
    recall_json("sources", "--remove", "notes", "--remove", ".", "--remove", "notes/a.md")
    assert notes.status().by_source == {"notes/deep": 1}


def test_a_source_that_is_deleted_from_within_another_is_gone(notes):
    notes.index("notes/deep")
    shutil.rmtree("notes/deep")
    report = notes.index()
    assert (report.memories, report.warnings) == (1, [])


def test_transcripts_can_be_asked_for_within_another_source(notes):
    turn = {"type": "user", "uuid": "u1", "sessionId": "s", "timestamp": "2025-01-01T00:00:00Z", "parentUuid": None}
    write("notes/chats/s.jsonl", [turn | {"message": {"role": "user", "content": "Cherries are in season."}}])
    assert [each.path for each in notes.index().skipped] == ["notes/chats/s.jsonl"]
    assert notes.index("notes/chats", transcripts=True).skipped == []
    assert len(found(notes, "cherries")) == 1


def test_a_growing_log_costs_only_its_new_lines(memory, monkeypatch):
    lines = [json.dumps({"id": f"t{n}", "text": word(n), "thread": "chat"}) + "\n" for n in range(5)]
    memory.index(write("chat.jsonl", "".join(lines[:3]) + lines[3][:10]))
    seen = []
    monkeypatch.setattr(
        reading, "version_of", lambda memory, at, real=reading.version_of: seen.append(memory.id) or real(memory, at)
    )
    write("chat.jsonl", "".join(lines))
    assert changes(memory.index()) == (2, 0, 0)
    assert set(seen) == {"t3", "t4"}
    write("chat.jsonl", "".join(lines[1:]))
    assert memory.index().memories == 4


def test_a_large_file_is_committed_in_pieces(memory):
    def progress(stage, done, total):
        if stage == "reading":
            committed.append(totals.memories(Store(Layout.at(memory.path)).catalogs.open()))

    committed = []
    records = [{"id": f"r{n}", "text": f"w{n}"} for n in range(reading.PIECE_MEMORIES + 2)]
    assert changes(memory.index(write("r.jsonl", records), progress=progress)) == (len(records), 0, 0)
    assert committed == [0, reading.PIECE_MEMORIES]
    write("r.jsonl", [{"id": "r0", "text": "changed"}, *records[1:-1]])
    assert changes(memory.index()) == (0, 1, 1)


def test_a_copy_is_one_memory_until_the_last_one_goes(memory):
    record = [{"id": "same", "text": "Damsons make jam."}]
    memory.index(write("a/one.jsonl", record).parent, write("b/two.jsonl", record).parent)
    assert (found(memory, "damsons"), memory.status().memories) == (["same"], 1)
    os.remove("a/one.jsonl")
    assert memory.get("same").path == "b/two.jsonl"
    os.remove("b/two.jsonl")
    assert found(memory, "damsons") == []


def test_two_sources_may_use_one_id(memory):
    memory.index(write("a.jsonl", [{"id": "1", "text": "Red fruit"}]), write("b.jsonl", [{"id": "1", "text": "Fruit"}]))
    assert found(memory, "fruit") == ["1", "1"]
    with pytest.raises(AmbiguousIdError, match=r"a\.jsonl#1.*b\.jsonl#1"):
        memory.get("1")
    assert memory.get("b.jsonl#1").text == "Fruit"


def test_an_edit_to_forgotten_text_does_not_leave_the_old_text(notes):
    notes.forget("notes/a.md")
    write("notes/deep/b.md", Path("notes/a.md").read_text())
    assert found(notes, "apples bananas") == []


def test_the_project_can_move(notes, project, monkeypatch):
    notes.index(".")
    moved = project.rename(project.with_name("moved"))
    monkeypatch.chdir(moved)
    report = Recall(model="none").index()
    assert (changes(report), report.memories, report.warnings) == ((0, 0, 0), 2, [])


@pytest.mark.parametrize("model", ["none", DEFAULT_MODEL])
def test_a_run_that_finds_nothing_changed_writes_nothing(project, model):
    write("notes/a.md", "Apples.")
    write("notes/broken.json", "{")
    recall_json("index", "notes", "--model", model)
    before = snapshot(project), snapshot(os.environ["XDG_DATA_HOME"])
    for verb, *arguments in (["index", "notes"], ["index"], ["search", "apples"], ["status"], ["doctor"]):
        recall_json(verb, *arguments, "--model", model)
        assert (snapshot(project), snapshot(os.environ["XDG_DATA_HOME"])) == before, verb


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.md", "Kept.\n<private>\nHidden."), ("a.jsonl", [{"text": "x"}, {"text": "Kept. <PRIVATE> Hidden."}])],
)
def test_an_unclosed_private_tag_gets_a_warning(memory, name, content):
    (warning,) = memory.index(write(name, content)).warnings
    assert warning.startswith(f"{name}: line 2: a `<private>` tag is never closed, so the rest")
    assert (len(found(memory, "kept")), found(memory, "hidden")) == (1, [])
    assert memory.search("hidden").warnings == [warning]
    assert [each.message for each in problems(memory) if each.check == "sources"] == [warning]


@pytest.mark.parametrize("run", ["index", "reindex", "new rules"])
def test_a_mount_point_that_stays_empty_keeps_its_memories(notes, run):
    os.rename("notes", "away")
    os.mkdir("notes")
    if run == "new rules":
        write(".recall/config.toml", Path(".recall/config.toml").read_text() + "[redaction]\npatterns = ['pear']\n")
    assert (
        "notes: absent or unreadable, or empty" in (notes.reindex if run == "reindex" else notes.index)().warnings[-1]
    )
    result = notes.search("apples")
    assert (len(result.hits), len(result.warnings)) == (1, 1)


def test_the_last_note_of_a_folder_can_be_deleted(memory):
    memory.index(write("notes/a.md", "Apples.").parent)
    os.remove("notes/a.md")
    assert (found(memory, "apples"), memory.index().warnings) == ([], [])


@pytest.mark.parametrize("run", [Recall.index, Recall.reindex])
def test_a_zip_that_is_cut_short_keeps_its_memories(memory, run):
    turn = {"uuid": "m", "sender": "human", "text": "Cherries are in season.", "created_at": "2025-01-01T00:00:00Z"}
    with zipfile.ZipFile(path := Path("export.zip"), "w") as archive:
        archive.writestr("conversations.json", json.dumps([{"uuid": "c", "name": "Fruit", "chat_messages": [turn]}]))
    memory.index(path)
    path.write_bytes(path.read_bytes()[:-40])
    assert [each.path for each in run(memory).skipped] == ["export.zip"]
    result = memory.search("cherries")
    assert (len(result.hits), "export.zip: a zip that is damaged" in result.warnings[0]) == (1, True)
    path.unlink()
    memory.sources(remove=path)
    assert found(memory, "cherries") == []


def test_new_text_under_a_forgotten_id_is_named_and_can_be_readmitted(notes, tmp_path):
    old = Path("notes/a.md").read_text()
    notes.forget("notes/a.md")
    write("notes/a.md", "Apricots bruise.")
    clone = Recall(shutil.copytree(".", tmp_path / "clone") / ".recall", model="none")
    for memory in (notes, clone):
        assert (found(memory, "apricots"), "--readmit" in memory.sources().warnings[0]) == ([], True)
    assert any("notes/a.md" in each.message and "--readmit" in each.remedy for each in problems(notes))
    with pytest.raises(RecallError, match="no new text"):
        notes.sources(readmit="notes/deep")
    assert notes.sources(readmit="notes").warnings == []
    shutil.copy(".recall/ledger.jsonl", clone.path)
    assert found(notes, "apricots") == found(clone, "apricots") == ["notes/a.md"]
    write("notes/old.md", old)
    notes.forget("notes/a.md")
    assert found(notes, "apples apricots") == []


def test_a_document_that_cannot_be_read_is_found_by_its_name_and_a_file_of_no_known_type_is_no_source(memory):
    shutil.copy(Path(__file__).parents[1] / "readers/documents/locked.pdf", "tenancy.pdf")
    assert [each.path for each in memory.index("tenancy.pdf").skipped] == ["tenancy.pdf"]
    assert (found(memory, "tenancy"), memory.search("tenancy").warnings) == (["tenancy.pdf"], [])
    with pytest.raises(RecallError, match=r"photo\.heic"):
        memory.index(write("photo.heic", "Pixels"))
    assert len(memory.sources().sources) == 1
