"""What the verbs of `recall-eval` share. They import what needs the `eval` extra only after checking for it."""

from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from eval.data.model import DataError
from indexer.errors import RecallError

_MODULES = ("ir_measures", "matplotlib", "rank_bm25", "scipy")

WeightsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Score each set with the weights that `fit --left-out DIR` made without it."),
]


def require_extra() -> None:
    if missing := [name for name in _MODULES if find_spec(name) is None]:
        raise RecallError(
            f"this needs the eval extra (no {', '.join(missing)}); "
            'run `pip install ".[eval]"` in Recall\'s source folder'
        )


def weights_of(name: str, folder: Path | None) -> AbstractContextManager[None]:
    from recall.search.rank import using_weights

    if folder is None:
        return nullcontext()
    if not (path := folder / f"{name}.json").is_file():
        raise DataError(f"there is no {path}; give {name} to `recall-eval fit --left-out {folder}`")
    return using_weights(path.resolve())
