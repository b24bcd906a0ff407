"""`recall-eval gate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recall.interfaces.cli.output import one_line, print_json

if TYPE_CHECKING:
    from eval.gate import Row


def gate(
    datasets: Annotated[list[Path], typer.Argument(help="Data sets. The questions of each are off-topic to the rest.")],
    queries: Annotated[int, typer.Option(min=1, help="How many own and foreign questions each set gets.")] = 300,
    size: Annotated[int | None, typer.Option(min=1, help="Use stores of this many documents.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the questions.")] = 0,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A hub name, a folder, or none for keywords alone.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Measure how well Recall knows when to say nothing."""
    from eval.data.formats import load_dataset
    from eval.gate import run_trials, tally

    loaded = [load_dataset(path) for path in datasets]
    rows = tally(run_trials(loaded, queries=queries, size=size, model=model, seed=seed))
    if as_json:
        print_json(rows)
    else:
        print("\n".join(_lines(rows)))


def _lines(rows: "list[Row]") -> Iterator[str]:
    def share(part: int, whole: int) -> str:
        return f"{part / whole:.1%} of {whole}" if whole else "-"

    def line(store: str, mode: str, *cells: str) -> str:
        return f"{store:<22}{mode:<8}" + "".join(f"{cell:>17}" for cell in cells)

    yield line("Store", "Mode", "Answers kept", "Foreign injects", "Chatter injects", "Aside injects")
    for row in rows:
        yield line(
            one_line(row.store),
            row.mode,
            share(row.kept, row.answered),
            share(row.foreign_injected, row.foreign),
            share(row.chatter_injected, row.chatter),
            share(row.aside_injected, row.aside),
        )
