import json

import pytest
from typer.testing import CliRunner

from eval.cli.main import app
from eval.datasets import DataError, Dataset, Query, Scope
from eval.runner import Evaluation, Run, to_json
from indexer.errors import UsageError


@pytest.fixture
def results(tmp_path):
    """Saves the results of a system that misses the first so many of its queries."""

    def save(missed, system="hybrid", count=20, k=10):
        queries = [Query(id=f"q{n}", text=f"question {n}\x1b[2J", relevant={"a": 1}) for n in range(count)]
        rankings = {query.id: [] if n < missed else ["a"] for n, query in enumerate(queries)}
        run = Run(system=system, model=None, queries=queries, rankings=rankings, seconds=[0], k=k)
        evaluation = Evaluation(Dataset("set", [Scope(queries=queries)]), [run], {})
        path = tmp_path / f"{system}-{missed}-{count}-{k}.json"
        path.write_text(json.dumps(to_json([evaluation], k, 100)), encoding="utf-8")
        return str(path)

    return save


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("before", "after", "options", "code"),
    [
        (0, 0, [], 0),
        (0, 8, [], 1),
        (8, 0, [], 0),
        (0, 1, [], 0),
        (0, 1, ["--alpha", "1"], 1),
        (0, 0, ["--alpha", "1"], 0),
        (0, 8, ["--tolerance", "0.4"], 0),
    ],
)
def test_the_exit_code_tells_of_a_regression(results, before, after, options, code):
    assert compare(results(before), results(after), *options).exit_code == code


def test_lost_queries_are_listed(results):
    text = compare(results(1), results(3)).stdout
    assert "0 won and 2 lost of 20" in text
    assert "question 2" in text
    assert "\x1b" not in text

    (found,) = json.loads(compare(results(1), results(3), "--json", "--metric", "mrr").stdout)["comparisons"]
    assert [query["id"] for query in found["lost"]] == ["q1", "q2"]
    assert (found["a"]["mean"], found["b"]["mean"], found["p"]) == pytest.approx((0.95, 0.85, 0.5))


def test_different_systems_are_compared_only_when_named(results):
    files = results(9, "textbook"), results(0)
    with pytest.raises(DataError, match="no run of textbook"):
        compare(*files)
    assert "9 won" in compare(*files, "--system", "textbook", "--system", "hybrid").stdout


def test_new_queries_are_left_out_with_a_warning(results):
    assert "left out 2 queries" in compare(results(0), results(0, count=22)).stderr


def test_what_cannot_be_compared_never_passes(results, tmp_path):
    with pytest.raises(DataError, match="same queries and -k"):
        compare(results(0), results(0, k=5))
    with pytest.raises(UsageError, match="no metric 'map'"):
        compare(results(0), results(0), "--metric", "map")
    (tmp_path / "results.json").write_text("[]", encoding="utf-8")
    with pytest.raises(DataError, match="not a file of results"):
        compare(results(0), str(tmp_path))
