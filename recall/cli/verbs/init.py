import shlex
from pathlib import Path
from typing import Any

from indexer.embedding import NO_MODEL
from indexer.errors import VectorsUnavailableError
from indexer.sources.discover import discover
from indexer.store.layout import STORE_NAME
from recall.cli.options import GlobalOption, JsonOption, ModelOption, StoreOption, open_recall
from recall.cli.output import one_line, print_json, warn


def init(
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create a store, fetch its model, and list the memory of other tools that it could read. It reads none."""
    workspace = open_recall(store, use_global, model)._workspace
    if not workspace.is_named:
        workspace = open_recall(STORE_NAME, model=model)._workspace
    existed = workspace.layout.exists()
    opened, degraded = workspace.create(), None
    try:
        name = workspace.models.name(opened)
        name = name if name == NO_MODEL else workspace.models.embedder(opened, download=True).name
        if model:
            opened.set_model(name)
    except VectorsUnavailableError as error:
        degraded = opened.redactor.text(str(error))
        warn(f"searches will use keywords: {degraded}")
    open_store = workspace.open_store(workspace.layout)
    found = [
        each._asdict() | {"path": open_store.path_of(str(each.path))}
        for each in discover(workspace.layout.project, Path.home())
    ]
    if as_json:
        print_json(
            {
                "store": str(workspace.layout.root),
                "created": not existed,
                "degraded": degraded,
                "found": found,
            }
        )
        return
    print(one_line(f"{'There is already' if existed else 'Created'} a store at {workspace.layout.root}"))
    kinds: dict[tuple[Any, Any, Any], list[str]] = {}
    for each in found:
        kinds.setdefault((each["format"], each["inside"], each["transcripts"]), []).append(str(each["path"]))
    for (kind, inside, transcripts), paths in kinds.items():
        print(one_line(f"Found {kind}{'' if inside else ', outside the project'}:"))
        print("  " + one_line(shlex.join(["recall", "index", *paths, *["--transcripts"] * transcripts])))
    print("Next: `recall index .` reads the notes in this project.")
