"""The entry point of `recall-eval`."""

import typer

from eval.cli.bench import apps, bench
from eval.cli.compare import compare
from eval.cli.fetch import fetch
from eval.cli.fit import fit
from eval.cli.gate import gate
from eval.cli.prompts import prompts
from eval.cli.qa import qa
from eval.cli.redaction import redaction
from eval.cli.run import run
from eval.cli.truth import stale, updates
from recall.interfaces.cli import running

app = typer.Typer(
    help="Measure Recall, on public data or on your own memories.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)

for verb in (prompts, run, qa, compare, fit, fetch, gate, updates, stale, redaction, bench, apps):
    app.command()(verb)


def main() -> None:
    running.run(app)
