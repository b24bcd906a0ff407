from pathlib import Path
from typing import Annotated

import typer

from recall.interfaces.cli import options
from recall.interfaces.cli.output import counted, inform, one_line, print_json, warn


def import_(
    path: Annotated[Path | None, typer.Argument(help="An export, or any file or folder. Default: stdin.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    model: options.ModelOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Copy memories into the store, redacted. Importing twice changes nothing."""
    memory = options.open_recall(store, use_global, model)
    given = options.read_input(path, "a file") if path is None or str(path) == "-" else path
    report = memory.import_(given, dry_run=dry_run)
    for warning in report.warnings:
        warn(warning)
    if as_json:
        print_json(report)
    else:
        rest = {"already here": report.unchanged, "forgotten here, and left out": report.forgotten}
        done = f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'memory')}"
        print("; ".join([done, *(f"{count:,} {label}" for label, count in rest.items() if count)]) + ".")
        for old, new in report.renamed.items():
            inform(one_line(f"Another memory has the id {old}, so this one is {new}"))
    memory.catch_up()
