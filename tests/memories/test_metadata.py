"""Metadata and authors on writes, and the filters on them."""

from datetime import UTC, date, datetime

import pytest
from driving import files_holding, run, run_json, write
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from stores import token

from recall import Recall, RecallError

PEOPLE = {
    "ana": {"plan": "pro", "visits": 3, "likes": ["tea", "jazz"], "home": {"city": "Oslo"}, "seen": date(2026, 3, 1)},
    "bob": {"plan": "free", "visits": 10, "trial": True, "status": "active", "seen": "2026-03-01T09:00:00+02:00"},
    "cy": {"plan": "pro", "visits": "3", "trial": 1, 'it\'s "odd". $': "%"},
    "di": {},
}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    memory = Recall(tmp_path_factory.mktemp("people") / ".recall", model="none")
    memory.add_many({"text": f"diet of {name}", "author": name, "metadata": each} for name, each in PEOPLE.items())
    return memory


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "ana bob cy di"),
        ({"plan": "pro"}, "ana cy"),
        ({"plan": "pro", "visits": {"$gte": 2}}, "ana"),
        ({"plan": {"$ne": "pro"}}, "bob di"),
        ({"plan": {"$in": ["free", "team"]}}, "bob"),
        ({"plan": {"$nin": ["free", None]}}, "ana cy"),
        ({"plan": {"$in": []}}, ""),
        ({"plan": None}, "di"),
        ({"visits": 3.0}, "ana"),
        ({"visits": "3"}, "cy"),
        ({"visits": {"$gt": 3}}, "bob"),
        ({"visits": {"$gt": 2, "$lt": 10}}, "ana"),
        ({"visits": {"$lte": 10}}, "ana bob"),
        ({"trial": True}, "bob"),
        ({"likes": "jazz"}, "ana"),
        ({"likes": ["tea", "jazz"]}, "ana"),
        ({"home.city": "Oslo"}, "ana"),
        ({"seen": {"$gt": datetime(2026, 3, 1, 6, tzinfo=UTC), "$lt": "2026-03-01T08:00Z"}}, "bob"),
        ({"seen": "2026-03-01"}, "ana"),
        ({"status": "active"}, "bob"),
        ({"author": {"$in": ["cy", "di"]}}, "cy di"),
        ({'it\'s "odd". $': "%"}, "cy"),
        ({"nobody has it": 1}, ""),
    ],
)
def test_search_and_list_keep_what_meets_the_conditions(people, where, expected):
    assert sorted(hit.author for hit in people.search("diet", where=where).hits) == expected.split()
    assert sorted(each.author for each in people.list(where=where)) == expected.split()


@pytest.mark.parametrize(
    ("where", "remedy"),
    [
        ({"plan": {"$like": "p"}}, r"choose from \$eq"),
        ({"$or": []}, "give field names"),
        ({"plan": {"$in": "pro"}}, "give a list"),
        ({"visits": {"$gt": None}}, "give a number"),
        ("plan=pro", "give a dict"),
        ({"email": "ana@example.org"}, "masked when it is stored"),
    ],
)
def test_a_wrong_condition_names_its_remedy(people, where, remedy):
    with pytest.raises(RecallError, match=remedy):
        people.search("diet", where=where)


def test_filters_apply_before_the_limit_in_both_legs(hybrid):
    hybrid.add_many(f"Vegetarian diet, note {number}" for number in range(30))
    wanted = hybrid.add("A diet came up at lunch", author="ana", thread="t1", metadata={"plan": "pro"})
    for mode in ("keyword", "vector", "hybrid"):
        for only in ({"where": {"plan": "pro"}}, {"author": "ana"}, {"thread": "t1"}):
            (hit,) = hybrid.search("vegetarian diet", 1, mode, **only).hits
            assert (hit.id, hit.metadata) == (wanted.id, {"plan": "pro"})


