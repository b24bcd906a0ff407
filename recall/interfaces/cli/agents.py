"""The verbs for agents: install, and the servers mcp and serve. The hook has its own package."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import typer

from indexer.errors import UsageError
from indexer.store.layout import find_layout
from indexer.text.plain import plain
from recall.arguments import choice
from recall.hosts import HOSTS
from recall.hosts.host import Host
from recall.hosts.install import AgentsMd, completed, found_hosts, plan, project_of
from recall.hosts.settings import Setup
from recall.interfaces.cli.command import ONLY_STORE, Place, open_recall, verb
from recall.interfaces.cli.output import inform, print_json

_CHOICES = HOSTS | {AgentsMd.name: AgentsMd()}


def _install(
    place: Place,
    as_json: bool,
    host: str | None = None,
    user: bool = False,
    dry_run: bool = False,
    remove: bool = False,
    no_handoff: bool = False,
    no_capture: bool = False,
) -> None:
    """Connect an agent to this project's memory, with hooks and an MCP server.

    host: {hosts} (for any other). Default: offer those that are found.
    user: For all of your projects, in your own settings.
    dry_run: Show the changes, and make none.
    remove: Take Recall out again.
    no_handoff: Let hooks save no handoffs.
    no_capture: Let hooks save and propose no memories.
    """
    if host:
        choice(host, tuple(_CHOICES), "host")
    if user and host == AgentsMd.name:
        raise UsageError("AGENTS.md belongs to one project; leave out --user")
    memory, offered = open_recall(**place), [] if host else found_hosts()
    asks = sys.stdin.isatty() and not as_json
    hosts = [_CHOICES[host]] if host else _chosen(offered, user=user, remove=remove, asks=asks)
    wanted = Setup(store=place["store"], handoff=not no_handoff, capture=not no_capture, remove=remove, user=user)
    project, changes = project_of(memory), []
    for each in hosts:
        setup = completed(wanted, each, memory)
        if not (as_json or setup.user or project == Path.cwd().resolve()):
            inform(f"In the project at {project}:")
        for change in plan(each, project, setup):
            changes.append(change)
            if not dry_run:
                change.apply()
            if not as_json:
                print(plain(change.diff if dry_run and change.diff else f"{change.action}: {change.name}"))
        if not (remove or dry_run):
            inform(each.next_steps(user=setup.user))
    if as_json:
        files = [{"path": str(change.path), "action": change.action, "diff": change.diff} for change in changes]
        print_json({"dry_run": dry_run, "files": files} | ({} if host else {"found": [each.name for each in offered]}))
    if hosts and not (remove or dry_run or memory.exists()):
        inform("There is no store here yet; `recall init` creates one.")


_install.__doc__ = str(_install.__doc__).format(hosts=", ".join(_CHOICES))
install = verb(without=ONLY_STORE, host="HOST")(_install)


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


@verb(folder="--folder DIR")
def mcp(place: Place, folder: str | None = None) -> None:
    """Serve MCP on standard input and output. `recall install` registers this with an agent.

    folder: Look for the store from this folder, if it exists.
    """
    from recall.interfaces import mcp as serving

    if (place["store"] or "").startswith("${"):  # Cursor leaves its variable as it is when no folder is open.
        place["store"] = None
    # Claude Code names the project, whichever folder it starts its servers in.
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if folder and os.path.isdir(folder):
        os.chdir(folder)
    elif not place["store"] and os.path.isdir(project) and not find_layout(Path.cwd()):
        os.chdir(project)
    serving.serve(open_recall(**place, background="thread"))


@verb()
def serve(place: Place, as_json: bool, port: int | None = None, no_open: bool = False) -> None:
    """Open a page that shows what is remembered and recalled, and serve a JSON API and MCP, on this machine only.

    port: Default: 7325 if it is free. 0 picks one.
    no_open: Do not open the browser.
    as_json: Print the address and the token as one line.
    """
    from recall.interfaces import serve as serving

    def announce(url: str, tokens: serving.Tokens) -> None:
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
