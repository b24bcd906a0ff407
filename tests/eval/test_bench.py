"""The benchmark, at toy sizes. No test here depends on how long anything takes."""

import json
import sys
from dataclasses import replace

import pytest
import typer
from bulk import records
from driving import write
from stores import pack_vectors
from typer.testing import CliRunner

from eval.bench import TEXT, Plan, jobs
from eval.bench.corpus import Text
from eval.bench.processes import BenchError, execute
from eval.bench.report import LANCEDB, ONNX, PYTHON, RECALL, TEXTBOOK, TORCH, Figure, Key, Results, as_markdown, plot
from eval.bench.suite import bench, measure
from indexer.errors import RecallError, UsageError


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return write(tmp_path_factory.mktemp("notes") / "corpus.jsonl", records(2000)).parent


@pytest.fixture(scope="module")
def measured(notes, tmp_path_factory, embedder):
    parts, work = frozenset({"commands", "warm", "shared"}), tmp_path_factory.mktemp("work")
    plan = Plan(folders=(notes,), work=work, sizes=(10,), rounds=1, queries=1, parts=parts)
    return plan, measure(plan, print)


def invoke(*arguments):
    app = typer.Typer()
    app.command()(bench)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_it_measures_the_real_commands_and_searches(measured, tmp_path):
    _, results = measured
    value = {key.measure: figure.value for key, figure in results.figures.items()}
    assert not [note for note in results.notes if "not measured" in note]
    assert {f"{verb} process, ms" for verb in ("search", "hook", "add", "sync")} < value.keys()
    assert 0 < value["first index's embedding, s"] < value["first index, s"]
    assert "three queries at 10 ÷ Recall's warm context at 10" in as_markdown(results)
    plot(results, tmp_path / "scaling.svg")
    assert "Search process" in (tmp_path / "scaling.svg").read_text("utf-8")


def test_a_second_run_builds_nothing_and_writes_its_files(measured, notes, tmp_path):
    plan, first = measured
    files = ("--out", tmp_path / "new" / "bench.md", "--plot", tmp_path / "bench.png")
    report = json.loads(invoke(notes, "--work", plan.work, "--sizes", "10", "--only", "index", "--json", *files).stdout)
    (whole,) = (each["value"] for each in report["figures"] if each["measure"] == "first index, s")
    assert whole == first.figures[Key("first index, s", 10)].value
    assert "An earlier run" in (tmp_path / "new" / "bench.md").read_text("utf-8")
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_both_sides_of_the_race_find_the_nearest_vectors(measured):
    text = measured[0].text()
    Text(text.sentences, text.passages[:10]).save(measured[0].work / TEXT)
    plan = replace(measured[0], files=10)
    jobs.build_filled(plan, 300, plan.folder(300))
    pack_vectors(plan.folder(300) / ".recall")
    jobs.build_lancedb(text.queries(2), plan, 300, plan.folder(300, LANCEDB))
    figures = jobs.beside_lancedb(plan, 300, text.queries(3 * (jobs.WARM_UPS + 1)))
    for system in (RECALL, LANCEDB):
        assert figures[Key("share of the exact top ten", 300, system)].value > 0.8
        assert all(figures[Key(f"{kind} search, ms", 300, system)].value > 0 for kind in ("hybrid", "keyword"))


def test_writes_and_the_driver_are_timed(measured):
    for figures in (jobs.driver(measured[0], 20), jobs.writes(measured[0], 8)):
        assert [figure.value > 0 for figure in figures.values()] == [True, True]


