from typing import Annotated

import typer

from recall.interfaces.cli.options import GlobalOption, JsonOption, StoreOption, open_recall
from recall.interfaces.cli.output import one_line, print_json, warn


def metric(
    name: Annotated[str, typer.Argument(help="Such as test_seconds or coverage.")],
    value: Annotated[float, typer.Argument(help="Put -- before the name if it is negative.")],
    higher: Annotated[
        bool | None, typer.Option("--higher-is-better/--lower-is-better", help="It is remembered. Default: lower.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Make this value the baseline.")] = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    as_json: JsonOption = False,
) -> None:
    """Keep a metric's first value as its baseline, and warn when a later one is more than 20% worse."""
    memory = open_recall(store, use_global)
    result = memory.metric(name, value, higher_is_better=higher, reset=reset)
    change = "" if result.change is None else f" ({result.change:+.1%})"
    against = "the new baseline" if result.is_new else f"against a baseline of {result.baseline:.12g}{change}"
    summary = one_line(f"{result.name} is {result.value:.12g}, {against}")
    print_json(result) if as_json else print(summary)
    if result.regressed:
        warn(f"regression: {summary}; --reset accepts it")
    memory.catch_up()
