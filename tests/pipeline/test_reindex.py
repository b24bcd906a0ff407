"""`recall reindex` as a bulk job."""

import json
import shutil
import subprocess
import sys

import pytest
from bulk import records, reindexing, stored_rows
from driving import ids, run, run_json, write

from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.store.layout import global_layout
from recall import Recall

OTHER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# It commits after each batch, and is killed outright once the stage has come that far.
KILLED_REINDEX = """
import os, sys
from indexer.pipeline import sync, vectorise
from recall import Recall

vectorise._COMMIT_ROWS = sync._COMMIT_CHUNKS = 1

def progress(stage, done, total):
    if stage == sys.argv[1] and done >= int(sys.argv[2]):
        os._exit(9)

Recall(model=sys.argv[3]).reindex(progress=progress)
"""


def killed_reindex(stage, done, model):
    assert subprocess.run([sys.executable, "-c", KILLED_REINDEX, stage, str(done), model]).returncode == 9


def snapshot(folder):
    """SQLite's side files aside, which any reader touches."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal")))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_it_resumes_after_a_kill_while_embedding(project, memory, embedder):
    memory.index(write(project / "log.jsonl", records(200)))
    killed_reindex("embedding", 200, DEFAULT_MODEL)
    committed = len(stored_rows(project))
    assert 0 < committed < 200

    report = Recall(model=embedder).reindex()
    assert (report.embedded, report.pending) == (200 - committed, 0)
    hashes = [content_hash for content_hash, _ in stored_rows(project)]
    assert len(hashes) == len(set(hashes)) == 200


def test_it_resumes_after_a_kill_while_reading(project, memory):
    for record in records(6):
        write(project / "notes" / f"{record['id']}.md", record["text"])
    memory.index("notes")
    killed_reindex("reading", 4, "none")
    assert len(memory.search("baker").hits) == 6

    report = memory.reindex()
    assert (report.added, report.memories) == (2, 6)


def test_only_changed_text_is_embedded_and_a_dry_run_foretells_it(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(20)), write(project / "away" / "note.md", "Kept while absent."))
    hybrid.forget("r0")
    twins = [{"id": name, "text": "Amounts are whole cents."} for name in ("a", "b")]
    write(project / "log.jsonl", [*records(22), *twins])
    shutil.rmtree(project / "away")
    before = snapshot(project)

    work = run_json("reindex", "--dry-run")
    assert "21 vectors to reuse, 3 to embed" in run("reindex", "--dry-run").stdout
    assert snapshot(project) == before
    assert (work["files"], work["chunks"], work["reuse"], work["embed"], work["degraded"]) == (2, 24, 21, 3, None)
    assert work["seconds"] is not None

    report = hybrid.reindex()
    assert (report.chunks, report.embedded) == (work["chunks"], work["embed"])
    assert hybrid.reindex().embedded == 0


def test_a_dry_run_counts_vectors_that_only_the_table_has(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(5)))
    shutil.rmtree(project / ".recall" / "index" / "vectors")
    assert run_json("reindex", "--dry-run")["embed"] == hybrid.reindex().embedded == 0


def test_a_dry_run_downloads_nothing_and_creates_no_store(project, memory, tmp_path):
    memory.index(write(project / "log.jsonl", records(5)))
    work = run_json("reindex", "--dry-run", "--model", OTHER_MODEL, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert (work["embed"], work["seconds"]) == (5, None)
    assert "not downloaded" in work["degraded"]
    assert not (tmp_path / "hub").exists()

    assert run("reindex", "--dry-run", "--global", check=False).returncode == 1
    assert not global_layout().root.exists()


def test_searches_answer_throughout_a_change_of_model(project, hybrid):
    load_embedder(OTHER_MODEL, download=True)
    hybrid.index(write(project / "log.jsonl", [*records(150), {"id": "cents", "text": "Amounts are whole cents."}]))
    reader, answers = Recall(), []

    with reindexing("--model", OTHER_MODEL) as (job, events):
        while job.poll() is None:
            result = reader.search("how do we store amounts?")
            answers.append((result.mode, result.degraded, result.pending, ids(result)[0]))
        events, report = list(events), json.load(job.stdout)

    assert set(answers) == {("hybrid", None, 0, "cents")}
    assert (job.returncode, report["embedded"], len(stored_rows(project, OTHER_MODEL))) == (0, 151, 151)
    assert reader.status().model == OTHER_MODEL
    assert {event["stage"] for event in events} == {"reading", "embedding"}
    assert events[-1] | {"rate": 0} == {"stage": "embedding", "done": 151, "total": 151, "rate": 0, "seconds_left": 0}


def test_a_killed_change_of_model_leaves_the_old_one_in_use(project, hybrid):
    hybrid.index(write(project / "log.jsonl", records(140)))
    killed_reindex("embedding", 140, OTHER_MODEL)
    result = Recall().search("violin")
    assert (Recall().status().model, result.mode, result.pending) == (DEFAULT_MODEL, "hybrid", 0)


def test_vectors_from_a_device_serve_searches_without_it(project, memory, embedder):
    pytest.importorskip("torch")
    memory.index(write(project / "log.jsonl", [*records(5), {"id": "cents", "text": "Amounts are whole cents."}]))
    report = run_json("reindex", "--device", "cpu", "--model", DEFAULT_MODEL)
    assert (report["embedded"], report["degraded"]) == (6, None)
    result = Recall().search("how is money stored?", mode="vector")
    assert (result.mode, result.pending, ids(result)[0]) == ("vector", 0, "cents")
