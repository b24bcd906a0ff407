import os
import shlex
from typing import Any

from recall.api import STORE_NAME
from recall.interfaces.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.interfaces.cli.output import one_line, print_json, warn


def init(
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create a store, fetch its model, and list the memory of other tools that it could read. It reads none."""
    # A new store belongs in this folder, even if one above it has its own.
    named = store or (None if use_global else os.environ.get("RECALL_STORE") or STORE_NAME)
    done = open_recall(named, use_global, model).init()
    if done.degraded:
        warn(f"searches will use keywords: {done.degraded}")
    if as_json:
        print_json(done)
        return
    print(one_line(f"{'Created' if done.created else 'There is already'} a store at {done.store}"))
    if done.moved_from:
        print(one_line(f"Restored the approved rules, outside sources and grants that it had at {done.moved_from}"))
    kinds: dict[tuple[Any, Any, Any], list[str]] = {}
    for each in done.found:
        kinds.setdefault((each["format"], each["inside"], each["transcripts"]), []).append(str(each["path"]))
    for (kind, inside, transcripts), paths in kinds.items():
        print(one_line(f"Found {kind}{'' if inside else ', outside the project'}:"))
        print("  " + one_line(shlex.join(["recall", "index", *paths, *["--transcripts"] * transcripts])))
    print("Next: `recall index .` reads the notes in this project.")
