from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.readers.source_file import decode
from recall.interfaces.cli import options
from recall.interfaces.cli.memories import print_rows, report_saved
from recall.interfaces.cli.output import counted, inform, one_line, print_json
from recall.results import Failure


def capture(
    file: Annotated[Path | None, typer.Argument(help="A transcript, a note or plain text. Default: stdin.")] = None,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Read a failure from this log; - is stdin.")] = None,
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="The step that wrote the log, such as test.")
    ] = None,
    cause: Annotated[str | None, typer.Option(metavar="TEXT", help="Why the log's failure happens.")] = None,
    fix: Annotated[str | None, typer.Option(metavar="TEXT", help="What cures the log's failure.")] = None,
    project: Annotated[
        bool, typer.Option("--project", help="Record the project's name, dependencies, tools and layout.")
    ] = False,
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    model: options.ModelOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Propose the decisions, preferences, to-dos and insights in a conversation; or read a log or the project."""
    if sum(map(bool, (file, log, project))) > 1:
        raise UsageError("a file, --log and --project are three things to capture; give one of them")
    if (stage or cause or fix) and not log:
        raise UsageError("--stage, --cause and --fix describe a failure; give its log with --log")
    memory = options.open_recall(store, use_global, model)
    if log:
        failure = memory.capture_failure(decode(options.read_input(log, "a log")), stage=stage, cause=cause, fix=fix)
        print_json({"failure": failure}) if as_json else _print_failure(failure)
    elif project:
        if saved := memory.capture_project():
            report_saved(saved, as_json)
            inform(saved.text)
        else:
            print_json({"id": None}) if as_json else inform("This description was forgotten, so it is not recorded.")
    else:
        is_piped = file is None or str(file) == "-"
        proposed = memory.capture(file if file and not is_piped else decode(options.read_input(file, "a file")))
        print_json({"proposed": proposed}) if as_json else print_rows(proposed)
        inform(f"{counted(len(proposed), 'proposal')}; `recall review` decides." if proposed else "Nothing new found.")
    memory.catch_up()


def _print_failure(failure: Failure | None) -> None:
    if failure is None:
        inform("The log shows no failure, or one that was forgotten.")
        return
    print(one_line(f"{failure.id} {failure.kind} failure, seen {counted(failure.seen_count, 'time')}: {failure.line}"))
    for label, text in (("Known cause", failure.cause), ("Known fix", failure.fix)):
        if text:
            print(one_line(f"{label}: {text}"))
    if not failure.fix:
        inform("No fix is known. Run this again with --cause and --fix to record one.")
