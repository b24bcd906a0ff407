import json
from datetime import UTC, datetime

import pytest
from eval_data import write_beir

from eval.datasets import DataError, load_dataset
from indexer.errors import UsageError


def write(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def test_beir_with_scopes_and_times(tmp_path):
    corpus = [
        {
            "_id": 1,
            "text": "one\u2028line \ud83d",
            "scope": "a",
            "timestamp": "2026-01-01T10:00",
            "speaker": "user",
        },
        {"_id": "2", "text": "two", "scope": "a", "timestamp": "2026-02-01T10:00+01:00", "session": "s"},
        {"_id": "3", "text": "three", "scope": "b"},
    ]
    queries = [
        {"_id": "q1", "text": "?", "scope": "a", "category": "c", "newest": ["2"], "older": ["1"]},
        {"_id": "q2", "text": "?", "scope": "a", "timestamp": "2026-01-15", "earlier_only": True},
        {"_id": "q3", "text": "?", "scope": "b"},
        {"_id": "of-another-split", "text": "?", "scope": "b"},
    ]
    qrels = [("q1", "2", 2), ("q1", "1", 0), ("q2", "1", 1), ("q3", "3", 1)]
    dataset = load_dataset(write_beir(tmp_path / "set", corpus, queries, qrels))

    first, second, third = dataset.queries
    assert [[each.id for each in scope.documents] for scope in dataset.scopes] == [["1", "2"], ["3"]]
    assert dataset.scopes[0].documents[0].text == "one\u2028line ?"
    assert (first.relevant, first.newest, first.older) == ({"2": 2}, ("2",), ("1",))
    assert (first.now, first.before) == (datetime(2026, 2, 1, 9, tzinfo=UTC), None)
    assert second.now == second.before == datetime(2026, 1, 15, tzinfo=UTC)
    assert third.now is None
    assert dataset.only(["b"]).queries == [third]
    with pytest.raises(UsageError, match="no scope 'c'"):
        dataset.only(["c"])


def test_a_broken_judgement_names_its_line(tmp_path):
    folder = write_beir(tmp_path, [{"_id": "d", "text": "t"}], [{"_id": "q", "text": "t"}], [("q", "d", "high")])
    with pytest.raises(DataError, match=r"test\.tsv:2"):
        load_dataset(folder)


def test_locomo_repairs_evidence_and_leaves_out_what_has_none(tmp_path):
    conversation = {
        "speaker_a": "user",
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "user", "dia_id": "D1:1", "text": "Look", "blip_caption": "a kite"},
            {"speaker": "friend", "dia_id": "D1:2", "text": "Nice"},
        ],
        "session_2_date_time": "9:00 am on 9 May, 2023",
    }
    qa = [
        {"question": "adversarial", "evidence": ["D1:1"], "category": 5},
        {"question": "joined", "evidence": ["D1:01; D:1:2", "D", "D9:9"], "category": 1},
        {"question": "no evidence", "evidence": [], "category": 3},
    ]
    path = write(tmp_path / "locomo10.json", [{"sample_id": "c", "conversation": conversation, "qa": qa}])

    (scope,) = load_dataset(path).scopes
    (query,) = scope.queries
    assert (query.id, query.category, query.relevant) == ("c/q1", "multi-hop", {"c/D1:1": 1, "c/D1:2": 1})
    assert query.now == datetime(2023, 5, 8, 13, 56, tzinfo=UTC)
    assert [(each.author, each.text) for each in scope.documents] == [
        ("user", "Look [image: a kite]"),
        ("friend", "Nice"),
    ]


def test_longmemeval_marks_the_latest_evidence_as_newest(tmp_path):
    item = {
        "question_id": "q",
        "question_type": "knowledge-update",
        "question": "How far do I run?",
        "question_date": "2023/06/01 (Thu) 00:58",
        "haystack_dates": ["2023/05/30 (Tue) 13:53", "2023/05/23 (Tue) 13:01"],
        "haystack_sessions": [
            [
                {"role": "user", "content": "10 km", "has_answer": True},
                {"role": "assistant", "content": "Good", "has_answer": True},
            ],
            [{"role": "user", "content": "5 km", "has_answer": True}],
        ],
    }
    (scope,) = load_dataset(write(tmp_path / "s.json", [item, item | {"question_id": "q_abs"}])).scopes

    (query,) = scope.queries
    assert (set(query.relevant), query.newest, query.older) == (
        {"q/s1t0", "q/s2t0"},
        ("q/s1t0",),
        ("q/s2t0",),
    )
    assert [each.thread for each in scope.documents] == ["s1", "s1", "s2"]


def test_golden_yaml_keeps_ids_as_written(tmp_path):
    text = """\ufeff
now: 2026-03-02
queries:
  - {query: 404, relevant: [007, no, 1e3]}
  - {query: graded, relevant: {a: 2, b: 0}, now: 2026-04-01T10:00:00+02:00}
  - {query: single, relevant: a}
  - {query: nothing, relevant: []}
"""
    queries = load_dataset(write(tmp_path / "mine.yml", text)).queries
    assert [query.relevant for query in queries] == [{"007": 1, "no": 1, "1e3": 1}, {"a": 2}, {"a": 1}, {}]
    assert queries[0].id == "404"
    assert [query.now for query in queries[:2]] == [
        datetime(2026, 3, 2, tzinfo=UTC),
        datetime(2026, 4, 1, 8, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "", "expected an object"),
        ("a.yaml", "queries: [", "not valid YAML"),
        ("a.yaml", "queries: []", "no labelled queries"),
        ("a.yaml", "- {query: x, relevent: [a]}", "item 1: unknown field 'relevent'"),
        ("a.yaml", "- query: x\n  relevant:", "add 'relevant'"),
        ("a.yaml", "- {query: x, relevant: {a: high}}", "whole numbers"),
        ("a.yaml", "- {query: x, relevant: [a], now: soon}", "'soon' is no time"),
        ("a.yaml", "- {query: x, relevant: [a], newest: [a]}", "both 'newest' and 'older'"),
        ("a.yaml", "- {query: x, relevant: [a]}\n- {query: x, relevant: [b]}", "2 queries have the id 'x'"),
        ("a.yaml", "sources: [gone]\nqueries: []", "gone does not exist"),
        ("a.jsonl", '{"query": "x", "relevant": ["a"]}\n{oops', r"a\.jsonl:2: not valid JSON"),
        ("a.jsonl", '{"query": " ", "relevant": ["a"]}', "'query' is empty"),
        ("a.jsonl", '{"query": "x", "relevant": [["a"]]}', "must be text"),
        ("a.json", "{}", "expected a list"),
        ("a.json", '[{"x": 1}]', "unknown format"),
        ("a.json", '[{"conversation": {}}]', "add the field 'sample_id'"),
        ("a.csv", "", "not a data set"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message) as caught:
        load_dataset(write(tmp_path / name, content))
    assert "\n" not in str(caught.value)
