from pathlib import Path
from typing import Annotated

import typer

from indexer.text.plain import plain
from recall.api import STORE_NAME, Recall, find_store
from recall.cli.options import JsonOption, StoreOption, open_recall
from recall.cli.output import inform, print_json
from recall.hosts.install.changes import own_command, plan
from recall.hosts.install.hosts import Host, Setup, edits

_NEXT_STEPS: dict[Host, str] = {
    "claude-code": "Start Claude Code here, and approve the `recall` server when it asks.",
    "cursor": "Enable the `recall` server in Cursor's MCP settings.",
    "codex": "Start Codex here. It reads this file only in a project that you trust.",
    "agents-md": "Agents that read AGENTS.md now know when to recall and what to remember.",
}


def install(
    host: Annotated[Host, typer.Argument(help="The agent. agents-md suits OpenClaw and any other.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take Recall out again.")] = False,
    no_handoff: Annotated[bool, typer.Option("--no-handoff", help="Let hooks save no handoffs.")] = False,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Let hooks propose no memories.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Connect an agent to this project's memory."""
    memory = open_recall(store)
    project = _project(memory)
    # Cursor's server is told a path, and cannot look for the store.
    is_found = memory.path == project / STORE_NAME or (host != "cursor" and find_store(project) == memory.path)
    named = None if is_found else str(memory.path)
    setup = Setup(command=own_command(), store=named, handoff=not no_handoff, capture=not no_capture, remove=remove)
    changes = plan(project, edits(host, setup))
    if not dry_run:
        for change in changes:
            change.apply()
    if as_json:
        files = [{"path": str(change.path), "action": change.action, "diff": change.diff} for change in changes]
        print_json({"dry_run": dry_run, "files": files})
    else:
        for change in changes:
            print(plain(change.diff if dry_run and change.diff else f"{change.action}: {change.name}"))
    if not (remove or dry_run):
        inform(_NEXT_STEPS[host] if memory.exists() else "There is no store yet; `recall init` creates one.")


def _project(memory: Recall) -> Path:
    """The root of the project or worktree that we are in, and without a store the folder that we are in."""
    here = Path.cwd().resolve()
    for folder in (here, *here.parents) if memory.exists() else ():
        if folder / STORE_NAME == memory.path or (folder / ".git").exists():
            return folder
    return here
