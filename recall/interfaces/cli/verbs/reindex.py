from datetime import timedelta
from typing import Annotated

import typer

from indexer.errors import UsageError
from recall.api import Recall, global_store
from recall.interfaces.cli.options import (
    AllNamespacesOption,
    GlobalOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recall,
)
from recall.interfaces.cli.output import counted, one_line, print_json, warn
from recall.interfaces.cli.progress import progress_display
from recall.interfaces.cli.summary import print_summary


def reindex(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the work, and change nothing.")] = False,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Embed with sentence-transformers on cuda, mps, cpu or auto."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Embed on the Ray cluster whose head is at this HOST:PORT.")
    ] = None,
    all_namespaces: AllNamespacesOption = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild the index beside the live one, then switch to it. Unchanged text keeps its vectors."""
    if dry_run and all_namespaces:
        raise UsageError("--dry-run estimates one store; give --namespace NAME in place of --all-namespaces")
    if dry_run and use_global and not store:
        store, use_global = str(global_store()), False  # Opened as the global store, it would be created.
    memory = open_recall(store, use_global, model)
    if dry_run:
        _estimate(memory, device, as_json)
        return
    with progress_display(as_json=as_json) as progress:
        report = memory.reindex(device=device, ray=ray, namespaces=all_namespaces, progress=progress)
    print_summary(report, as_json=as_json)


def _estimate(memory: Recall, device: str | None, as_json: bool) -> None:

    with progress_display(as_json=as_json) as progress:
        work = memory.estimate(device=device, progress=progress)
    if work.degraded:
        warn(f"the time cannot be estimated: {work.degraded}")
    if as_json:
        print_json(work)
        return
    print(f"{counted(work.files, 'file')} in {counted(work.chunks, 'chunk')}")
    print(one_line(f"{counted(work.reuse, 'vector')} to reuse, {work.embed:,} to embed with the model {work.model}"))
    if work.seconds is not None:
        print(f"About {timedelta(seconds=max(1, round(work.seconds)))} on this machine. Nothing was changed.")
