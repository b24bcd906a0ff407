import os
from pathlib import Path
from typing import Annotated

import typer

from recall.api import find_store
from recall.interfaces.cli.options import GlobalOption, ModelOption, StoreOption, open_recall


def mcp(
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="Look for the store from this folder, if it exists.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output. `recall install` registers this with an agent."""
    from recall.interfaces.mcp_stdio import serve

    if store and store.startswith("${"):  # Cursor leaves its variable as it is when no folder is open.
        store = None
    # Claude Code names the project, whichever folder it starts its servers in.
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if folder and os.path.isdir(folder):
        os.chdir(folder)
    elif not store and os.path.isdir(project) and not find_store(Path.cwd()):
        os.chdir(project)
    serve(open_recall(store, use_global, model, "thread"))