def test_the_textbook_and_both_backends_run(measured, tmp_path):
    pytest.importorskip("torch")
    plan, queries = measured[0], ["Who repaired a violin?"] * (jobs.WARM_UPS + 2)
    assert jobs.textbook_searches(plan, 20, queries)[Key("warm search, ms", 20, TEXTBOOK)].value > 0

    corpus = [{"_id": each["id"], "text": each["text"]} for each in records(14)]
    write(tmp_path / "corpus.jsonl", [*corpus, {"_id": "cents", "text": "Amounts are whole cents."}])
    write(tmp_path / "queries.jsonl", [{"_id": "q", "text": "how is money stored?"}])
    write(tmp_path / "qrels" / "test.tsv", "q\tcents\t1\nq\tabsent\t1\n")
    for backend in (ONNX, TORCH):
        assert jobs.recall_at_10(tmp_path, backend) == {Key("recall@10", 0, backend): Figure(0.5)}
        assert jobs.embedding_rate(queries, backend)[Key("chunks a second", 0, backend)].value > 0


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


def test_a_work_folder_with_other_files_is_refused(notes, tmp_path):
    with pytest.raises(UsageError, match="holds other files"):
        invoke(notes, "--work", write(tmp_path / "thesis.md", "Mine.").parent)


def test_peak_memory_is_the_commands_own(tmp_path):
    ballast = b"x" * 200_000_000
    idle, busy = (execute([sys.executable, "-c", f"b'x' * {size}"], tmp_path) for size in (1, len(ballast) // 2))
    assert idle.peak_mb < 50
    assert 100 < busy.peak_mb < 150


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_anonymous_memory_counts_children(tmp_path):
    child = "import time; kept = bytes(range(256)) * 400_000; time.sleep(1)"
    done = execute(
        [sys.executable, "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"], tmp_path
    )
    assert done.anonymous_mb > 100


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_anonymous_memory_leaves_mapped_files_out(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * 100_000_000)
    code = "import mmap, time; f = open('file', 'r+b'); m = mmap.mmap(f.fileno(), 0); m.find(b'y'); time.sleep(0.5)"
    done = execute([sys.executable, "-c", code], tmp_path)
    assert done.anonymous_mb < 50 < 100 < done.peak_mb


def test_a_failing_command_is_not_taken_for_a_fast_one(tmp_path):
    with pytest.raises(BenchError, match="absent failed"):
        execute([tmp_path / "absent"], tmp_path)
    with pytest.raises(BenchError, match="broken"):
        execute([sys.executable, "-c", "raise SystemExit('broken')"], tmp_path)


@pytest.mark.parametrize(
    "less",
    [
        {"mode": "keyword"},
        {"degraded": "why"},
        {"pending": 1},
        {"warnings": ["results may be behind the files"]},
        {"hits": []},
    ],
)
def test_a_search_that_did_less_is_refused(less):
    whole = {"mode": "hybrid", "degraded": None, "pending": 0, "warnings": [], "hits": [1]}
    jobs.check_search(whole, "hybrid")
    with pytest.raises(BenchError):
        jobs.check_search(whole | less, "hybrid")


def test_each_figure_is_held_to_its_target():
    values = {
        Key("import lancedb, ms", 0, PYTHON): 1000,
        Key("search process, ms", 10): 250,
        Key("search process, ms", 1000): 500,
        Key("hybrid search, ms", 10): 10,
        Key("hybrid search, ms", 10, LANCEDB): 20,
        Key("share of the exact top ten", 10): 0.9,
        Key("chunks a second", 0, ONNX): 80,
        Key("chunks a second", 0, TORCH): 20,
    }
    results = Results({}, 10, {key: Figure(value) for key, value in values.items()})
    assert {each.name: (each.value, each.verdict) for each in results.targets()} == {
        "Recall's search process at 10 ÷ Python's import lancedb": (0.25, "met"),
        "Recall's search process at 1,000 ÷ Recall's search process at 10": (2, "missed"),
        "Recall's hybrid search at 10 ÷ LanceDB's hybrid search at 10": (0.5, "met"),
        "Recall's share of the exact top ten at 10": (0.9, "missed"),
        "int8 ONNX's chunks a second ÷ sentence-transformers's chunks a second": (4, "met"),
    }
