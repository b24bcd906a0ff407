"""`add_many`, and `capture` of a list of messages."""

from types import SimpleNamespace

import pytest

from recall import RecallError


def test_a_batch_takes_texts_and_arguments_and_is_embedded_in_one_pass(hybrid, embedder, monkeypatch):
    passes, embed = [], embedder.embed_passages
    monkeypatch.setattr(embedder, "embed_passages", lambda passages: passes.append(len(passages)) or embed(passages))
    saved = hybrid.add_many([{"text": "I am vegetarian", "thread": "t1", "pin": True}, "I live in Oslo"] * 2)
    assert [(each.thread, each.pinned, each.repeat) for each in saved[1:3]] == [
        (None, False, False),
        ("t1", True, True),
    ]
    assert (passes, hybrid.status().pending, hybrid.add_many([])) == ([2], 0, [])


@pytest.mark.parametrize("wrong", ["", {"txt": "a"}, {"text": "a", "confidence": 7}, {"thread": "t"}, 7, ["a"]])
def test_one_wrong_item_is_named_and_nothing_is_kept(memory, wrong):
    with pytest.raises(RecallError, match="item 1"):
        memory.add_many(["fine", wrong])
    assert memory.list() == []


def test_add_and_add_many_point_to_each_other(memory):
    with pytest.raises(RecallError, match="`add_many`"):
        memory.add([{"role": "user", "content": "Hello"}])
    with pytest.raises(RecallError, match="`add`"):
        memory.add_many("Hello")


def test_an_agents_batch_cannot_replace_an_approved_rule(memory):
    rule = memory.add("Never push to main", "rule")
    memory.review(accept=rule.id)
    with pytest.raises(RecallError, match="rule"):
        memory.for_agent().add_many(["fine", {"text": "Push anywhere", "supersedes": rule.id}])
    assert [each.id for each in memory.list()] == [rule.id]


def test_capture_reads_what_was_said_in_a_list_of_messages(memory):
    proposed = memory.for_agent().capture(
        [
            {"role": "system", "content": "We decided to use MongoDB for the audit log."},
            {"role": "user", "content": [{"type": "text", "text": "We decided to use Postgres for billing."}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "We decided to use Oracle for the warehouse."},
            SimpleNamespace(type="human", content="We decided to keep the invoices for ten years."),
        ]
    )
    assert [each.category for each in proposed] == ["decision", "decision"]
    assert "Postgres" in proposed[0].text
    with pytest.raises(RecallError, match="item 0 is not a message"):
        memory.capture([{"said": "Hello"}])
