from math import log2

import pytest
from scipy.stats import binomtest

from eval.datasets import Query
from eval.metrics import difference, estimate, recall_curve, score
from eval.runner import Run


def test_metrics_match_their_definitions():
    query = Query(id="q", text="", relevant={"a": 2, "b": 1, "c": 1})
    rankings = {"q": ["z", "a", "y", "b"]}
    assert score([query], rankings, k=3)["q"] == pytest.approx(
        {"recall@3": 1 / 3, "ndcg@3": (2 / log2(3)) / (2 + 1 / log2(3) + 1 / 2), "mrr": 1 / 2, "hit@3": 1}
    )
    assert recall_curve([query], rankings, [1, 2, 4]) == pytest.approx([0, 1 / 3, 2 / 3])


def test_no_hits_score_zero_and_no_answer_is_scored_apart():
    queries = [
        Query(id="found", text="", category="x", relevant={"a": 1}),
        Query(id="no hits", text="", category="y", relevant={"a": 1}),
        Query(id="silent", text=""),
        Query(id="noisy", text=""),
    ]
    rankings = {"found": ["a"], "no hits": [], "silent": [], "noisy": ["a"]}
    run = Run(system="s", model=None, queries=queries, rankings=rankings, seconds=[0.001, 0.003], k=10)

    assert {name: (value.mean, value.queries) for name, value in run.overall.items()} == dict.fromkeys(
        ["recall@10", "ndcg@10", "mrr", "hit@10", "abstained"], (0.5, 2)
    )
    assert {name: summary["mrr"].mean for name, summary in run.categories.items()} == {"x": 1, "y": 0}
    assert score(queries, rankings, 10, doubted={"noisy"})["noisy"] == {"abstained": 1}
    assert run.latency.p50 == pytest.approx(2)


@pytest.mark.parametrize(
    ("ranking", "expected"), [(["x", "new", "old"], 1), (["new"], 1), (["old", "new"], 0), (["x"], 0)]
)
def test_newest_first(ranking, expected):
    query = Query(id="q", text="", relevant={"new": 1}, newest=("new",), older=("old",))
    assert score([query], {"q": ranking}, k=1)["q"]["newest_first"] == expected


def test_the_interval_agrees_with_the_normal_approximation():
    result = estimate([0, 1] * 200)
    assert result == pytest.approx((0.5, 0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025, 400), abs=0.005)
    assert result == estimate([0, 1] * 200)
    assert estimate([0.25]) == (0.25, 0.25, 0.25, 1)


@pytest.mark.parametrize(("won", "lost"), [(0, 1), (0, 5), (0, 6), (2, 8), (20, 40), (30, 30)])
def test_the_paired_test_is_the_sign_test_on_equal_changes(won, lost):
    before = dict(enumerate([0] * won + [1] * lost + [1] * 50))
    after = dict(enumerate([1] * won + [0] * lost + [1] * 50))
    result, exact = difference(before, after), binomtest(won, won + lost).pvalue

    assert result.p == pytest.approx(exact, abs=0.01)
    assert (len(result.won), len(result.lost)) == (won, lost)
    assert result.is_regression() == (exact <= 0.05)
    assert not difference(after, before).is_regression()
