from datetime import UTC, datetime

import pytest
from driving import ids, write

from recall import RecallError

MODES = ["hybrid", "keyword", "vector"]


@pytest.fixture
def crowded(hybrid):
    """Three weak matches behind 400 close ones, which share a vector and so cost one."""
    crowd = [{"id": f"c{n}", "text": "deploy the service", "created": "2026-06-01"} for n in range(400)]
    few = [
        {
            "id": "a",
            "category": "Decision",
            "tags": ["ops", "50%"],
            "files": ["src/app/[id]/x.py"],
            "created": "2026-01-01",
        },
        {"id": "b", "category": "decision", "tags": ["ops"], "files": ["lib/don't.py"], "created": "2026-02-01"},
        {"id": "c", "category": "fact", "created": "2026-07-01"},
    ]
    few = [
        each | {"text": f"a long story of lunch, weather and holidays, then a deploy ({each['id']})"} for each in few
    ]
    hybrid.index(write("crowd.jsonl", crowd), write("docs/few.jsonl", few))
    return hybrid


def test_filters_come_before_the_limit_in_both_legs(crowded):
    february = datetime(2026, 2, 1, tzinfo=UTC)
    cases = [
        ({"category": "decision"}, "ab"),
        ({"category": ["fact", "DECISION"]}, "abc"),
        ({"tags": ["ops", "50%"]}, "a"),
        ({"files": "*.py"}, "ab"),
        ({"files": "src/**/*.py"}, "a"),
        ({"files": "src/app/[id]/x.py"}, "a"),
        ({"files": "don't.py"}, "b"),
        ({"files": "docs/"}, "abc"),
        ({"before": february}, "a"),
        ({"since": february, "before": datetime(2026, 3, 1)}, "b"),  # noqa: DTZ001
        ({"since": datetime(2026, 6, 2, tzinfo=UTC)}, "c"),
        ({"category": "nothing"}, ""),
        ({"tags": "%"}, ""),
        ({"files": "*.rs"}, ""),
    ]
    for mode in MODES:
        found = [
            (filters, "".join(sorted(ids(crowded.search("deploy the service", 3, mode, **filters)))))
            for filters, _ in cases
        ]
        assert found == cases, mode


def test_a_filter_that_passes_too_many_to_list_still_finds_their_best(crowded):
    many = [{"id": f"m{n}", "text": "lunch, weather, holidays and a deploy", "tags": ["many"]} for n in range(1200)]
    crowded.index(write("many.jsonl", [*many, {"id": "best", "text": "we deploy the service late", "tags": ["many"]}]))
    for mode in MODES:
        hits = crowded.search("deploy the service", 3, mode, tags="many").hits
        assert (hits[0].id, [hit.tags for hit in hits]) == ("best", [["many"]] * 3), mode


def test_one_long_note_cannot_crowd_out_the_others(hybrid):
    write("notes/long.md", "".join("## Part\n\ndeploy the service\n\n" for _ in range(400)))
    write("notes/short.md", "lunch, and then a deploy")
    hybrid.index("notes")
    for mode in MODES:
        assert ids(hybrid.search("deploy the service", mode=mode)) == ["notes/long.md", "notes/short.md"]


def test_what_is_hidden_needs_all(memory):
    states = [
        {"status": "superseded"},
        {"status": "archived"},
        {"status": "proposed"},
        {"valid_until": "2020-01-01"},
        {},
    ]
    memory.index(write("a.jsonl", [{"id": str(n), "text": f"otter {n}"} | state for n, state in enumerate(states)]))
    assert ids(memory.search("otter")) == ["4"]
    assert len(memory.search("otter", all=True).hits) == 5


@pytest.mark.parametrize(
    "arguments", [{"query": " "}, {"limit": 0}, {"mode": "fuzzy"}, {"half_life": -1}, {"since": "soon"}, {"scope": "x"}]
)
def test_wrong_arguments_name_the_remedy(memory, arguments):
    with pytest.raises(RecallError, match="; "):
        memory.search(**{"query": "otter"} | arguments)
