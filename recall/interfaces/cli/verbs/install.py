import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.text.plain import plain
from recall.api import STORE_NAME, Recall, find_store
from recall.hosts.adapters import ADAPTERS
from recall.hosts.install.changes import SettingsChange, plan
from recall.hosts.install.commands import own_command
from recall.hosts.install.entries import Setup
from recall.hosts.install.hosts import INSTALLERS, SHARED_FILE, Host, edits
from recall.interfaces.cli.options import JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import inform, print_json, warn
from recall.interfaces.presence import approval, files_lacking, found_hosts, project_of, switches_in


def install(
    host: Annotated[
        Host | None, typer.Argument(help="The agent; agents-md suits any other. Default: offer those that are found.")
    ] = None,
    user: Annotated[bool, typer.Option("--user", help="For all of your projects, in your own settings.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take Recall out again.")] = False,
    no_handoff: Annotated[bool, typer.Option("--no-handoff", help="Let hooks save no handoffs.")] = False,
    no_capture: Annotated[bool, typer.Option("--no-capture", help="Let hooks save and propose no memories.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Connect an agent to this project's memory, with hooks and an MCP server."""
    if user and host == "agents-md":
        raise UsageError("AGENTS.md belongs to one project; leave out --user")
    memory, offered = open_recall(store), [] if host else found_hosts()
    hosts = [host] if host else _chosen(offered, user=user, remove=remove, asks=sys.stdin.isatty() and not as_json)
    changes = []
    for each in hosts:
        for_all = user or each == "openclaw"  # It has no settings for one project.
        setup = Setup(
            # An editor that is started from the desktop has a short PATH.
            command=own_command(portable=not for_all),
            store=str(memory.path) if (store if for_all else not _is_found(memory, each)) else None,
            handoff=not no_handoff,
            capture=not no_capture,
            remove=remove,
            user=for_all,
            windows=os.name == "nt",
        )
        changes += _install(memory, each, setup, dry_run=dry_run, quiet=as_json)
    if as_json:
        files = [{"path": str(change.path), "action": change.action, "diff": change.diff} for change in changes]
        print_json({"dry_run": dry_run, "files": files} | ({} if host else {"found": offered}))
    if hosts and not (remove or dry_run or memory.exists()):
        inform("There is no store here yet; `recall init` creates one.")


def _install(memory: Recall, host: Host, setup: Setup, *, dry_run: bool, quiet: bool) -> list[SettingsChange]:
    project, wanted = project_of(memory), edits(host, setup)
    if setup.remove and SHARED_FILE in wanted:
        sharers = (other for other in INSTALLERS if other != host and SHARED_FILE in edits(other, setup))
        if any(files_lacking(other, project, user=False) is not None for other in sharers):
            del wanted[SHARED_FILE]
    changes, switches = plan(project, wanted), switches_in(host, project, user=setup.user)
    if not (quiet or setup.user or project == Path.cwd().resolve()):
        inform(f"In the project at {project}:")
    for change in changes:
        if not dry_run:
            change.apply()
        if not quiet:
            print(plain(change.diff if dry_run and change.diff else f"{change.action}: {change.name}"))
    if not setup.remove and (dropped := [flag for flag in switches if flag not in setup.switches]):
        warn(f"this turns saving on again; to keep it off, install with {' '.join(dropped)} as before")
    if not (setup.remove or dry_run):
        inform(approval(host, user=setup.user))
    return changes


def _chosen(found: list[Host], *, user: bool, remove: bool, asks: bool) -> list[Host]:
    """Ask about each host in a terminal. Elsewhere only name the commands."""
    if asks and found:
        question = "Take Recall out of {}?" if remove else "Connect {}?"
        return [host for host in found if typer.confirm(question.format(ADAPTERS[host].title), True, err=True)]
    options = " --user" * user + " --remove" * remove
    for host in found:
        inform(f"Found {ADAPTERS[host].title}: recall install {host}{options}")
    if not found:
        inform(f"No agent was found on this machine. Name one: {', '.join(INSTALLERS)} or agents-md.")
    return []


def _is_found(memory: Recall, host: Host) -> bool:
    """Whether the host's commands find the store by themselves. Cursor's server is told a path, and does not look."""
    project = project_of(memory)
    return memory.path == project / STORE_NAME or (host != "cursor" and find_store(project) == memory.path)
