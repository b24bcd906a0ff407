"""`recall-eval qa`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import inform, print_json


def qa(
    dataset: Annotated[Path, typer.Argument(help="LoCoMo or LongMemEval, as `fetch` saves them.")],
    questions: Annotated[int, typer.Option(min=0, help="How many that have an answer.")] = 100,
    unanswerable: Annotated[int, typer.Option(min=0, help="How many that have none.")] = 40,
    model: Annotated[str | None, typer.Option(help="The embedding model.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the answers of `recall ask`, with your language model."""
    from eval.qa import UNANSWERABLE, measure

    outcomes = list(measure(dataset, questions, unanswerable, model))
    for fault, count in Counter(each.degraded for each in outcomes if each.degraded).items():
        inform(f"for {count} of the questions, {fault}")
    if as_json:
        print_json({"outcomes": [each._asdict() for each in outcomes]})
        return
    rows = {"answerable": [each.correct for each in outcomes if each.category != UNANSWERABLE]}
    for each in sorted(outcomes, key=lambda each: each.category):
        rows.setdefault(each.category, []).append(each.correct)
    for name, row in rows.items():
        print(f"{name:<28}{sum(row) / max(1, len(row)):.2f} ({sum(row)}/{len(row)})")
