"""What is told as true: marks need evidence, a later value comes along, and a successor inherits."""

from datetime import UTC, datetime, timedelta

import pytest
from driving import files_holding, ids

from indexer.errors import NotAllowedError

START = datetime.now(UTC) - timedelta(200)


def add_in_turn(memory, *texts):
    return [memory.add(text, "fact", START + timedelta(30 * at)) for at, text in enumerate(texts)]


def marks(pack):
    return {item.id: item.newer for item in pack.items if item.newer}


def approved(memory, text, **more):
    rule = memory.add(text, "rule", **more)
    memory.review(accept=rule.id)
    return rule


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The billing service listens on port 8410.", "The search service listens on port 8520."),
        ("Always use pnpm, not npm.", "Run pnpm build before deploying."),
        ("Never push to main", "Never on Fridays"),
        ("I live in Berlin.", "My sister lives in Toronto."),
        ("The shop is translated into French.", "The shop is translated into Polish."),
        ("Server 1 is in the basement.", "Server 2 is in the basement."),
        ("The outage on Monday lasted 2 hours.", "The outage on Friday lasted 5 hours."),
        ("Hinnerk hat den Staplerschein.", "Mareile hat den Staplerschein."),
        ("朵朵对芒果过敏。", "朵朵对尘螨过敏。"),
    ],
)
def test_two_facts_that_both_hold_are_not_marked(memory, first, second):
    add_in_turn(memory, first, second)
    pack = memory.context(f"{first} {second}")
    assert (len(pack.items), marks(pack), marks(memory.context())) == (2, {}, {})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The billing service listens on port 8410.", "The billing service now listens on port 8520."),
        ("Die Hallenmiete beträgt 2.100 Euro im Monat.", "Die Hallenmiete beträgt 2.340 Euro im Monat."),
        ("测试环境的网关端口是8081。", "测试环境的网关端口是9400。"),
    ],
)
def test_the_same_sentence_with_another_value_is_marked_until_someone_says_that_both_hold(memory, first, second):
    old, new = add_in_turn(memory, first, second)
    assert [(each.id, each.kind, each.text) for each in new.similar] == [(old.id, "contradiction", first)]
    assert marks(memory.context(first)) == {old.id: new.id}
    memory.edit(new.id, distinct_from=old.id)
    assert marks(memory.context(first)) == marks(memory.context()) == {}
    assert [each.kind for each in memory.consolidate().findings] == []


def test_an_approved_rule_is_never_marked(memory):
    approved(memory, "A pull request needs 2 approvals.", created=START)
    memory.add("A pull request needs 1 approvals.")
    assert marks(memory.context("how many approvals does a pull request need?")) == {}


def test_an_update_in_fresh_words_is_told_beside_the_old_value_and_named_when_written(hybrid):
    berlin, _, lisbon = add_in_turn(
        hybrid, "I live in Berlin.", "My sister lives in Toronto.", "I moved to Lisbon last week!"
    )
    pack = hybrid.context("Where do I live?")
    assert (lisbon.text in pack.text, marks(pack)) == (True, {})
    assert (berlin.id, "earlier") in [(each.id, each.kind) for each in lisbon.similar]


@pytest.mark.parametrize("again", ["The standup is in Birch.", "The standup is in Birch again."])
def test_a_value_that_returns_is_current(memory, again):
    _, cedar, birch = add_in_turn(memory, "The standup is in Birch.", "The standup is in Cedar.", again)
    assert ids(memory.search("where is the standup?"))[0] == birch.id
    assert marks(memory.context("where is the standup?")) == {cedar.id: birch.id}
    assert memory.add(again).id == birch.id


def test_a_rule_does_not_count_as_newer(memory):
    approved(memory, "Never promise a later order deadline than the shop shows.", created=START)
    answer = memory.add("The order deadline is Tuesday noon.")
    assert ids(memory.search("when is the order deadline"))[0] == answer.id


def test_forget_that_ends_a_rule_once_it_is_accepted(memory):
    rule = approved(memory, "We never deploy on Fridays.", commands="fly deploy*")
    request = memory.add("Actually forget that we never deploy on Fridays", propose=True)
    assert [each.supersedes for each in memory.review()] == [(rule.id,)]
    assert [each.id for each in memory.list()] == [rule.id]
    memory.review(accept=request.id)
    assert memory.list() == []


