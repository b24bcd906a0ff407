import json
import subprocess
import sys

import pytest
from eval_data import write_beir, write_lines
from typer.testing import CliRunner

from eval.cli.main import app
from eval.datasets import DataError, load_dataset
from eval.runner import Plan, evaluate
from eval.systems import SYSTEMS, Shipped
from indexer.errors import UsageError, VectorsUnavailableError
from recall import Recall
from recall.search.features import SIGNALS

MEMORIES = [
    {"id": "queue", "text": "Background jobs are queued in Postgres"},
    {"id": "money", "text": "Prices are whole pence"},
]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("RECALL_STORE", raising=False)
    monkeypatch.delenv("RECALL_MODEL", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def beir(tmp_path):
    corpus = [
        {
            "_id": "answer-1",
            "text": "The printer jams on narrow labels",
            "timestamp": "2026-01-01",
            "session": "answer",
        },
        {"_id": "other-1", "text": "Invoices are sent on Monday", "timestamp": "2026-01-02"},
        {"_id": "other-2", "text": "", "title": "Vans leave at dawn", "timestamp": "2026-01-03"},
        {"_id": "itself", "text": "Why does the printer jam?", "timestamp": "2026-02-01"},
    ]
    corpus = [document | {"scope": "a", "category": "label"} for document in corpus]
    corpus.append({"_id": "answer-2", "text": "The printer's toner is empty", "scope": "b"})
    queries = [
        {
            "_id": "q1",
            "text": "Why does the printer jam?",
            "scope": "a",
            "timestamp": "2026-02-01",
            "earlier_only": True,
        },
        {"_id": "q2", "text": '"printer toner" AND (it\'s', "scope": "b", "category": "syntax"},
    ]
    return write_beir(tmp_path / "tiny", corpus, queries, [("q1", "answer-1", 1), ("q2", "answer-2", 1)])


def run(*arguments):
    return CliRunner().invoke(app, ["run", *map(str, arguments)], catch_exceptions=False)


def test_every_system_keeps_to_the_scope_and_to_earlier_documents(beir):
    runs = json.loads(run(beir, "--all", "--json").stdout)["runs"]

    assert [each["system"] for each in runs] == list(SYSTEMS)
    for each in runs:
        first, second = each["queries"]
        assert first["hits"][0] == "answer-1"
        assert set(first["hits"]) <= {"answer-1", "other-1", "other-2"}
        assert second["hits"] == ["answer-2"]
        assert each["latency_ms"]["p50"] > 0


def test_each_scope_is_indexed_once_and_without_its_labels(beir, monkeypatch):
    indexed, index = [], Recall.index
    monkeypatch.setattr(Recall, "index", lambda self, path: (indexed.append(path.read_text()), index(self, path)))

    evaluation = evaluate(load_dataset(beir), Plan(systems=("keyword",), ablate=True))

    assert len(indexed) == 2
    assert "answer" not in "".join(indexed)
    assert set(json.loads(indexed[0].splitlines()[0])) == {"id", "text", "created", "thread"}
    assert [each.without for each in evaluation.runs] == [None, *SIGNALS]
    assert [each.latency for each in evaluation.runs[1:]] == [None] * len(SIGNALS)


def test_the_files_written_feed_compare(beir, tmp_path):
    printed = run(beir, "--system", "keyword", "--out", "out", "--report", "pages/report.html").stdout

    assert "| keyword | 1.000 ±0.000 |" in printed
    assert (tmp_path / "out" / "tiny.keyword.run").read_text().startswith("q1 Q0 answer-1 1 ")
    assert "Worst misses of keyword" in (tmp_path / "pages" / "report.html").read_text(encoding="utf-8")
    assert CliRunner().invoke(app, ["compare", "out", "out"]).exit_code == 0


def test_golden_queries_search_the_nearest_store(tmp_path):
    Recall(tmp_path / ".recall", model="none").index(write_lines(tmp_path / "notes.jsonl", MEMORIES))
    golden = [
        {"query": "where are jobs queued?", "relevant": ["queue"]},
        {"query": "pence", "relevant": ["gone"]},
    ]

    result = run(write_lines(tmp_path / "golden.jsonl", golden), "--system", "keyword", "--json")

    assert json.loads(result.stdout)["runs"][0]["metrics"]["recall@10"]["mean"] == 0.5
    assert "'gone'" in result.stderr


def test_a_fallback_to_keywords_is_not_measured_as_hybrid(tmp_path):
    memory = Recall(tmp_path / ".recall", model=str(tmp_path / "no-such-model"))
    memory.index(write_lines(tmp_path / "notes.jsonl", MEMORIES))
    with pytest.raises(VectorsUnavailableError, match="keyword"):
        Shipped(memory).search("jobs", 10)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (["--depth", "5"], UsageError, "less than -k"),
        (["--system", "textbook", "--ablate"], UsageError, "only Recall"),
        (["--system", "bm25"], UsageError, "no system"),
        (["tiny"], UsageError, "same name"),
        (["--report", "tiny"], DataError, "cannot write"),
        (["missing"], DataError, "does not exist"),
    ],
)
def test_mistakes_are_refused(beir, options, error, message):
    with pytest.raises(error, match=message):
        run(beir, *options)


def test_without_the_extra_it_says_how_to_install_it(beir):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['ir_measures', 'matplotlib', 'rank_bm25', 'scipy']));"
        "from eval.cli.main import main; main()"
    )
    result = subprocess.run([sys.executable, "-c", script, "run", beir], capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert 'pip install ".[eval]"' in line
