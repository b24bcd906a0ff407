"""`recall-eval apps`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import RecallError, UsageError
from recall.interfaces.cli.options import JsonOption
from recall.interfaces.cli.output import print_json

# Each copy is a link to the first one's files, and ext4 allows a file 65,000 of those.
_MOST_NAMESPACES = 60_000


def apps(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="Turns of conversations, such as a corpus.jsonl.")],
    namespaces: Annotated[
        int, typer.Option(min=0, max=_MOST_NAMESPACES, help="How many to serve; 0 leaves that part out.")
    ] = 10_000,
    each: Annotated[int, typer.Option(min=1, help="The memories in each namespace.")] = 20,
    batch: Annotated[int, typer.Option(min=0, help="The turns for `add_many`; 0 leaves that part out.")] = 2000,
    as_json: JsonOption = False,
) -> None:
    """Measure the cost of a namespace for each user, and of `add_many` against its embedding time."""
    if not hasattr(os, "wait4"):
        raise RecallError("the benchmark cannot measure processes on this system; run it on Linux or macOS")
    from eval.bench.apps import measure_batch, measure_namespaces, read_turns
    from eval.bench.machine import describe_machine
    from indexer.embedding import DEFAULT_MODEL, load_embedder

    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="recall-apps-") as folder:
        work = Path(folder)
        if len(turns := read_turns(source, work)) < max(each, batch):
            raise UsageError(f"{source} has only {len(turns):,} records; lower --batch and --each")
        embedder = load_embedder(DEFAULT_MODEL, download=True)
        if namespaces:
            figures |= measure_namespaces(turns[:each], namespaces, work, embedder)
        if batch:
            figures |= measure_batch(turns[:batch], work, embedder)
    if as_json:
        print_json(describe_machine() | figures)
        return
    for name, value in (describe_machine() | figures).items():
        print(f"{name:<20}{round(value, 2) if isinstance(value, float) else value}")
