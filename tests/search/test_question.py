from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.query.periods import find_periods
from recall.query.question import understand

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("on 2026-03-02", ["2026-03-02 2026-03-03"]),
        ("in 2026-03", ["2026-03-01 2026-04-01"]),
        ("on 3rd of March, 2025", ["2025-03-03 2025-03-04"]),
        ("Sept 9 2024", ["2024-09-09 2024-09-10"]),
        ("in May", ["2026-05-01 2026-06-01"]),
        ("in December", ["2025-12-01 2026-01-01"]),
        ("May 2023 or June 2024", ["2023-05-01 2023-06-01", "2024-06-01 2024-07-01"]),
        ("last winter", ["2025-12-01 2026-03-01"]),
        ("during 2025", ["2025-01-01 2026-01-01"]),
        ("yesterday", ["2026-06-09 2026-06-10"]),
        ("last week", ["2026-06-01 2026-06-08"]),
        ("last month", ["2026-05-01 2026-06-01"]),
        ("this year", ["2026-01-01 2027-01-01"]),
        ("3 days ago", ["2026-06-07 2026-06-08"]),
        ("two weeks ago", ["2026-05-24 2026-05-31"]),
        ("in the past 10 days", ["2026-05-31 2026-06-10"]),
        ("last Friday", ["2026-06-05 2026-06-06"]),
        ("last weekend", ["2026-06-06 2026-06-08"]),
        ("may I march on port 2024?", []),
        ("CVE-2021-12-3 and DEC-0054", []),
        ("31 February 2026", ["2026-02-01 2026-03-01"]),
        ("on Saturday mornings", []),
    ],
)
def test_periods(text, periods):
    assert [f"{start:%F} {end:%F}" for start, end in find_periods(text, NOW)] == periods


WORDS = [
    "in",
    "last",
    "past",
    "the",
    "may",
    "feb",
    "29",
    "0",
    "999",
    "2024",
    "2026-13",
    "years",
    "week",
    "ago",
    "a",
    "٣",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=8).map(" ".join))
def test_any_text_gives_periods_that_run_forwards(text):
    assert all(start <= end for start, end in find_periods(text, NOW))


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
    assert understand(text, NOW).tense == tense


def test_literals():
    question = understand('is "half open" in parseConfig, a.py or DEC-0054 well-known?', NOW)
    assert question.literals == ["half open", "parseConfig", "a.py", "DEC-0054"]


def test_the_dates_and_quotes_of_a_pasted_log_are_not_the_question():
    question = understand("Upload fails\n" + '2026-03-02 the latest "worker" stopped\n' * 20, NOW)
    assert (question.periods, question.tense, question.literals) == ([], "any", [])
    assert question.terms["upload"] == 2
