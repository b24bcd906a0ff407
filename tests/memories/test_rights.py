"""What `Recall.for_agent` may see and do."""

import pytest
from claude_code import approve

from indexer.errors import NotAllowedError


def test_private_memories_do_not_crowd_out_a_public_one(memory):
    for number in range(25):
        memory.add(f"The salary review {number} is the salary review.", sensitivity="private")
    public = memory.add("Ask about the salary review in the autumn, once the budget of the department is known.")
    agent = memory.for_agent()
    assert [hit.id for hit in agent.search("salary review", limit=3).hits] == [public.id]
    assert [item.id for item in memory.context("salary review").items] == [public.id]
    assert [each.id for each in agent.list(limit=1)] == [public.id]


def test_an_agent_learns_nothing_of_a_private_memory_from_its_neighbours(memory):
    public = memory.add("The salary review is due.")
    hidden = memory.add("The salary review of Zebedee is in May.", sensitivity="private", links=[public.id], tags="zeb")
    agent = memory.for_agent()
    assert memory.get(public.id).backlinks
    seen = [
        agent.get(public.id),
        agent.search("due", expand=True),
        agent.add("The salary review of Z is in June."),
        agent.add(hidden.text).tags,
    ]
    assert "zeb" not in repr(seen).lower()


def test_what_is_the_users_alone_is_refused(memory, tmp_path):
    rule = approve(memory, memory.add("Never push to main.", "rule"))
    hidden = memory.add("A private matter.", sensitivity="private")
    log = "FAILED test_pay.py::test_total - AssertionError"
    memory.edit(memory.capture_failure(log, fix="Ask Zebedee").id, sensitivity="private")
    agent = memory.for_agent()
    assert [hit.approved for hit in agent.search("push").hits] == [True]
    for attempt in (
        lambda: agent.get(hidden.id),
        lambda: agent.edit(hidden.id, sensitivity="public"),
        lambda: agent.edit(rule.id, text="Push anywhere."),
        lambda: agent.forget(rule.id),
        lambda: agent.review(accept=rule.id),
        lambda: agent.index(tmp_path),
        lambda: agent.capture(tmp_path),
        lambda: agent.import_(tmp_path),
        lambda: agent.capture_failure(log),
        agent.export,
        agent.grant,
        agent.consolidate,
    ):
        with pytest.raises(NotAllowedError):
            attempt()


def test_an_agent_that_repeats_an_approved_rule_changes_nothing_in_it(memory):
    rule = approve(memory, memory.add("Never push to main.", "rule"))
    memory.for_agent().add(rule.text, "rule", valid_until="2020-01-01", sensitivity="private")
    assert [item.id for item in memory.context().items] == [rule.id]
