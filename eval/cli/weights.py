"""The option by which a set is scored with weights that were fitted without it."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from eval.data.model import DataError

WeightsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Score each set with the weights that `fit --left-out DIR` made without it."),
]


def weights_of(name: str, folder: Path | None) -> AbstractContextManager[None]:
    from recall.ranking.weights import using_weights

    if folder is None:
        return nullcontext()
    if not (path := folder / f"{name}.json").is_file():
        raise DataError(f"there is no {path}; give {name} to `recall-eval fit --left-out {folder}`")
    return using_weights(path.resolve())
