"""`recall-eval fit`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eval.cli.options import require_extra
from eval.data.model import DataError
from recall.interfaces.cli.output import counted, inform
from recall.results import to_json

if TYPE_CHECKING:
    from recall.results import Mode
    from recall.search.rank import Weights


def fit(
    paths: Annotated[list[Path], typer.Argument(metavar="SET", help="Prompt sets, folders of them, and data sets.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the weights.")],
    left_out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also fit without each set in turn, into DIR/NAME.json.")
    ] = None,
    noise: Annotated[
        float, typer.Option(min=0.001, max=0.999, help="The share of silent prompts that may bring a pack.")
    ] = 0.06,
    foreign: Annotated[
        float, typer.Option(min=0.001, max=0.999, help="The same for questions on another subject.")
    ] = 0.15,
    rules: Annotated[
        float, typer.Option(min=0.001, max=0.999, help="The share of silent prompts that may bring a rule.")
    ] = 0.04,
    queries: Annotated[int, typer.Option(min=1, metavar="N", help="How many of each data set's queries.")] = 600,
) -> None:
    """Fit the relevance model, with the default embedding model."""
    require_extra()
    from eval.fitting.model import Tolerance, fit_mode
    from eval.fitting.trials import MODES, collect

    if left_out:
        left_out.mkdir(parents=True, exist_ok=True)
    trials, tolerance = [], Tolerance(noise, foreign, rules)
    for name, more in collect(paths, queries):
        inform(f"{name}: {counted(len(more) // len(MODES), 'question')}")
        trials += more
    weights = {mode: fit_mode(trials, mode, tolerance) for mode in MODES}
    _write(out, weights)
    for name in sorted({name for trial in trials for name in trial.sets}) if left_out else ():
        inform(f"Fitting without {name}")
        others = [trial for trial in trials if name not in trial.sets]
        without = {mode: fit_mode(others, mode, tolerance, weights[mode]) for mode in MODES}
        _write(Path(left_out or "", f"{name}.json"), without)


def _write(path: Path, weights: "Mapping[Mode, Weights]") -> None:
    try:
        path.write_text(json.dumps(to_json(dict(weights)), indent=1) + "\n")
    except OSError as error:
        raise DataError(f"cannot write {path} ({error.strerror}); choose another place") from error
