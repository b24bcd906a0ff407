import json
import sys
from contextlib import suppress
from typing import Annotated

import typer

from recall.interfaces.cli.options import GlobalOption, ModelOption, StoreOption, open_recall


def serve(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 7325 if it is free. 0 picks one.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open the browser.")] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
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
        serving.serve(open_recall(store, use_global, model, "thread"), port, announce)
