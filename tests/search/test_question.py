from datetime import UTC, datetime

import pytest

from recall.search.query import parse

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "tense"),
    [
        ("latest retry limit", "current"),
        ("what is the retry limit?", "present"),
        ("did we say that it is three?", "any"),
        ("why did we drop it?", "past"),
        ("retry limit", "any"),
        ("what was the original limit?", "past"),
        ("what is the limit set in May?", "past"),
    ],
)
def test_tense(text, tense):
    assert parse(text, NOW).tense == tense


def test_literals():
    question = parse('is "half open" in parseConfig, a.py or DEC-0054 well-known?', NOW)
    assert question.literals == ["half open", "parseConfig", "a.py", "DEC-0054"]


def test_the_dates_and_quotes_of_a_pasted_log_are_not_the_question():
    question = parse("Upload fails\n" + '2026-03-02 the latest "worker" stopped\n' * 20, NOW)
    assert (question.periods, question.tense, question.literals) == ([], "any", [])
    assert question.terms["upload"] == 2
