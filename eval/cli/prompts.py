"""`recall-eval prompts`."""

from pathlib import Path
from typing import Annotated

import typer

from eval.cli.options import WeightsOption, require_extra, weights_of
from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import print_json


def prompts(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER",
            help="A prompt set, a folder of them, or a .jsonl file of prompts for your own store.",
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option(envvar="RECALL_MODEL", metavar="NAME", help="A hub name, a folder, or none for keywords alone."),
    ] = None,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="Of each pack.")] = 1000,
    misses: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the worst misses to show.")] = 10,
    store: Annotated[Path | None, typer.Option(metavar="DIR", help="The store for a .jsonl file.")] = None,
    cues: Annotated[bool, typer.Option(help="Add the notes with their `when` cues.")] = True,
    weights: WeightsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how often an agent is told the answer, and how often it is told something for nothing."""
    require_extra()
    from eval.prompts.measure import measure
    from eval.prompts.sets import load_prompt_sets
    from eval.prompts.summary import summarise, tables
    from eval.report.tables import to_markdown

    verdicts = {}
    for each in load_prompt_sets(folders):
        with weights_of(each.name, weights):
            verdicts[each.name] = measure(each, model, budget, store, cues=cues)
    summary = summarise(verdicts, misses)
    if as_json:
        print_json(summary)
    else:
        print("\n".join(map(to_markdown, tables(summary))))
