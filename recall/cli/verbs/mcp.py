import os
from pathlib import Path

from recall.api import find_store
from recall.cli.options import GlobalOption, ModelOption, StoreOption, open_recall


def mcp(store: StoreOption = None, use_global: GlobalOption = False, model: ModelOption = None) -> None:
    """Serve MCP on standard input and output. `recall install` registers this with an agent."""
    from recall.server.serving import serve

    # Claude Code names the project, whichever folder it starts its servers in.
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if not store and os.path.isdir(project) and not find_store(Path.cwd()):
        os.chdir(project)
    serve(open_recall(store, use_global, model, "thread"))
