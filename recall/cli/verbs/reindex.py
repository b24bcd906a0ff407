from typing import Annotated

import typer

from recall.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.cli.progress import progress_display
from recall.cli.summary import print_summary


def reindex(
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Embed with sentence-transformers on cuda, mps, cpu or auto."),
    ] = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild the index beside the live one, then switch to it. Unchanged text keeps its vectors."""
    memory = open_recall(store, use_global, model)
    with progress_display(as_json=as_json) as progress:
        report = memory.reindex(device=device, progress=progress)
    print_summary(report, as_json=as_json)
