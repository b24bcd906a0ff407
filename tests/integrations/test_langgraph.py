"""The LangGraph store, against LangGraph's own `InMemoryStore`."""

import json
import os
import tempfile
from datetime import date

import pytest
from driving import files_holding
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from recall import Recall
from recall.integrations.langgraph import RecallStore

EXAMPLES = 100 if os.environ.get("RECALL_FAULTS") == "long" else 4
DAY = date(2026, 4, 18)
LABELS = [("ana",), ("ana", "facts"), ("Ana", "facts"), ("bob", "facts")]
SPACE, KEY = st.sampled_from(LABELS), st.sampled_from(["k", "K", "k ", "bob@example.org", "cy@example.org"])
SCALAR = st.sampled_from(["I am vegetarian", "", None, True, 1, "1", ["a", 1], {"city": "Oslo", "zip": 150}, DAY])
VALUE = st.fixed_dictionaries({"n": st.sampled_from([1, 2.5, "3"])}, optional={"text": SCALAR, "id": SCALAR})
FILTER = st.sampled_from(
    [
        *({"n": {sign: 2.5}} for sign in ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")),
        *({"text": wanted} for wanted in ("I am vegetarian", None, 1, "a", ["a", 1], {"city": "Oslo"}, DAY)),
    ]
)
PAGE = {"limit": st.integers(0, 5), "offset": st.integers(0, 2)}
MATCH = st.builds(
    MatchCondition, st.sampled_from(["prefix", "suffix"]), st.sampled_from([("ana",), ("facts",), ("*", "facts")])
)
WRITE = st.builds(PutOp, SPACE, KEY, VALUE | VALUE.map(dict) | st.none(), st.sampled_from([None, False, ["text"]]))
READ = st.one_of(
    st.builds(GetOp, SPACE, KEY),
    st.builds(SearchOp, st.sampled_from([(), ("ana",), ("bob", "facts"), ("cy",)]), st.none() | FILTER, **PAGE),
    st.builds(ListNamespacesOp, st.lists(MATCH, max_size=2).map(tuple), st.none() | st.integers(1, 2), **PAGE),
)


def plain(result):
    if isinstance(result, list):
        return list(map(plain, result))
    return (result.namespace, result.key, json.dumps(result.value, default=str)) if isinstance(result, Item) else result


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(batches=st.lists(st.lists(WRITE | READ, min_size=3, max_size=6), min_size=5, max_size=7))
def test_it_answers_as_the_in_memory_store_does(tmp_path, batches):
    ours, theirs = RecallStore(Recall(tempfile.mkdtemp(dir=tmp_path), model="none")), InMemoryStore()
    # InMemoryStore goes on listing a namespace that was only read or has been emptied, so each keeps one item.
    start = [PutOp(labels, "first", {"n": 0}) for labels in LABELS]
    for ops in (start, *batches, [SearchOp((), limit=100)]):
        assert plain(ours.batch(ops)) == plain(theirs.batch(ops))


def test_deleting_a_key_erases_it_and_spares_others_with_its_value(memory):
    store, value = RecallStore(memory), {"text": "I am vegetarian and live in Oslo"}
    store.batch([PutOp(labels, key, value) for labels in [("ana",), ("bob", "facts")] for key in ("diet", "copy")])
    store.put(("ana",), "diet", {"text": "I eat quinoa"})
    store.delete(("ana",), "diet")
    store.delete(("bob", "facts"), "diet")
    assert plain(store.search(())) == [
        (("ana",), "copy", json.dumps(value)),
        (("bob", "facts"), "copy", json.dumps(value)),
    ]
    assert not files_holding(memory.path, "quinoa")
    memory.drop_namespace("bob")
    assert store.list_namespaces() == [("ana",)]


async def test_a_query_finds_by_meaning_within_the_filter(hybrid):
    store = RecallStore(hybrid, fields=["text"])
    for key, text in {"car": "I drive an old Volvo", "diet": "I never eat meat", "old": "I love steak"}.items():
        await store.aput(("ana", "facts"), key, {"text": text, "current": key != "old"})
    await store.aput(("ana", "facts"), "hidden", {"text": "what food do I like?", "current": True}, index=False)
    found = await store.asearch(("ana",), query="what food do I like?", filter={"current": True})
    assert [(item.key, item.score is None) for item in found] == [("diet", False), ("car", False), ("hidden", True)]


@pytest.mark.parametrize("index", [None, ["db.password"], ["db.*"]])
def test_a_value_is_redacted_whichever_fields_are_searched(memory, index):
    store = RecallStore(memory)
    store.put(("ana",), "ana@example.org", {"db": {"password": "k9Xw2LmQ7z"}}, index=index)
    assert store.get(("ana",), "ana@example.org").value == {"db": {"password": "[REDACTED:secret]"}}
    assert not files_holding(memory.path, "k9Xw2LmQ7z")


@pytest.mark.parametrize(("key", "is_kept"), [("bob@example.org", True), ("ghp_" + "a1B2c3D4e5F6" * 3, False)])
def test_the_key_that_a_search_gives_reads_changes_and_deletes_the_item(memory, key, is_kept):
    store = RecallStore(memory)
    store.put(("users",), key, {"plan": "pro"})
    (item,) = store.search(("users",))
    assert (item.key == key, files_holding(memory.path, key)) == (is_kept, [])
    store.put(item.namespace, item.key, {"plan": "team"})
    assert store.get(("users",), key).value == store.get(item.namespace, item.key).value == {"plan": "team"}
    store.delete(item.namespace, store.search(("users",))[0].key)
    assert store.search(("users",)) == []


def test_a_filter_takes_dates_and_refuses_what_is_masked(memory):
    store = RecallStore(memory)
    store.batch([PutOp(("trips",), str(day), {"day": date(2026, 4, day)}) for day in (17, 18, 19)])
    for wanted, keys in ((DAY, ["18"]), ({"$gt": DAY}, ["19"])):
        assert [item.key for item in store.search(("trips",), filter={"day": wanted})] == keys
    with pytest.raises(ValueError, match="is masked"):
        store.search(("trips",), filter={"guide": "bob@example.org"})
