"""`recall reindex` as a bulk job."""

import json
import shutil

import pytest
from bulk import records
from driving import ids, run_json, write
from forked import Child, recall, recall_json
from stocked_store import LONG
from stores import table_rows
from tiny_model import tiny_model

from indexer.embedding import DEFAULT_MODEL
from indexer.store.layout import global_layout
from recall import Recall
from recall.stores.models import Models


@pytest.fixture
def hybrid(project):
    """An empty store whose own model is the tiny one."""
    store = Recall(project / ".recall", model=tiny_model())
    store.index()
    return store


def killed_reindex(stage, done, model):
    killed = recall("reindex", "--model", model, check=False, fault_injection={"exit_in_stage": [stage, done]})
    assert killed.returncode == 9


def snapshot(folder):
    """SQLite's side files aside, which any reader touches."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal")))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_it_resumes_after_a_kill_while_embedding(project, memory):
    memory.index(write(project / "log.jsonl", records(200)))
    killed_reindex("embedding", 200, tiny_model())
    committed = len(*table_rows())
    assert 0 < committed < 200

    report = Recall(model=tiny_model()).reindex()
    assert (report.embedded, report.pending) == (200 - committed, 0)
    (hashes,) = table_rows()
    assert len(hashes) == len(set(hashes)) == 200


def test_it_resumes_after_a_kill_while_reading(project, memory):
    write(project / "notes" / "a.jsonl", records(2000))  # Enough for a commit.
    for name in "bc":
        write(project / "notes" / f"{name}.md", f"The walrus is called {name}.")
    memory.index("notes")
    killed_reindex("reading", 2, "none")
    assert (len(memory.search("walrus").hits), memory.status().memories) == (2, 2002)

    report = memory.reindex()
    assert (report.added, report.memories) == (2, 2002)


def test_only_changed_text_is_embedded_and_a_dry_run_foretells_it(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(20)), write(project / "away" / "note.md", "Kept while absent."))
    hybrid.forget("r0")
    twins = [{"id": name, "text": "Amounts are whole cents."} for name in ("a", "b")]
    write(project / "log.jsonl", [*records(22), *twins])
    shutil.rmtree(project / "away")
    before = snapshot(project)

    work = recall_json("reindex", "--dry-run")
    assert "21 vectors to reuse, 3 to embed" in recall("reindex", "--dry-run").stdout
    assert snapshot(project) == before
    assert (work["files"], work["chunks"], work["reuse"], work["embed"], work["degraded"]) == (2, 24, 21, 3, None)
    assert work["seconds"] is not None

    report = hybrid.reindex()
    assert (report.chunks, report.embedded) == (work["chunks"], work["embed"])
    assert hybrid.reindex().embedded == 0


def test_a_dry_run_counts_vectors_that_only_the_table_has(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(5)))
    shutil.rmtree(project / ".recall" / "index" / "vectors")
    assert recall_json("reindex", "--dry-run")["embed"] == hybrid.reindex().embedded == 0


def test_a_dry_run_downloads_nothing_and_creates_no_store(project, memory, tmp_path):
    memory.index(write(project / "log.jsonl", records(5)))
    work = recall_json("reindex", "--dry-run", "--model", DEFAULT_MODEL, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert (work["embed"], work["seconds"]) == (5, None)
    assert "not downloaded" in work["degraded"]
    assert not (tmp_path / "hub").exists()

    assert recall("reindex", "--dry-run", "--global", check=False).returncode == 1
    assert not global_layout().root.exists()


def test_searches_answer_throughout_a_change_of_model(project, hybrid):
    hybrid.index(write(project / "log.jsonl", [*records(150), {"id": "cents", "text": "Amounts are whole cents."}]))
    reader, answers = Recall(), []

    with Child("reindex", "--json", "--model", tiny_model(1)) as job:
        while not (answers and job.has_ended()):
            result = reader.search("amounts are whole cents")
            answers.append((result.mode, result.degraded, result.pending, ids(result)[0]))
    events, report = list(map(json.loads, job.stderr.splitlines())), json.loads(job.stdout)

    assert set(answers) == {("hybrid", None, 0, "cents")}
    assert (job.returncode, report["embedded"], list(map(len, table_rows()))) == (0, 151, [151, 151])
    assert reader.status().model == tiny_model(1)
    assert {event["stage"] for event in events} == {"reading", "embedding"}
    assert events[-1] | {"rate": 0} == {"stage": "embedding", "done": 151, "total": 151, "rate": 0, "seconds_left": 0}


def test_a_killed_change_of_model_leaves_the_old_one_in_use(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(140)))
    killed_reindex("embedding", 140, tiny_model(1))
    result = Recall().search("violin")
    assert (Recall().status().model, result.mode, result.pending) == (tiny_model(), "hybrid", 0)


@pytest.mark.skipif(not LONG, reason="it imports torch, whose vectors tests/embedding compares in every run")
def test_vectors_from_a_device_serve_searches_without_it(project, memory, embedder):
    pytest.importorskip("torch")
    memory.index(write(project / "log.jsonl", [*records(5), {"id": "cents", "text": "Amounts are whole cents."}]))
    report = run_json("reindex", "--device", "cpu", "--model", DEFAULT_MODEL)
    assert (report["embedded"], report["degraded"]) == (6, None)
    result = Recall().search("how is money stored?", mode="vector")
    assert (result.mode, result.pending, ids(result)[0]) == ("vector", 0, "cents")


def test_a_search_keeps_the_model_with_which_it_began(project, hybrid, monkeypatch):
    hybrid.index(write(project / "log.jsonl", records(3)))
    reader, real = Recall(), Models.embedder

    def after_a_change_of_model(*arguments, **options):
        monkeypatch.setattr(Models, "embedder", real)
        recall("index", "--model", tiny_model(1))
        return real(*arguments, **options)

    monkeypatch.setattr(Models, "embedder", after_a_change_of_model)
    result = reader.search("violin")
    assert (result.mode, result.pending, reader.status().model) == ("hybrid", 0, tiny_model(1))
