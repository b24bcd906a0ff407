from pathlib import Path

from recall.interfaces.cli.options import JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform, one_line, print_json, styled


def projects(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """List your projects' stores: what each is for, what it is built with, and which depends on which."""
    found = open_recall(store).projects()
    if as_json:
        print_json({"projects": found})
        return
    by_store = {each.store: each for each in found}
    for project in found:
        used = [by_store[each] for each in project.depends_on]
        rows = {
            "purpose": project.purpose,
            "stack": ", ".join(project.stack),
            "depends on": ", ".join(each.name + " (no grant)" * (project.store not in each.grants) for each in used),
            "grants": ", ".join(by_store[each].name if each in by_store else each for each in project.grants),
            "error": project.error,
        }
        print(styled(one_line(project.name), "bold"), one_line(str(Path(project.store).parent)), sep="  ")
        for label, text in rows.items():
            if text:
                print(f"  {label:<12}{one_line(text)}")
    if not found:
        inform("There are none; `recall init` in a project's folder makes its store.")
    elif not all(each.stack or each.error for each in found):
        inform("`recall capture --project` in a project records its purpose, stack and dependencies.")