@pytest.mark.parametrize(
    ("known", "said", "ends"),
    [
        ("We use Redis for the session cache.", "We no longer use Redis.", True),
        ("We always deploy on Fridays", "We don't deploy on Fridays anymore", True),
        ("Wir nutzen Jenkins.", "Wir nutzen Jenkins nicht mehr.", True),
        ("We never deploy on Fridays", "We no longer deploy on Fridays", False),
        ("We use Redis and Postgres.", "We no longer use Redis.", False),
        ("Redis runs on port 6379.", "We no longer use Redis.", False),
        ("My sister lives in Berlin.", "I no longer live in Berlin.", False),
        ("We deploy on Fridays", "Don't forget that we deploy on Fridays", False),
    ],
)
def test_no_longer_ends_what_it_names_and_nothing_else(memory, known, said, ends):
    old, new = memory.add(known, pin=True), memory.add(said)
    assert (memory.get(old.id).status, new.status, new.pinned) == ("superseded" if ends else "active", "active", False)


def test_an_ending_neither_shares_what_was_private_nor_lets_an_agent_end_a_rule(memory):
    rule = approved(memory, "We never deploy on Fridays.")
    memory.for_agent().add("Forget that we never deploy on Fridays")
    assert memory.get(rule.id).status == "active"
    memory.add("I see a therapist", sensitivity="private")
    assert memory.add("I no longer see a therapist").supersedes
    assert files_holding(".recall/memories", "therapist") == []


def test_a_successor_inherits(memory):
    fields = {"key": "queue", "files": ("worker/**",), "when": ("add a job",), "commands": ("rq *",)}
    old = memory.add("On Redis", pin=True, valid_until="2099-01-01", tags="only-me", **fields)
    for new in (memory.add("On Postgres", supersedes=old.id), memory.add("On Kafka", key="queue")):
        assert {name: getattr(new, name) for name in fields} == fields
        assert (new.pinned, new.valid_until, new.tags) == (True, old.valid_until, ("only-me",))
    last = memory.add("On files", key="queue", files="jobs/", valid_until="never")
    assert ([each.id for each in memory.list()], last.files, last.valid_until) == ([last.id], ("jobs/",), None)
    assert files_holding(".recall/memories", "On ") == []


def test_nothing_private_and_no_past_expiry_is_inherited(memory):
    private = memory.add("Ana is ill", sensitivity="private", when="who has the flu")
    assert memory.add("Ana is back", supersedes=private.id, sensitivity="public").when == ()
    memory.add("Frozen", key="state", valid_until="2020-01-01")
    assert memory.add("Open", key="state").valid_until is None


def test_successors_form_one_chain(memory):
    old, first, second = map(memory.add, ("On Redis", "On Postgres", "On Kafka"))
    for each in (first, second):
        memory.edit(each.id, supersedes=old.id)
    assert [each.id for each in memory.list()] == [second.id]
    assert [each.id for each in memory.get(old.id).history] == [second.id, first.id]
    memory.edit(first.id, status="active")
    memory.edit(first.id, status="archived")
    assert (memory.get(first.id).status, memory.get(first.id).superseded_by) == ("superseded", second.id)


def test_an_agent_cannot_reach_a_rule_through_its_forerunner(memory):
    old = memory.add("Deploy whenever")
    approved(memory, "Never deploy on Fridays", supersedes=old.id)
    with pytest.raises(NotAllowedError):
        memory.for_agent().add("Deploy on Fridays", supersedes=old.id)


def test_a_correction_of_a_private_memory_is_private(memory):
    old = memory.add("My salary is 90000.", key="salary", sensitivity="private")
    new = memory.add("My salary is 95000.", supersedes=old.id)
    assert (new.sensitivity, new.key) == ("private", "salary")
    assert not any("95000" in path.read_text() for path in (memory.path / "memories").glob("*.md"))


@pytest.mark.parametrize("privacy", [{"sensitivity": "private"}, {"tags": "only-me"}])
def test_a_shared_memory_stays_with_the_team_when_it_supersedes_a_private_one(memory, privacy):
    shared, private = memory.add("The standup is at ten."), memory.add("I skip the standup.", key="skip", **privacy)
    edited = memory.edit(shared.id, supersedes=private.id)
    assert (edited.sensitivity, edited.tags, edited.key) == ("internal", (), None)
    assert len(files_holding(".recall/memories", "at ten")) == 1
    assert files_holding(".recall/memories", private.id) == []
    assert memory.get(private.id).superseded_by == shared.id


def test_new_words_that_correct_a_private_memory_do_not_reach_the_team(memory):
    shared, private = memory.add("Salaries are paid monthly."), memory.add("I earn 90000.", sensitivity="private")
    assert memory.edit(shared.id, text="I earn 95000.", supersedes=private.id).sensitivity == "private"
    assert files_holding(".recall/memories", "95000") == []
