from datetime import UTC, datetime

import pytest
from driving import write

from indexer.catalog.filters import Filter
from indexer.text.analysis import count_terms
from recall.search.query import parse
from recall.search.spelling import with_spellings
from recall.stores.workspace import Workspace

NOTES = [
    {"text": "The deployment runs on Kubernetes, and Maria receives its alerts"},
    {"text": "Paste the cookie into parse_config; the ticket is DEC-0054"},
    {"text": "Wir haben die Rechnungen an den Kunden geschickt"},
    {"text": "Nous avons vendu les chevaux de la ferme"},
    {"text": "Блокировки истекают слишком рано"},
    {"text": "The acquisition is called Bluebird", "sensitivity": "private"},
]


@pytest.fixture
def spell(memory):
    memory.index(write("notes.jsonl", NOTES))
    workspace = Workspace(memory.path, "none")

    def spell(text, where=None):
        question = parse(text, datetime.now(UTC))
        layouts = workspace.layouts("all")
        return workspace.read(layouts, lambda stores: with_spellings(question, stores, where or Filter()))

    return spell


def test_a_slip_or_a_prefix_becomes_the_word_that_a_memory_has(spell):
    for text, typed, found in [
        ("where does the deploymnet run?", "deploymnet", "deployment"),
        ("is it on Kuberntes?", "Kuberntes", "Kubernetes"),
        ("who recieves alerts", "recieves", "receives"),
        ("deploymemt", "deploymemt", "deployment"),
        ("allerts", "allerts", "alerts"),
        ("блакировки", "блакировки", "Блокировки"),
        ("kube alerts", "kube", "Kubernetes"),
    ]:
        question, corrections = spell(text)
        assert corrections == {typed: found}
        assert question.terms.keys() == count_terms(text.replace(typed, found)).keys()


def test_other_words_are_left_as_they_are(spell):
    for text in [
        "pasta",
        "what did Marina get?",
        "what shall we cook for them?",
        "DEC-0055",
        "parse_confif",
        "employment",
        "deploymnet among tulips, walruses and volcanoes",
    ]:
        question, corrections = spell(text)
        assert (corrections, question.terms.keys()) == ({}, count_terms(text).keys()), text


def test_no_correction_comes_from_a_memory_that_the_search_may_not_show(spell):
    assert spell("blueberd")[1] == {"blueberd": "Bluebird"}
    assert spell("blueberd", Filter(shareable=True))[1] == {}


def test_one_word_is_stemmed_in_each_language_of_the_store(spell):
    for typed, note in [("Rechnung", 2), ("cheval", 3), ("Kunde", 2)]:
        question, corrections = spell(typed)
        assert question.terms
        assert question.terms.keys() <= count_terms(NOTES[note]["text"]).keys()
        assert corrections == {}
