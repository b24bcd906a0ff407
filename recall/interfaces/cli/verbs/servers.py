"""The verbs that start a server: mcp and serve."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from recall.api import find_store
from recall.interfaces.cli.options import Place, open_recall, verb


@verb()
def mcp(
    place: Place,
    folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="Look for the store from this folder, if it exists.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output. `recall install` registers this with an agent."""
    from recall.interfaces.mcp_stdio import serve

    if (place["store"] or "").startswith("${"):  # Cursor leaves its variable as it is when no folder is open.
        place["store"] = None
    # Claude Code names the project, whichever folder it starts its servers in.
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if folder and os.path.isdir(folder):
        os.chdir(folder)
    elif not place["store"] and os.path.isdir(project) and not find_store(Path.cwd()):
        os.chdir(project)
    serve(open_recall(**place, background="thread"))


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
    from recall.interfaces.http.guard import Tokens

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
