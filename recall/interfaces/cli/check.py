"""The verbs that look after a store: serve, status, doctor, backup and restore."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from recall.api import Recall
from recall.interfaces.cli.command import Place, open_recall, verb
from recall.interfaces.cli.output import one_line, print_json, styled, warn
from recall.results import counted

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@verb()
def serve(
    place: Place,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 7325 if it is free. 0 picks one.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open the browser.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the address and the token as one line.")] = False,
) -> None:
    """Open a page that shows what is remembered and recalled, and serve a JSON API and MCP, on this machine only."""
    from recall.interfaces import serve as serving
    from recall.interfaces.guard import Tokens

    def announce(url: str, tokens: Tokens) -> None:
        if as_json:
            print(json.dumps({"url": url, "token": tokens.owner}), flush=True)
            return
        link = f"{url}/#token={tokens.owner}"
        print(f"Page   {link}\nAPI    {url}/api/openapi.json\nMCP    {url}/mcp")
        print(f"Agents send `Authorization: Bearer {tokens.agent}`. Ctrl-C stops the server.", flush=True)
        if sys.stdout.isatty() and not no_open:
            serving.open_in_browser(link)

    with suppress(KeyboardInterrupt):
        serving.serve(open_recall(**place, background="thread"), port, announce)


@verb(Recall.status)
def status(memory: Recall, as_json: bool, **options: Any) -> None:
    """Show what the store holds."""
    report = memory.status(**options)
    if as_json:
        print_json(report)
        return
    warn(*report.warnings)
    groups = {
        "status": report.by_status,
        "category": report.by_category,
        "age": report.by_age,
        "source": report.by_source,
        "llm": report.llm,
    }
    rows = [
        ("store", report.store),
        ("model", report.model),
        ("memories", f"{report.memories:,}"),
        ("chunks", f"{report.chunks:,}, of which {report.pending:,} wait for a vector"),
        *((name, ", ".join(f"{key} {count:,}" for key, count in counts.items())) for name, counts in groups.items()),
        *(("skipped", f"{path}: {reason}") for path, reason in report.skipped),
        *(
            ("namespace", f"{name}: {counted(each.memories, 'memory')}, {each.pending:,} waiting for a vector")
            for name, each in report.namespaces.items()
        ),
    ]
    for name, value in rows:
        if value:
            print(f"{name:<10}{one_line(value)}")


@verb(Recall.doctor)
def doctor(memory: Recall, as_json: bool, **options: Any) -> None:
    """Find what is wrong, and say how to mend it. Exits with 1 if there is an error."""
    from recall.hosts import install

    findings = memory.doctor(**options)
    if memory.exists():
        findings += install.findings(memory)
    if as_json:
        print_json({"findings": findings})
    else:
        for check, level, message, remedy in findings:
            print(styled(f"{level:<8}", _COLOURS[level]), one_line(f"{check}: {message}"))
            if remedy:
                print(f"{'':<8} → {one_line(remedy)}")
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(1)


@verb(Recall.backup)
def backup(memory: Recall, as_json: bool, file: Annotated[Path, typer.Argument(help="The zip to write.")]) -> None:
    done = memory.backup(file)
    warn(*done.warnings)
    print_json(done) if as_json else print(one_line(f"Saved {counted(done.files, 'file')} in {done.path}"))


@verb(Recall.restore)
def restore(memory: Recall, as_json: bool, file: Annotated[Path, typer.Argument(help="What `backup` wrote.")]) -> None:
    done = memory.restore(file)
    warn(*done.warnings)
    print_json(done) if as_json else print(one_line(f"Restored {counted(done.files, 'file')} from {done.path}"))
