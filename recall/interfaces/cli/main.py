"""Picks the verb. It imports nothing else first, so that `--help` and a hook's watchdog start at once."""

import atexit
import gc
import os
import sys
from importlib import import_module

# Imports and indexing make many objects and little garbage, and the default of 700 spends time looking for it.
_ALLOCATIONS_PER_COLLECTION = 100_000

# By the heading in the help: what each verb does. The verbs under a heading are in the module of its name.
_GROUPS = {
    "Find": {
        "search": "Search the memories",
        "context": "Print what an agent should know for a task",
        "ask": "Let your language model answer from the memories",
        "get, list": "Show one memory whole, or list them",
    },
    "Store": {
        "init": "Create a store, and list what it could read",
        "index": "Add files or folders, and catch up with changes",
        "sources": "List or remove sources",
        "reindex": "Rebuild the index, or change its model",
        "status, doctor": "Show what the store holds, and what is wrong",
    },
    "Remember": {
        "add, edit": "Remember something, or correct it",
        "capture": "Propose memories from a chat, a log or the project",
        "metric": "Keep a baseline, and warn of a regression",
        "review": "Accept or reject proposals and rules",
        "consolidate": "Find duplicates, contradictions and stale memories",
        "forget": "Remove memories for good",
    },
    "Share": {
        "export, import": "Write memories out, or copy them in",
        "backup, restore": "Save all that cannot be rebuilt, or bring it back",
        "namespaces": "List the namespaces, or drop one",
        "projects, grant": "List your projects; let another search this one",
        "redact, remask": "Mask the secrets in a text, or in the store's files",
    },
    "Agents": {
        "install": "Connect an agent to Recall",
        "mcp, hook": "What the agent then runs: the server, and the hooks",
        "serve": "Open the page, and serve a JSON API and MCP over HTTP",
    },
}
VERBS = {verb: group.lower() for group, rows in _GROUPS.items() for row in rows for verb in row.split(", ")}


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    # Python's last collections walk every loaded module, which takes a tenth of a search.
    atexit.register(gc.freeze)
    # Nothing here multiplies large matrices, and OpenBLAS's idle threads spin while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    verb, *arguments = sys.argv[1:] or ["--help"]
    if verb == "hook":
        # It must exit with 0 whatever its arguments are, so no parser gets the chance to refuse them.
        import_module("recall.interfaces.hook.main").main(arguments)
    elif verb in ("--help", "-h", "help"):
        _show(_help())
    elif verb == "--version":
        from importlib.metadata import version

        _show(f"recall {version('recall-index')}")
    else:
        try:
            _run(verb, arguments)
        except KeyboardInterrupt:  # While the verb was still being imported.
            sys.exit(130)


def _show(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os._exit(1)  # A usual exit would try to write it again.


def _help() -> str:
    lines = ["Usage: recall VERB [OPTIONS]    (`recall VERB --help` lists a verb's options)"]
    for group, verbs in _GROUPS.items():
        for at, (verb, summary) in enumerate(verbs.items()):
            lines.append(f"{'' if at else group:<10}{verb:<17}{summary}")
    return "\n".join(lines)


def _run(verb: str, arguments: list[str]) -> None:
    from recall.interfaces.cli.command import fail, run_verb

    if verb not in VERBS:
        from difflib import get_close_matches

        guess = "".join(f"did you mean `recall {name}`? " for name in get_close_matches(verb, VERBS, 1))
        hint = "options follow the verb; " if verb.startswith("-") else guess
        fail(f"there is no verb {verb!r}; {hint}`recall --help` lists them", 2)
    name = f"{verb}_" if verb in ("import", "list") else verb
    run_verb(verb, getattr(import_module(f"recall.interfaces.cli.{VERBS[verb]}"), name)(), arguments)
