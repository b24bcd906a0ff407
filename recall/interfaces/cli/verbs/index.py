import sys
from contextlib import suppress
from typing import Annotated

import typer

from recall.interfaces.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform
from recall.interfaces.cli.progress import progress_display
from recall.interfaces.cli.summary import print_summary


def index(
    paths: Annotated[list[str] | None, typer.Argument(help="Files or folders to read from now on.")] = None,
    transcripts: Annotated[
        bool, typer.Option("--transcripts", help="Read conversations with agents in them too.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep up with changes until interrupted.")] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add files or folders as sources, and bring the store up to date with all its sources."""
    memory = open_recall(store, use_global, model)
    with progress_display() as progress:
        report = memory.index(*paths or (), transcripts=transcripts, progress=progress)
    print_summary(report, as_json=as_json)
    if not (report.memories or as_json or memory.sources().sources):
        inform("Name what to read: `recall index PATH`.")
    if watch:
        inform("Watching for changes; Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            sys.stdout.flush()
            for later in memory.watch(report):
                print_summary(later, as_json=as_json)
                sys.stdout.flush()
