"""`recall-eval updates` and `recall-eval stale`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from eval.cli.options import require_extra
from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder


def updates(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="Sets (.json) or pairs (.jsonl).")],
    model: Annotated[str, typer.Option(envvar="RECALL_MODEL", help="A hub name, a folder, or none.")] = DEFAULT_MODEL,
) -> None:
    """Measure how changed facts are told, and how well duplicates and contradictions are found."""
    require_extra()
    from eval.embedding_cache import cached
    from eval.updates import alike_pairs, changed_facts

    embedder = NO_MODEL if model == NO_MODEL else cached(load_embedder(model, download=True), queries=True)
    _print({it.stem: (alike_pairs if it.suffix == ".jsonl" else changed_facts)(it.resolve(), embedder) for it in files})


def stale(
    repository: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A git repository of Python code.")],
    written: Annotated[str, typer.Argument(help="The commit at which the memories are written.")],
    asked: Annotated[list[str], typer.Argument(help="Each commit at which they are checked.")],
    memories: Annotated[int, typer.Option(min=1, help="How many to write.")] = 300,
) -> None:
    """Measure how many memories are marked once the file or symbol that they name is gone, and how many others."""
    require_extra()
    from eval.stale import stale_marks

    _print({commit: stale_marks(repository.resolve(), written, commit, memories) for commit in asked})


def _print(results: Mapping[str, Mapping[str, tuple[int, int]]]) -> None:
    from eval.report.tables import Table, to_markdown

    rows = []
    for measure in dict.fromkeys(measure for each in results.values() for measure in each):
        shares = [each.get(measure, (0, 0)) for each in results.values()]
        shares.append((sum(count for count, _ in shares), sum(of for _, of in shares)))
        rows.append([measure, *(f"{count / of:.2f} ({count}/{of})" if of else "" for count, of in shares)])
    print(to_markdown(Table("Results", ["measure", *results, "all"], rows)))
