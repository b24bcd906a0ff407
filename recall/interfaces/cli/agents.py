"""The verbs for agents: install, and the mcp server that it registers. The hook has its own package."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import UsageError
from indexer.store.layout import STORE_NAME
from indexer.text.plain import plain
from recall.api import Recall, find_store
from recall.arguments import choice
from recall.hosts import HOSTS
from recall.hosts.host import Host
from recall.hosts.install import (
    AgentsMd,
    SettingsChange,
    approval,
    found_hosts,
    own_command,
    plan,
    project_of,
    switches_in,
)
from recall.hosts.settings import Setup
from recall.interfaces.cli.command import JsonOption, Place, StoreOption, open_recall, verb
from recall.interfaces.cli.output import inform, print_json

_CHOICES = HOSTS | {AgentsMd.name: AgentsMd()}


def install(
    host: Annotated[
        str | None, typer.Argument(help=f"{', '.join(_CHOICES)} (for any other). Default: offer those that are found.")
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
    if host:
        choice(host, tuple(_CHOICES), "host")
    if user and host == AgentsMd.name:
        raise UsageError("AGENTS.md belongs to one project; leave out --user")
    memory, offered = open_recall(store), [] if host else found_hosts()
    asks = sys.stdin.isatty() and not as_json
    hosts = [_CHOICES[host]] if host else _chosen(offered, user=user, remove=remove, asks=asks)
    changes = []
    for each in hosts:
        for_all = user or not each.has_project_settings
        off = switches_in(each, project_of(memory), user=for_all)  # An upgrade does not turn saving on again.
        setup = Setup(
            # An editor that is started from the desktop has a short PATH.
            command=own_command(portable=not for_all),
            store=str(memory.path) if (store if for_all else not _is_found(memory, each)) else None,
            handoff=not (no_handoff or "--no-handoff" in off),
            capture=not (no_capture or "--no-capture" in off),
            remove=remove,
            user=for_all,
            windows=os.name == "nt",
        )
        changes += _install(memory, each, setup, dry_run=dry_run, quiet=as_json)
    if as_json:
        files = [{"path": str(change.path), "action": change.action, "diff": change.diff} for change in changes]
        print_json({"dry_run": dry_run, "files": files} | ({} if host else {"found": [each.name for each in offered]}))
    if hosts and not (remove or dry_run or memory.exists()):
        inform("There is no store here yet; `recall init` creates one.")


def _install(memory: Recall, host: Host, setup: Setup, *, dry_run: bool, quiet: bool) -> list[SettingsChange]:
    project = project_of(memory)
    changes = plan(host, project, setup)
    if not (quiet or setup.user or project == Path.cwd().resolve()):
        inform(f"In the project at {project}:")
    for change in changes:
        if not dry_run:
            change.apply()
        if not quiet:
            print(plain(change.diff if dry_run and change.diff else f"{change.action}: {change.name}"))
    if not (setup.remove or dry_run):
        inform(approval(host, user=setup.user))
    return changes


def _chosen(found: list[Host], *, user: bool, remove: bool, asks: bool) -> list[Host]:
    """Ask about each host in a terminal. Elsewhere only name the commands."""
    if asks and found:
        question = "Take Recall out of {}?" if remove else "Connect {}?"
        return [host for host in found if typer.confirm(question.format(host.title), True, err=True)]
    options = " --user" * user + " --remove" * remove
    for host in found:
        inform(f"Found {host.title}: recall install {host.name}{options}")
    if not found:
        inform(f"No agent was found on this machine. Name one: {', '.join(_CHOICES)}.")
    return []


def _is_found(memory: Recall, host: Host) -> bool:
    """Whether the host's commands find the store by themselves."""
    project = project_of(memory)
    return memory.path == project / STORE_NAME or (host.finds_store and find_store(project) == memory.path)


@verb()
def mcp(
    place: Place,
    folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="Look for the store from this folder, if it exists.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output. `recall install` registers this with an agent."""
    from recall.interfaces.mcp import serve

    if (place["store"] or "").startswith("${"):  # Cursor leaves its variable as it is when no folder is open.
        place["store"] = None
    # Claude Code names the project, whichever folder it starts its servers in.
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if folder and os.path.isdir(folder):
        os.chdir(folder)
    elif not place["store"] and os.path.isdir(project) and not find_store(Path.cwd()):
        os.chdir(project)
    serve(open_recall(**place, background="thread"))
