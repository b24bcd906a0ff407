import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.errors import RecallError, UsageError
from indexer.readers.source_file import decode
from recall.api import Recall
from recall.interfaces.cli import options
from recall.interfaces.cli.memories import report_saved
from recall.results import Saved


def edit(
    id: Annotated[str, typer.Argument(help="The memory to change.")],
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="The new text; - reads stdin.")] = None,
    title: options.Title = None,
    category: Annotated[str | None, typer.Option(metavar="NAME", help="The new category.")] = None,
    tag: options.Tags = None,
    file: options.Files = None,
    evidence: options.Evidence = None,
    confidence: options.Confidence = None,
    valid_until: options.ValidUntil = None,
    sensitivity: options.SensitivityOption = None,
    link: options.Links = None,
    alias: options.Aliases = None,
    supersedes: options.Supersedes = None,
    archive: Annotated[bool, typer.Option("--archive", "--done", help="Hide it, or close a to-do.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Make it active again.")] = False,
    pin: Annotated[bool | None, typer.Option("--pin/--unpin", help="Keep it from fading with age.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Record that it is still true.")] = False,
    to_global: Annotated[bool, typer.Option("--to-global", help="Move it to your global store.")] = False,
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    model: options.ModelOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Correct a memory's text or state. With no option, its text opens in $EDITOR.

    Tags, files, evidence, links and aliases replace those that it has; --tag '' leaves none.
    """
    if archive and restore:
        raise UsageError("--archive and --restore undo each other; give one of them")
    memory = options.open_recall(store, use_global, model)
    changes: dict[str, Any] = {
        "text": decode(options.read_input(Path(text), "the text")) if text == "-" else text,
        "title": title,
        "category": category,
        "tags": tag or None,
        "files": file or None,
        "evidence": evidence or None,
        "confidence": confidence,
        "valid_until": valid_until,
        "sensitivity": sensitivity,
        "links": link or None,
        "aliases": alias or None,
        "supersedes": supersedes or None,
        "status": "archived" if archive else "active" if restore else None,
        "pin": pin,
    }
    if confirm or to_global or any(value is not None for value in changes.values()):
        saved = memory.edit(id, **changes, confirm=confirm, to_global=to_global)
    else:
        saved = _in_editor(memory, id)
    report_saved(saved, as_json)
    memory.catch_up()


def _in_editor(memory: Recall, id: str) -> Saved:
    """On a copy outside the store, so that what is typed passes the gate before it is kept."""
    found = memory.get(id)
    if not found.own:
        raise UsageError(f"{found.id} is in {found.path}, which Recall never writes; edit that file")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or sys.stdin.isatty()):
        raise UsageError("there is nothing to change; give --text or another option, or set EDITOR")
    command = shlex.split(editor or ("notepad" if os.name == "nt" else "vi"), posix=os.name != "nt")
    descriptor, name = tempfile.mkstemp(".md", "recall-")
    with open(descriptor, "w", encoding="utf-8") as copy:
        copy.write(found.text + "\n")
    path, keep = Path(name), False
    try:
        if subprocess.run([*command, name], check=False).returncode:
            raise RecallError("the editor failed; nothing was changed")
        text = decode(path.read_bytes())
        try:
            return memory.edit(id, text=text, based_on=found.content_hash)
        except UsageError:
            raise
        except RecallError as error:
            keep = True
            raise RecallError(f"{error}; your text is in {path}") from None
    finally:
        if not keep:
            path.unlink(missing_ok=True)
