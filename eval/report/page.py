"""One self-contained HTML page. Text enters it only through `_tag`, which escapes it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files

from eval.data.model import Query
from eval.report.plots import plots
from eval.report.tables import Table, clipped, tables
from eval.scoring.metrics import ndcg_at
from eval.scoring.results import Evaluation, Run
from indexer.redaction import Redactor

_TITLE = "Recall evaluation"
# A second line of defence: the page can run no script and load nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# As much as someone will read.
_MISSES = 15
_HITS = 3
_CHARACTERS = 320
# A data set's raw documents, and any query, may hold secrets.
_REDACTOR = Redactor()


class _Markup(str):
    """HTML that this module made."""


def render(evaluations: Sequence[Evaluation], depth: int) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    sections = (_tag("section", *_section(evaluation, depth)) for evaluation in evaluations)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_tag('title', _TITLE)}<style>{style}</style></head>\n"
        f"{_tag('body', _tag('h1', _TITLE), *sections)}</html>\n"
    )


def _tag(name: str, *children: str, css: str = "") -> _Markup:
    content = "".join(child if isinstance(child, _Markup) else escape(child) for child in children)
    attribute = f' class="{css}"' if css else ""
    return _Markup(f"<{name}{attribute}>{content}</{name}>")


def _text(name: str, text: str, css: str = "") -> _Markup:
    """Someone's text, isolated so that its direction cannot reorder what stands around it."""
    return _tag(name, _tag("bdi", clipped(text, _CHARACTERS)), css=css)


def _section(evaluation: Evaluation, depth: int) -> Iterator[_Markup]:
    overall, *others = map(_table, tables(evaluation))
    yield _text("h2", evaluation.dataset.name)
    yield overall
    yield _tag("div", *(_image(title, svg) for title, svg in plots(evaluation, depth)), css="plots")
    yield from others
    yield from _misses(evaluation, evaluation.runs[0])


def _table(table: Table) -> _Markup:
    header = _tag("tr", *(_tag("th", cell) for cell in table.header))
    rows = (_tag("tr", *(_text("td", cell) for cell in row)) for row in table.rows)
    return _tag("div", _tag("p", table.title, css="quiet"), _tag("table", header, *rows), css="table")


def _image(title: str, svg: bytes) -> _Markup:
    return _Markup(f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">')


def _misses(evaluation: Evaluation, run: Run) -> Iterator[_Markup]:
    metric = ndcg_at(run.k)
    values = run.values(metric)
    missed = [
        (query, evaluation.excerpts[scope.name])
        for scope in evaluation.dataset.scopes
        for query in scope.queries
        if values.get(query.id, 1) < 1
    ]
    missed.sort(key=lambda miss: (values[miss[0].id], run.scores[miss[0].id]["mrr"]))
    yield _tag("h3", f"Worst misses of {run.name}")
    yield _tag("p", f"{len(missed):,} of {len(values):,} queries are not ranked perfectly.", css="quiet")
    for query, excerpts in missed[:_MISSES]:
        yield _miss(query, run.rankings[query.id], excerpts, f"{metric} {values[query.id]:.2f}")


def _miss(query: Query, ranking: Sequence[str], excerpts: Mapping[str, str], verdict: str) -> _Markup:
    def documents(heading: str, names: Sequence[str]) -> _Markup:
        items = [
            _tag(
                "li",
                _tag("b", f"#{ranking.index(name) + 1}" if name in ranking else "not found"),
                _text("code", name),
                _text("p", _REDACTOR.text(excerpts.get(name, "(not in the store)"))),
                css="relevant" if name in query.relevant else "",
            )
            for name in names[:_HITS]
        ]
        return _tag("div", _tag("h5", heading), _tag("ul", *items) if items else _tag("p", "Nothing."))

    # The answers that were ranked worst are the ones to look at.
    wanted = sorted(query.relevant, key=lambda name: -ranking.index(name) if name in ranking else -len(ranking))
    return _tag(
        "article",
        _text("h4", _REDACTOR.text(query.text)),
        _text(
            "p",
            " · ".join(filter(None, [verdict, query.category, "" if query.id == query.text else query.id])),
            css="quiet",
        ),
        _tag("div", documents("Wanted", wanted), documents("Returned", ranking), css="sides"),
    )
