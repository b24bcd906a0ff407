"""Without vectors, keywords answer. The reason is given once, and vectors follow when they can."""

import json
import shutil
import socket
from itertools import product
from pathlib import Path

import pytest
from driving import run, write
from forked import recall, recall_json
from stocked_store import LONG
from tiny_model import tiny_model

STUBS = {
    "absent": "raise ModuleNotFoundError('No module named ' + __name__)",
    "raising": "raise OSError('a shared library is missing')",
    "crashing": "import os, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nos.abort()",
}


@pytest.fixture(autouse=True)
def notes(project):
    write("notes/a.md", "Apples keep for months.")
    write("notes/b.md", "Bananas ripen quickly.")


def reason_of(done):
    """The one warning, which the JSON has too."""
    (warning,) = done.stderr.splitlines()
    reason = json.loads(done.stdout)["degraded"]
    assert warning.endswith(" ".join(reason.split()))
    return reason


def assert_falls_back(command, cause, **options):
    indexed = command("index", "notes", "--json", **options)
    assert cause in reason_of(indexed)
    searched = command("search", "apples", "--json", **options)
    result = json.loads(searched.stdout)
    assert reason_of(searched)
    assert (result["mode"], result["pending"], [hit["id"] for hit in result["hits"]]) == ("keyword", 2, ["notes/a.md"])


def assert_fills_in(**options):
    report = recall_json("index", **options)
    assert (report["embedded"], report["pending"], report["degraded"]) == (2, 0, None)
    assert recall_json("search", "apples", **options)["mode"] == "hybrid"


@pytest.mark.parametrize(("model", "cause"), [("none", "'none'"), ("./no such folder", "no model in")])
def test_without_a_model(model, cause):
    assert_falls_back(recall, cause, RECALL_MODEL=model)
    assert_fills_in(RECALL_MODEL=tiny_model())


def test_with_a_damaged_model(tmp_path):
    folder = shutil.copytree(tiny_model(), tmp_path / "model")
    write(folder / "tokenizer.json", "{")
    assert_falls_back(recall, "cannot be loaded", RECALL_MODEL=str(folder))
    assert_fills_in(RECALL_MODEL=tiny_model())


def test_with_a_hub_that_refuses(tmp_path, embedder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        assert_falls_back(recall, "could not be downloaded", HF_HUB_CACHE=str(tmp_path / "empty"), **hub)
        assert_fills_in(**hub)


@pytest.mark.parametrize(
    ("library", "fault"),
    list(product(["lancedb", "onnxruntime"], STUBS)) if LONG else [("lancedb", "raising"), ("onnxruntime", "crashing")],
)
def test_with_a_broken_library(tmp_path, library, fault):
    stubs = write(tmp_path / f"stubs/{library}.py", STUBS[fault]).parent
    options = {"RECALL_MODEL": tiny_model()}
    assert_falls_back(run, f"{library} cannot be loaded", PYTHONPATH=str(stubs), **options)
    assert_fills_in(**options)


def test_stored_vectors_answer_without_lancedb_and_forget_still_removes_them(tmp_path):
    options = {"RECALL_MODEL": tiny_model()}
    recall("index", "notes", **options)
    broken = options | {"PYTHONPATH": str(write(tmp_path / "stubs/lancedb.py", STUBS["absent"]).parent)}
    assert json.loads(run("search", "apples", "--json", **broken).stdout)["mode"] == "hybrid"
    run("forget", "notes/a.md", "--yes", **broken)
    assert not list(Path(".recall/index").glob("lance/*/data/*"))
    report = recall_json("index", **options)
    assert (report["embedded"], report["pending"], report["degraded"]) == (0, 0, None)


def test_with_table_and_view_both_damaged():
    options = {"RECALL_MODEL": tiny_model()}
    recall("index", "notes", **options)
    for file in (*Path(".recall/index").glob("vectors/*"), *Path(".recall/index").glob("lance/*/_versions/*")):
        file.write_bytes(b"")
    result = recall_json("search", "apples", **options)
    assert ("damaged" in result["degraded"], result["hits"][0]["id"]) == (True, "notes/a.md")
    assert_fills_in(**options)