def test_conditions_reach_the_fields_of_sources(memory):
    write("notes/a.md", "---\nid: a\nteam: ops\npriority: 2\ntype: meeting\ndate: 2026-01-05\n---\nThe rota\n")
    write("notes/b.jsonl", [{"id": "b", "text": "The rota", "metadata": {"team": "web"}, "project": "apollo"}])
    memory.index("notes")
    for where, expected in [
        ({"team": "ops", "priority": {"$lt": 3}}, "a"),
        ({"type": "meeting", "date": {"$lte": "2026-01-05"}}, "a"),
        ({"metadata.team": "web", "project": "apollo"}, "b"),
    ]:
        assert [hit.id for hit in memory.search("rota", where=where).hits] == [expected]


def test_metadata_and_authors_are_redacted_and_a_masked_author_is_still_found(memory):
    for name in ("ana", "bob"):
        saved = memory.add("I like tea", author=f"{name}@example.org", metadata={"auth": {"forge": [token()]}})
    assert not files_holding(memory.path, token()) + files_holding(memory.path, "bob@")
    assert [hit.id for hit in memory.search("tea", author="bob@example.org").hits] == [saved.id]


def test_the_same_words_with_other_metadata_are_another_memory(memory):
    first = memory.add("I am vegetarian", metadata={"user": "ana"})
    again = memory.add("I am vegetarian", author="user", metadata={"user": "ana", "sure": True})
    other = memory.add("I am vegetarian", metadata={"user": "bob"})
    assert (again.id, again.author, again.metadata) == (first.id, "user", {"user": "ana", "sure": True})
    assert memory.edit(other.id, metadata={"user": "cy"}).metadata == {"user": "cy"}
    assert memory.forget(first.id, alone=True).forgotten == [first.id]
    assert [each.text for each in memory.list()] == ["I am vegetarian"]
    assert not files_holding(memory.path, '"ana"')


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(metadata=st.dictionaries(st.text() | st.sampled_from(["id", "text", "extra", "status"]), JSON, max_size=5))
@example(metadata={"a": ["nULL", "tRue", "007", "2026-01-01", "a\n---\nb\n", "\x85\u2028\r\n", 1e22, 1e-7]})
@example(metadata={"title": "Fix #12", "k" * 2000: "1e+5", "1": "1.5e+3", "<<": {"": ""}})
def test_metadata_comes_back_from_its_file_as_it_was_given(memory, metadata):
    saved = memory.add("Anything", thread=str(datetime.now(UTC)), metadata=metadata)
    assert saved.masked or memory.get(saved.id).metadata == metadata


@pytest.mark.parametrize("metadata", [{"a": float("nan")}, {"a": object()}, {"a": {1, 2}}, ["a"]])
def test_metadata_that_is_not_json_is_refused(memory, metadata):
    with pytest.raises(RecallError, match="`metadata` is"):
        memory.add("Anything", metadata=metadata)


def test_the_commands_take_metadata_and_conditions(memory):
    memory.add("diet of bob", metadata={"plan": "pro", "visits": 1})
    run("add", "diet of ana", "--author", "ana", "--metadata", "plan=pro", "--metadata", '{"visits": 3}')
    (hit,) = run_json("search", "diet", "--where", "plan=pro", "--where", "visits>=2", RECALL_MODEL="none")["hits"]
    assert (hit["author"], hit["metadata"]) == ("ana", {"plan": "pro", "visits": 3})
    assert [each["text"] for each in run_json("list", "--where", '{"visits": {"$lt": 2}}')["memories"]] == [
        "diet of bob"
    ]
    assert "write NAME=VALUE" in run("list", "--where", "plan", check=False).stderr


def test_a_pack_keeps_to_the_filters_but_for_approved_rules(memory):
    rule = memory.add("Never share an address", "rule")
    memory.review(accept=rule.id)
    fields = {"author": "ana", "thread": "t1", "metadata": {"plan": "pro"}}
    wanted = memory.add("The staging database listens on port 5433", "fact", pin=True, files="db.py", **fields)
    memory.add("Restart the staging database before you change its port in db.py", "fact", pin=True, files="db.py")
    for only in ({"where": {"plan": "pro"}}, {"author": "ana"}, {"thread": "t1"}):
        for asked in ({"task": "which port does the staging database listen on?"}, {"files": "db.py"}, {}):
            assert [item.id for item in memory.context(**asked, **only).items] == [rule.id, wanted.id]
