from collections import Counter
from typing import Annotated

import typer

from recall.interfaces.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.interfaces.cli.output import counted, inform, one_line, print_json, styled

_SHOWN_OF_A_KIND = 10


def consolidate(
    apply: Annotated[
        bool, typer.Option("--apply", help="Put away what has expired, or repeats a memory or a decision record.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Show every finding, and not only the best {_SHOWN_OF_A_KIND} of each kind.")
    ] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Report duplicates, contradictions, stale memories, stray tags and recurring lessons. It never deletes."""
    report = open_recall(store, use_global, model).consolidate(apply=apply)
    if as_json:
        print_json(report)
        return
    shown, hidden = Counter[str](), Counter[str]()
    for finding in report.findings:
        # What --apply changes is always shown.
        if shown[finding.kind] >= _SHOWN_OF_A_KIND and not (everything or (apply and finding.archive)):
            hidden[finding.kind] += 1
            continue
        shown[finding.kind] += 1
        print(styled(finding.kind, "bold") + one_line(f": {finding.advice}"))
        if finding.kind == "tags":
            print("  " + one_line(f"{', '.join(finding.texts)}; see {', '.join(finding.ids)}"))
            continue
        for name, text in zip(finding.ids, finding.texts, strict=True):
            mark = " (archived)" if name in report.archived else ""
            print("  " + styled(one_line(name), "cyan") + f"{mark}  {one_line(text)}")
    if hidden:
        inform(f"--all shows the rest: {', '.join(f'{kind} ({count})' for kind, count in hidden.items())}.")
    safe = {name for finding in report.findings for name in finding.archive}
    if report.archived:
        inform(f"Archived {counted(len(report.archived), 'memory')}; `recall edit ID --restore` brings one back.")
    elif safe:
        inform(f"--apply would archive {counted(len(safe), 'memory')}.")
    elif not report.findings:
        inform("Nothing needs attention.")
    if not report.by_meaning:
        inform("There are no vectors, so duplicates were found by their words alone.")
