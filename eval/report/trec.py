"""TREC run and qrels files, for trec_eval and the tools that read its formats."""

import string
from collections.abc import Iterator
from urllib.parse import quote

from eval.scoring.results import Evaluation, Run

# The formats split on white space, so that is percent-encoded, and therefore the percent sign too.
_UNCHANGED = string.punctuation.replace("%", "")


def trec_files(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    """The name and content of each file."""
    dataset = evaluation.dataset
    judgements = (
        f"{_field(query.id)} 0 {_field(document)} {grade}\n"
        for query in dataset.queries
        for document, grade in query.relevant.items()
    )
    yield f"{dataset.name}.qrels", "".join(judgements)
    for run in evaluation.runs:
        yield f"{dataset.name}.{quote(run.name, safe='')}.run", "".join(_run_lines(run))


def _run_lines(run: Run) -> Iterator[str]:
    for query, hits in run.rankings.items():
        for rank, hit in enumerate(hits, 1):
            yield f"{_field(query)} Q0 {_field(hit)} {rank} {len(hits) + 1 - rank} {_field(run.name)}\n"


def _field(name: str) -> str:
    return quote(name, safe=_UNCHANGED)
