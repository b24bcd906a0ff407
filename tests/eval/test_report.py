from html.parser import HTMLParser

import ir_measures
import pytest
from markdown_it import MarkdownIt

from eval.datasets import Dataset, Query, Scope
from eval.report import render, tables, to_markdown, trec_files
from eval.runner import Evaluation, Run

HOSTILE = '</p><script>alert(1)</script><img src=x onerror="alert(2)"> &lt; | $x^$ [a](b)'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def evaluation_of(text):
    queries = [
        Query(id="q 1", text=text, category=text, relevant={text: 1}),
        Query(id="q%201", text="easy", relevant={"b": 1}),
    ]
    rankings = {"q 1": ["b", text], "q%201": ["b"]}
    runs = [
        Run(system="hybrid", model=None, without=without, queries=queries, rankings=given, seconds=[0], k=10)
        for without, given in [(None, rankings), ("decay", {"q 1": [], "q%201": ["b"]})]
    ]
    return Evaluation(Dataset("set", [Scope(queries=queries)]), runs, {"": {text: text, "b": "plain"}})


def test_the_page_is_self_contained_and_text_stays_text():
    page = Page(render([evaluation_of(HOSTILE)], depth=100))

    assert page.texts.count(HOSTILE) == 6  # The category, the query, and twice the memory's id and text.
    assert "script" not in {tag for tag, _ in page.tags}
    sources = [attrs.get("src") or attrs.get("href") for _, attrs in page.tags if {"src", "href"} & set(attrs)]
    assert len(sources) == 3
    assert all(source.startswith("data:image/svg+xml;") for source in sources)
    assert "easy" not in page.texts


def test_the_page_masks_secrets_in_documents():
    evaluation = evaluation_of("a")
    evaluation.excerpts[""]["a"] = "connect to postgres://app:" + "kT9vQ2xLm7Zp" + "@db.example/shop"
    html = render([evaluation], depth=10)
    assert "connect to postgres" in html
    assert "kT9vQ2xLm7Zp" not in html


def test_tables_are_markdown_in_which_text_stays_text():
    _, categories, ablation = tables(evaluation_of(HOSTILE))
    assert HOSTILE in Page(MarkdownIt("commonmark").enable("table").render(to_markdown(categories))).texts
    assert ablation.rows == [["decay", "-0.500", "-0.315", "-0.250", "-0.500"]]


def test_trec_files_give_the_same_figures_to_another_reader():
    evaluation = evaluation_of("an id\twith spaces")
    files = dict(trec_files(evaluation))
    assert set(files) == {"set.qrels", "set.hybrid.run", "set.hybrid-without-decay.run"}

    qrels, run = (
        ir_measures.read_trec_qrels(files["set.qrels"]),
        ir_measures.read_trec_run(files["set.hybrid.run"]),
    )
    measured = ir_measures.calc_aggregate([ir_measures.RR], qrels, run)[ir_measures.RR]
    assert measured == pytest.approx(0.75) == evaluation.runs[0].overall["mrr"].mean
