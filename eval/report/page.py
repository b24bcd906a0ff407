"""One self-contained HTML page, made with the templates of `recall serve`."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from eval.data.model import Query
from eval.report.plots import plots
from eval.report.tables import clipped, tables
from eval.scoring.metrics import ndcg_at
from eval.scoring.results import Evaluation
from indexer.redaction import Redactor
from recall.web import templating

# As much as someone will read.
_MISSES = 15
_HITS = 3
_CHARACTERS = 320
# A data set's raw documents, and any query, may hold secrets.
_REDACTOR = Redactor()


def render(evaluations: Sequence[Evaluation], depth: int) -> str:
    return templating.render("report.html", sections=[_section(each, depth) for each in evaluations])


def _section(evaluation: Evaluation, depth: int) -> dict[str, Any]:
    run = evaluation.runs[0]
    metric = ndcg_at(run.k)
    values = run.values(metric)
    missed = [
        (query, evaluation.excerpts[scope.name])
        for scope in evaluation.dataset.scopes
        for query in scope.queries
        if values.get(query.id, 1) < 1
    ]
    missed.sort(key=lambda miss: (values[miss[0].id], run.scores[miss[0].id]["mrr"]))
    return {
        "name": evaluation.dataset.name,
        "caveat": evaluation.dataset.caveat,
        "tables": list(tables(evaluation)),
        "plots": [(title, base64.b64encode(svg).decode()) for title, svg in plots(evaluation, depth)],
        "system": run.name,
        "queries": len(values),
        "missed": len(missed),
        "misses": [
            _miss(query, run.rankings[query.id], excerpts, f"{metric} {values[query.id]:.2f}")
            for query, excerpts in missed[:_MISSES]
        ],
    }


def _miss(query: Query, ranking: Sequence[str], excerpts: Mapping[str, str], score: str) -> dict[str, Any]:
    def document(name: str) -> dict[str, Any]:
        return {
            "id": clipped(name, _CHARACTERS),
            "rank": ranking.index(name) + 1 if name in ranking else None,
            "text": _quoted(excerpts.get(name, "(not in the store)")),
            "is_relevant": name in query.relevant,
        }

    # The answers that were ranked worst are the ones to look at.
    wanted = sorted(query.relevant, key=lambda name: -ranking.index(name) if name in ranking else -len(ranking))
    return {
        "query": _quoted(query.text),
        "verdict": _quoted(
            " · ".join(filter(None, [score, query.category, "" if query.id == query.text else query.id]))
        ),
        "wanted": list(map(document, wanted[:_HITS])),
        "returned": list(map(document, ranking[:_HITS])),
    }


def _quoted(text: str) -> str:
    return clipped(_REDACTOR.text(text), _CHARACTERS)
