"""Picks the verb. It imports nothing else first, so that `--help` and a hook's watchdog start at once."""

import atexit
import gc
import os
import sys
from importlib import import_module

# Imports and indexing make many objects and little garbage, and the default of 700 spends time looking for it.
_ALLOCATIONS_PER_COLLECTION = 100_000

# By the heading in the help: each verb's module in `verbs/`, and what it does.
_GROUPS = {
    "Find": {
        "search": ("find", "Search the memories"),
        "context": ("find", "Print what an agent should know for a task"),
        "ask": ("find", "Let your language model answer from the memories"),
        "get, list": ("find", "Show one memory whole, or list them"),
    },
    "Index": {
        "init": ("index", "Create a store, and list what it could read"),
        "index": ("index", "Add files or folders, and catch up with changes"),
        "sources": ("index", "List or remove sources"),
        "reindex": ("index", "Rebuild the index, or change its model"),
    },
    "Remember": {
        "add, edit": ("remember", "Remember something, or correct it"),
        "capture": ("remember", "Propose memories from a chat, a log or the project"),
        "metric": ("remember", "Keep a baseline, and warn of a regression"),
        "review": ("review", "Accept or reject proposals and rules"),
        "consolidate": ("review", "Find duplicates, contradictions and stale memories"),
        "forget": ("remember", "Remove memories for good"),
    },
    "Share": {
        "export, import": ("share", "Write memories out, or copy them in"),
        "namespaces": ("share", "List the namespaces, or drop one"),
        "projects, grant": ("share", "List your projects; let another search this one"),
        "redact, remask": ("share", "Mask the secrets in a text, or in the store's files"),
    },
    "Agents": {
        "install": ("install", "Connect an agent to Recall"),
        "mcp, hook": ("servers", "What the agent then runs: the server, and the hooks"),
    },
    "Check": {
        "serve": ("servers", "Open the page, and serve a JSON API and MCP over HTTP"),
        "status, doctor": ("check", "Show what the store holds, and what is wrong"),
        "backup, restore": ("check", "Save all that cannot be rebuilt, or bring it back"),
    },
}
VERBS = {verb: module for rows in _GROUPS.values() for row, (module, _) in rows.items() for verb in row.split(", ")}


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
        print(_help())
    elif verb == "--version":
        from importlib.metadata import version

        print(f"recall {version('recall-index')}")
    else:
        try:
            _run(verb, arguments)
        except KeyboardInterrupt:  # While the verb was still being imported.
            sys.exit(130)


def _help() -> str:
    lines = ["Usage: recall VERB [OPTIONS]    (`recall VERB --help` lists a verb's options)"]
    for group, verbs in _GROUPS.items():
        for at, (verb, (_, summary)) in enumerate(verbs.items()):
            lines.append(f"{'' if at else group:<10}{verb:<17}{summary}")
    return "\n".join(lines)


def _run(verb: str, arguments: list[str]) -> None:
    from recall.interfaces.cli.running import fail, run_verb

    if verb not in VERBS:
        from difflib import get_close_matches

        guess = "".join(f"did you mean `recall {name}`? " for name in get_close_matches(verb, VERBS, 1))
        hint = "options follow the verb; " if verb.startswith("-") else guess
        fail(f"there is no verb {verb!r}; {hint}`recall --help` lists them", 2)
    name = f"{verb}_" if verb in ("import", "list") else verb
    run_verb(verb, getattr(import_module(f"recall.interfaces.cli.verbs.{VERBS[verb]}"), name), arguments)
