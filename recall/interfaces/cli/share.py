"""The verbs about what leaves a store or enters it: exports, backups, namespaces, grants and redaction."""

import sys
from pathlib import Path
from typing import Any

from indexer.errors import UsageError
from indexer.readers.source_file import decode
from indexer.redaction import Destination
from indexer.text.plain import plain
from recall.api import Recall
from recall.interfaces.cli.command import ONLY_STORE, Output, read_input, verb
from recall.interfaces.cli.output import inform, inform_of_masks, one_line, print_facts, styled
from recall.results import counted


@verb(Recall.export, output="--output -o PATH")
def export(memory: Recall, as_json: bool, output: Path | None = None, **options: Any) -> None:
    """Write the store's memories as JSON Lines, hidden ones included.

    as_json: JSON Lines, as without it.
    """
    if options["format"] == "okf" and output is None:
        raise UsageError("an OKF export is a folder; name it with --output")
    result = memory.export(output=output, **options)
    if output is None:
        for line in result.lines():
            print(line)
    left_out = f" {result.withheld:,} left out, as too sensitive for {options['destination']} or not reviewed."
    inform(f"Exported {counted(len(result.records), 'memory')}." + left_out * bool(result.withheld))


@verb(Recall.import_, path="PATH")
def import_(memory: Recall, path: str | None = None, **options: Any) -> Output:
    """Copy memories into the store, redacted. Importing twice changes nothing.

    path: An export, or any file or folder. Default: stdin.
    """
    given = read_input(path, "a file") if path is None or path == "-" else path
    yield (report := memory.import_(given, **options))
    rest = {"already here": report.unchanged, "forgotten here, and left out": report.forgotten}
    done = f"{'Would import' if options['dry_run'] else 'Imported'} {counted(report.imported, 'memory')}"
    print("; ".join([done, *(f"{count:,} {label}" for label, count in rest.items() if count)]) + ".")
    for old, new in report.renamed.items():
        inform(one_line(f"Another memory has the id {old}, so this one is {new}"))


@verb(Recall.backup)
def backup(memory: Recall, path: str) -> Output:
    yield (done := memory.backup(path))
    print(one_line(f"Saved {counted(done.files, 'file')} in {done.path}"))


@verb(Recall.restore)
def restore(memory: Recall, path: str) -> Output:
    yield (done := memory.restore(path))
    print(one_line(f"Restored {counted(done.files, 'file')} from {done.path}"))


@verb(drop="--drop NAME")
def namespaces(memory: Recall, drop: str | None = None) -> Output:
    """List the store's namespaces, which keep each user's memories apart from all others.

    drop: Erase this one, with all that it holds.
    """
    if drop is not None and not memory.drop_namespace(drop):
        raise UsageError(f"there is no namespace {drop!r}; `recall namespaces` lists them")
    yield {"namespaces": (names := memory.namespaces()), "dropped": drop}
    if drop is not None:
        inform(one_line(f"Dropped {drop}."))
    elif names:
        print(*map(one_line, names), sep="\n")
    else:
        inform("There are none; `recall add --namespace NAME TEXT` makes one.")


@verb(without=ONLY_STORE)
def projects(memory: Recall) -> Output:
    """List your projects' stores: what each is for, what it is built with, and which depends on which."""
    found = memory.projects()
    yield {"projects": found}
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
        print_facts(rows, "  ")
    if not found:
        inform("There are none; `recall init` in a project's folder makes its store.")
    elif not all(each.stack or each.error for each in found):
        inform("`recall capture --project` in a project records its purpose, stack and dependencies.")


@verb(Recall.grant, without=ONLY_STORE, project="PROJECT")
def grant(memory: Recall, project: str | None = None, revoke: bool = False) -> Output:
    """Let another project on this machine search this one, with `recall search --project NAME`."""
    if revoke and project is None:
        raise UsageError("--revoke needs a project's folder; `recall grant` lists them")
    grants = memory.grant(project, revoke=revoke)
    yield {"grants": grants}
    for each in grants:
        print(one_line(each))
    may = f"These may run `recall search --project {memory.name}`." if grants else "No project may search this one."
    inform(one_line(may))


@verb(Recall.redact, without="text", destination="--destination", file="FILE")
def redact(memory: Recall, destination: Destination, file: str | None = None) -> Output:
    """Mask the secrets in a text, by the same rules as everything that Recall stores.

    file: Default: standard input.
    """
    data = sys.stdin.buffer.read() if file is None or file == "-" else Path(file).read_bytes()
    text, masked = memory.redact(decode(data), destination)
    yield {"text": text, "masked": dict(masked)}
    sys.stdout.buffer.write((plain(text) if sys.stdout.isatty() else text).encode())
    inform_of_masks(masked)


@verb(Recall.remask)
def remask(memory: Recall, **options: Any) -> Output:
    found = memory.remask(**options)
    yield {"files": found, "applied": options["apply"]}
    for each in found:
        print(styled(one_line(each.path), "cyan"), plain(each.text), sep="\n")
    if not found:
        inform("The store's files hold nothing more to mask.")
    else:
        inform(f"{'Rewrote' if options['apply'] else '--apply would rewrite'} {counted(len(found), 'file')} like this.")
