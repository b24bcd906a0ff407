from contextlib import ExitStack
from datetime import timedelta
from typing import Annotated

import typer

from indexer.store.layout import global_layout
from recall.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.cli.output import counted, one_line, print_json, warn
from recall.cli.progress import progress_display
from recall.cli.summary import print_summary
from recall.indexing import runs
from recall.workspace.stores import Workspace


def reindex(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the work, and change nothing.")] = False,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Embed with sentence-transformers on cuda, mps, cpu or auto."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Embed on the Ray cluster whose head is at this HOST:PORT.")
    ] = None,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild the index beside the live one, then switch to it. Unchanged text keeps its vectors."""
    if dry_run and use_global and not store:
        store, use_global = str(global_layout().root), False  # Opened as the global store, it would be created.
    workspace = open_recall(store, use_global, model)._workspace
    if dry_run:
        _estimate(workspace, device, as_json)
        return
    with ExitStack() as stack:
        embedding = runs.Embedding(download=True, device=device)
        if ray is not None:
            from indexer.pipeline.distributed import ray_cluster

            # The device is the workers': the driver may have no GPU.
            embedding = runs.Embedding(download=True, compute=stack.enter_context(ray_cluster(ray, device)))
        report = runs.reindex(workspace, embedding, progress=stack.enter_context(progress_display(as_json=as_json)))
    print_summary(report, as_json=as_json)


def _estimate(workspace: Workspace, device: str | None, as_json: bool) -> None:
    from recall.indexing.estimate import estimate

    with progress_display(as_json=as_json) as progress:
        work = estimate(workspace, device=device, progress=progress)
    if work.degraded:
        warn(f"the time cannot be estimated: {work.degraded}")
    if as_json:
        print_json(work)
        return
    print(f"{counted(work.files, 'file')} in {counted(work.chunks, 'chunk')}")
    print(one_line(f"{counted(work.reuse, 'vector')} to reuse, {work.embed:,} to embed with the model {work.model}"))
    if work.seconds is not None:
        print(f"About {timedelta(seconds=max(1, round(work.seconds)))} on this machine. Nothing was changed.")
