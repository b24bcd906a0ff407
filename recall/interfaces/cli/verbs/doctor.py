import typer

from recall.interfaces import presence
from recall.interfaces.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.interfaces.cli.output import one_line, print_json, styled

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def doctor(
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find what is wrong, and say how to mend it. Exits with 1 if there is an error."""
    memory = open_recall(store, use_global, model)
    findings = memory.doctor()
    if memory.exists():
        findings += presence.findings(memory)
    if as_json:
        print_json({"findings": findings})
    else:
        for check, level, message, remedy in findings:
            print(styled(f"{level:<8}", _COLOURS[level]), one_line(f"{check}: {message}"))
            if remedy:
                print(f"{'':<8} → {one_line(remedy)}")
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(1)
