"""The benchmark from end to end, at toy sizes."""

import json
from dataclasses import replace

import pytest
import typer
from bulk import records
from driving import write
from typer.testing import CliRunner

from eval.bench import embedding, ours, peers
from eval.bench.plan import BenchPlan, Part
from eval.bench.report import as_markdown, plot
from eval.bench.results import Measure
from eval.bench.suite import measure
from eval.bench.text import Text, lay_out
from eval.bench.work import notes_of, text_file
from eval.cli.bench import bench
from indexer.errors import RecallError


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return write(tmp_path_factory.mktemp("notes") / "corpus.jsonl", records(2000)).parent


@pytest.fixture(scope="module")
def measured(notes, tmp_path_factory, embedder):
    parts = frozenset({Part.COMMANDS, Part.WARM, Part.GROWTH})
    work = tmp_path_factory.mktemp("work")
    plan = BenchPlan(
        folders=(notes,), work=work, sizes=(12, 120), files=12, rounds=1, queries=2, log_lines=8, parts=parts
    )
    return plan, measure(plan, print)


def invoke(*arguments):
    app = typer.Typer()
    app.command()(bench)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_it_measures_the_real_commands_and_searches(measured, tmp_path):
    _, results = measured
    assert {each.measure for each in results.timings} == set(Measure)
    assert [(each.measure, each.fault) for each in results.timings if each.fault] == []
    real, copied = results.builds
    assert 0 < real.embedding_seconds < real.seconds and 0 < real.keywords_seconds < real.seconds
    assert copied.embedding_seconds is None and copied.disk_mb > real.disk_mb

    markdown = as_markdown(results)
    assert "recall search at 1,200 ÷ at 12" in markdown and "perturbed copies" in markdown
    plot(results, tmp_path / "scaling.svg")
    assert "Warm search" in (tmp_path / "scaling.svg").read_text("utf-8")


def test_a_second_run_builds_nothing(measured):
    plan, first = measured
    second = measure(replace(plan, parts=frozenset({Part.INDEX})), print)
    assert second.builds == [replace(each, kept=True) for each in first.builds]
    assert "an earlier run" in as_markdown(second)


def test_packed_vectors_are_compared_with_an_exact_scan(measured, monkeypatch):
    work = measured[0].work
    text = Text.load(text_file(work))
    monkeypatch.setattr("indexer.vectors.view.EXACT_ROWS", 300)
    monkeypatch.setattr("indexer.vectors.view._MAX_SEGMENT_ROWS", 300)
    monkeypatch.setattr("indexer.native.probing", False)  # The job sets it, and expects a process of its own.
    lay_out(text.pieces(400), notes_of(work, 400), files=1)
    ours.first_index(work, 400, real=False)
    assert 0.8 < ours.agreement(work, 400, text.queries(5)) <= 1
    assert ours.agreement(work, 120, text.queries(1)) is None


def test_the_peers_and_both_backends_run(measured, tmp_path):
    pytest.importorskip("torch")
    work, queries = measured[0].work, ["Who repaired a violin?"] * (ours.WARM_UPS + 2)
    peers.build_lancedb(work, 120)
    assert len(peers.search_lancedb(work, 120, queries)["seconds"]) == 2
    assert len(peers.search_textbook(work, 120, queries)) == 2

    corpus = [{"_id": each["id"], "text": each["text"]} for each in records(14)]
    write(tmp_path / "corpus.jsonl", [*corpus, {"_id": "cents", "text": "Amounts are whole cents."}])
    write(tmp_path / "queries.jsonl", [{"_id": "q", "text": "how is money stored?"}])
    write(tmp_path / "qrels" / "test.tsv", "q\tcents\t1\nq\tabsent\t1\n")
    for backend in (embedding.ONNX, embedding.TORCH):
        assert embedding.recall_at_10(work, backend, str(tmp_path)) == 0.5
        assert embedding.chunks_per_second(work, backend, queries) > 0


def test_the_command_prints_json_and_writes_its_files(notes, tmp_path):
    files = ("--out", tmp_path / "new" / "bench.md", "--plot", tmp_path / "bench.png")
    report = json.loads(invoke(notes, "--sizes", "10", "--only", "index", "--json", *files).stdout)
    assert [each["size"] for each in report["builds"]] == [10]
    assert report["machine"]["hardware"] in (tmp_path / "new" / "bench.md").read_text("utf-8")
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "wrong",
    [
        ("--sizes", "1k"),
        ("--sizes", "0"),
        ("--plot", "a.gif"),
        ("--mempalace", "absent"),
        ("--quality", "absent"),
        ("absent",),
    ],
)
def test_a_mistake_is_named_before_any_work(notes, project, wrong):
    with pytest.raises(RecallError, match=wrong[-1]):
        invoke(notes, "--work", "work", *wrong)
    assert not list(project.iterdir())
