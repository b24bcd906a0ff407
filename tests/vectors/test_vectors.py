"""What gets embedded, and where it is kept."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
import pytest
from driving import ids, write
from forked import recall_json
from stores import pack_vectors, problems, table_rows, word
from tiny_model import Recording, tiny_model

from indexer.embedding.base import Embedded
from indexer.errors import VectorsUnavailableError
from indexer.vectors.table import VectorTable
from recall import Recall


def records(numbers):
    return [{"id": f"r{n}", "text": word(n)} for n in numbers]


@pytest.fixture
def model():
    return Recording()


@pytest.fixture
def store(project, model):
    return Recall(model=model)


def test_a_paraphrase_finds_its_note_and_the_table_holds_no_text(hybrid):
    write("notes/a.md", "The physician prescribed antibiotics.")
    write("notes/b.md", "Deploys happen on Tuesdays.")
    report = hybrid.index("notes")
    assert (report.embedded, report.pending, report.degraded) == (2, 0, None)
    assert ids(hybrid.search("doctor gave medicine"))[0] == "notes/a.md"
    (folder,) = Path(".recall/index/lance").glob("*.lance")
    table = lancedb.connect(folder.parent).open_table(folder.stem)
    assert (table.schema.names, table.count_rows()) == (["hash", "vector"], 2)


def test_unchanged_text_is_never_embedded_twice(store, model):
    sections = [f"## Part {n}\n\n" + f"{word(n)} and filler words. " * 25 for n in range(3)]
    note = write("notes/a.md", "# Title\n\n" + "\n\n".join(sections))
    store.index("notes")
    first = len(model.texts)
    write(note, note.read_text() + " More.")
    assert 0 < store.index().embedded < first
    os.rename(note, "notes/b.md")
    assert store.index().embedded == 0
    shutil.copy("notes/b.md", "notes/c.md")
    assert (store.index().embedded, store.reindex().embedded) == (0, 0)
    write(".recall/config.toml", Path(".recall/config.toml").read_text() + "[redaction]\npatterns = ['unused']\n")
    assert store.index().embedded == 0
    Path(".recall/index/live").unlink()
    report = store.index()
    assert (report.embedded, report.pending) == (0, 0)
    assert len(model.texts) == len(set(model.texts))


def test_text_that_is_repeated_far_apart_is_embedded_once(store, model):
    report = store.index(write("r.jsonl", [*records(range(200)), {"id": "again", "text": word(0)}]))
    assert (report.embedded, report.pending, len(model.texts)) == (200, 0, 200)


def test_a_change_of_model_never_mixes_vectors(project):
    write("r.jsonl", records(range(20)))
    recall_json("index", "r.jsonl", "--model", tiny_model(0))
    other = recall_json("search", word(3), "--model", tiny_model(1))
    assert (other["mode"], other["pending"], other["hits"][0]["id"]) == ("keyword", 20, "r3")
    assert recall_json("reindex", "--model", tiny_model(1))["embedded"] == 20
    assert recall_json("status")["model"] == tiny_model(1)
    for seed in (0, 1):
        result = recall_json("search", word(3), "--mode", "vector", "--model", tiny_model(seed))
        assert (result["mode"], result["hits"][0]["id"]) == ("vector", "r3")
    assert list(map(len, table_rows())) == [20, 20]


def test_the_store_keeps_its_model_until_the_new_one_has_every_vector(project):
    recall_json("index", write("a.md", "Apples."), "--model", tiny_model())
    assert "no model" in recall_json("reindex", "--model", "./no such folder")["degraded"]
    assert recall_json("search", "apples")["mode"] == "hybrid"


def test_a_model_that_fails_halfway_keeps_what_it_did(store, model):
    def fail_later():
        if model.texts:
            raise VectorsUnavailableError("the model failed; try again")

    model.before_batch = fail_later
    report = store.index(write("r.jsonl", records(range(200))))
    assert (report.degraded, report.pending) == ("the model failed; try again", 200 - len(model.texts))
    assert 0 < store.status().pending < 200
    model.before_batch = lambda: None
    assert (store.index().pending, len(model.texts)) == (0, 200)


def test_a_slow_embedder_cannot_undo_a_forget(store, model):
    model.before_batch = lambda: Recall(model="none").forget("r1")
    store.index(write("r.jsonl", records(range(3))))
    assert list(map(len, table_rows())) == [2]


def test_forget_removes_the_vector_from_every_version(store):
    store.index(write("r.jsonl", records(range(3))))
    (before,) = table_rows()
    store.forget("r1")
    (after,) = table_rows()
    (gone,) = set(before) - set(after)
    assert not [
        file for file in Path(".recall/index").rglob("*") if file.is_file() and gone.encode() in file.read_bytes()
    ]
    assert problems(store) == []


def test_vectors_of_deleted_text_go_once_they_are_many(store):
    store.index(write("r.jsonl", records(range(200))))
    write("r.jsonl", records(range(190)))
    store.index()
    assert list(map(len, table_rows())) == [200]
    write("r.jsonl", records(range(20)))
    store.index()
    assert list(map(len, table_rows())) == [20]
    assert ids(store.search(word(7), 1, "vector")) == ["r7"]


def test_a_compaction_that_fails_gives_way_to_a_fresh_table(store, monkeypatch):
    def fail(_):
        raise VectorsUnavailableError("it cannot be compacted")

    monkeypatch.setattr(VectorTable, "compact", fail)
    store.index()
    for number in range(20):
        store.add(word(number))
    assert len(list(Path(".recall/index").glob("lance/*/_versions/*"))) < 16
    assert (list(map(len, table_rows())), problems(store)) == ([20], [])


class ManyVectors(Recording):
    """Gives each passage its own vector and many random ones, so that a few hundred records make a large store."""

    ROWS = 130

    def embed_passages(self, passages):
        own = super().embed_passages(passages).vectors
        rows = np.random.default_rng(len(self.texts)).standard_normal((len(own), self.ROWS, own.shape[1]), np.float32)
        rows /= np.linalg.norm(rows, axis=2, keepdims=True)
        rows[:, 0] = own
        return Embedded(np.arange(len(own)).repeat(self.ROWS), np.concatenate(rows))


def test_a_large_store_is_packed_and_still_forgets_and_mends_itself(project):
    store = Recall(model=ManyVectors())
    store.index(write("r.jsonl", [record | {"tags": [f"t{at % 9}"]} for at, record in enumerate(records(range(400)))]))
    packed = sorted(Path(".recall/index/vectors").glob("*.vec8"))
    assert len(packed) == 3
    store.forget("r6")
    assert sum(file.exists() for file in packed) == 2
    next(Path(".recall/index/vectors").glob("*.vec8")).write_bytes(b"")
    assert (store.index().embedded, list(map(len, table_rows())), problems(store)) == (0, [399 * ManyVectors.ROWS], [])
    assert [ids(store.search(word(7), 1, "vector", tags=tags)) for tags in ((), "t7")] == [["r7"]] * 2


def test_a_table_of_float32_takes_new_vectors(store, model):
    store.index(write("r.jsonl", records(range(3))))
    (folder,) = Path(".recall/index/lance").glob("*.lance")
    tables = lancedb.connect(folder.parent)
    wide = pa.schema({"hash": pa.string(), "vector": pa.list_(pa.float32(), 64)})
    tables.create_table(folder.stem, tables.open_table(folder.stem).to_arrow().cast(wide), mode="overwrite")
    table = VectorTable(folder.parents[1].resolve(), model.fingerprint)
    table.append(["new"], model.embed_queries(["apples"]))
    assert sum(len(hashes) for hashes, _ in table.batches()) == 4


def test_a_packed_store_answers_as_an_exact_one(hybrid):
    topics = ["The kettle boils water", "Penguins live in Antarctica", "Postgres holds the invoices", "Tides rise"]
    notes = [{"id": f"n{at}", "text": f"{topics[at % 4]}, note {at}", "tags": [f"t{at % 3}"]} for at in range(60)]
    hybrid.index(write("notes.jsonl", notes))

    def scores(**filters):
        hits = hybrid.search("birds of the south pole", 15, mode="vector", explain=True, **filters).hits
        return {hit.id: hit.explain["vector"]["score"] for hit in hits[: 5 if filters else 15]}

    exact = scores(), scores(tags=["t1"])
    pack_vectors(hybrid.path)
    hybrid.index(write("more.jsonl", [{"id": "late", "text": "The bus leaves at nine"}]))
    assert list(hybrid.path.glob("index/vectors/*.vec8"))
    assert [scores(), scores(tags=["t1"])] == [pytest.approx(each, abs=0.005) for each in exact]


def test_a_programs_own_module_named_datasets_costs_no_vector(project):
    """LanceDB looks at that module once in a process, so this needs a new one."""
    recall_json("index", write("log.jsonl", records([1])), "--model", tiny_model())
    write("log.jsonl", records([1, 2]))
    report = recall_json("index", fault_injection={"with_empty_module": ["datasets"]})
    assert (report["embedded"], report["pending"], report["degraded"]) == (1, 0, None)


def test_a_folder_named_datasets_does_not_stop_lancedb(project):
    (project / "datasets").mkdir()
    code = "import datasets; from indexer.vectors.table import import_lancedb; import_lancedb()"
    subprocess.run([sys.executable, "-c", code], check=True)
