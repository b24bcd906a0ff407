"""The regression gate: the ranking must stay as good as it is on the sample store."""

from pathlib import Path

import pytest

from eval.datasets import load_dataset
from eval.runner import Plan, evaluate

GOLDEN = Path(__file__).parents[2] / "datasets" / "golden.yaml"

# About two queries under what was measured, as quantised vectors differ a little between processors.
FLOORS = {
    "hybrid": {"recall@10": 0.85, "ndcg@10": 0.72, "newest_first": 0.7},
    "keyword": {"recall@10": 0.72, "ndcg@10": 0.60, "newest_first": 0.5},
}


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setattr("eval.runner.SIGNALS", ["dates"])  # The one ablation that is looked at here.
        return evaluate(load_dataset(GOLDEN), Plan(systems=tuple(FLOORS), ablate=True, depth=10))


def run_of(evaluation, name):
    return next(run for run in evaluation.runs if run.name == name)


def test_every_label_names_a_memory(evaluation):
    assert evaluation.unknown_ids == []
    assert len(evaluation.excerpts[""]) >= 150
    assert len(evaluation.dataset.queries) >= 60


@pytest.mark.parametrize(("system", "metric"), [(system, metric) for system in FLOORS for metric in FLOORS[system]])
def test_the_ranking_keeps_its_floor(evaluation, system, metric):
    assert run_of(evaluation, system).overall[metric].mean >= FLOORS[system][metric]


def test_every_identifier_is_found(evaluation):
    assert run_of(evaluation, "hybrid").categories["identifier"]["recall@10"].mean == 1


def test_the_demonstration_query_finds_the_decision_and_not_what_it_superseded(evaluation):
    query = next(query for query in evaluation.dataset.queries if query.text == "why did we drop Redis?")
    for system in FLOORS:
        ranking = run_of(evaluation, system).rankings[query.id]
        assert ranking[0] == "drop-redis"
        assert "redis-queue" not in ranking


def test_an_ablation_switches_its_signal_off(evaluation):
    whole, ablated = (run_of(evaluation, name).categories["date"] for name in ("hybrid", "hybrid-without-dates"))
    assert ablated["mrr"].mean < whole["mrr"].mean
