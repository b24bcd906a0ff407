import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import pytest
from driving import files_holding, ids, write

from indexer.errors import NotFoundError, StoreError, UsageError
from indexer.memory import Link
from recall import Recall

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def texts(memory, **filters):
    return [each.text for each in memory.list(**filters)]


def test_every_field_comes_back_from_the_file(memory):
    other = memory.add("The ledger service")
    saved = memory.add(
        "Amounts are whole cents\n\n---\nid: not front matter",
        "Decision",
        "2026-04-18T15:40Z",
        title="Money: #1",
        tags=["#money", "007"],
        files="src/a, b.py",
        evidence="commit 4f2a",
        confidence=0.9,
        pin=True,
        valid_until="2099-01-01",
        thread="billing",
        links=f"depends-on={other.id}",
        key="money",
    )
    shutil.rmtree(".recall/index")
    found = memory.get(saved.id)
    assert found.to_json() == saved.to_json()
    assert found.text.endswith("id: not front matter")
    assert (found.category, found.title, found.tags) == ("decision", "Money: #1", ("money", "007"))
    assert (found.files, found.links) == (("src/a, b.py",), (Link(other.id, "depends-on"),))
    assert found.created == datetime(2026, 4, 18, 15, 40, tzinfo=UTC)
    assert [(each.id, each.kind) for each in memory.get(other.id).backlinks] == [(saved.id, "depends-on")]


@pytest.mark.parametrize("text", ["a\x00\x01\x02\x03 b", "lone \ud800 half", "one\r\ntwo", "---", "+++\na = 1\n+++"])
def test_odd_text_is_stored_and_known_again(memory, text):
    saved = memory.add(text)
    assert memory.get(saved.id).text == saved.text
    assert memory.add(text).id == saved.id


@pytest.mark.parametrize(
    "wrong",
    [{"text": " "}, {"text": "<private>all</private>"}, {"confidence": 2}, {"sensitivity": "x"}, {"valid_until": "x"}],
)
def test_bad_input_stores_nothing(memory, wrong):
    with pytest.raises(UsageError):
        memory.add(**{"text": "Something"} | wrong)
    assert memory.list(status="all") == []


@pytest.mark.parametrize("field", ["text", "title", "evidence"])
def test_a_private_tag_that_is_left_open_is_refused(memory, field):
    with pytest.raises(UsageError, match="`<private>` tag is never closed"):
        memory.add(**{"text": "Keys", field: "Wrap secrets in <private> tags. The key rotates every 90 days"})
    assert memory.add("Wrap secrets in `<private>` tags. It rotates").text.endswith("It rotates")


def test_secrets_and_private_text_are_reported_and_not_kept(memory):
    saved = memory.add(f"Push with {TOKEN} <PRIVATE>quokka</PRIVATE>", tags=TOKEN)
    assert saved.masked["private"] == 1
    assert sum(saved.masked.values()) == 3
    assert files_holding(".recall", TOKEN) == files_holding(".recall", "quokka") == []


def test_sensitive_memories_stay_out_of_the_committed_folder(memory):
    saved = memory.add("Salaries are reviewed in May", sensitivity="private")
    assert saved.path.startswith(".recall/state/private/")
    assert memory.edit(saved.id, sensitivity="internal").path.startswith(".recall/memories/")
    assert memory.add(saved.text, sensitivity="secret").path.startswith(".recall/state/private/")
    assert files_holding(".recall/memories", "Salaries") == []


def test_a_repeat_counts_and_keeps_what_it_adds(memory):
    first = memory.add("Amounts are whole cents", tags="money")
    again = memory.add("Amounts  are whole cents\n", "decision", tags="api", pin=True)
    assert (again.id, again.repeat, again.seen_count) == (first.id, True, 2)
    assert (again.tags, again.category, again.pinned) == (("money", "api"), "decision", True)
    memory.edit(first.id, status="archived")
    assert memory.add(first.text).id != first.id


def test_a_repeat_of_a_source_leaves_it_alone(memory):
    memory.index(write("notes.jsonl", [{"id": "n1", "text": "Amounts are whole cents"}]))
    assert (memory.add("Amounts are whole cents").id, memory.get("n1").seen_count) == ("n1", 2)
    assert memory.add("Amounts are whole cents", tags="money").id != "n1"


def test_the_like_is_reported_and_never_merged(memory):
    old = memory.add("Logs are kept for 14 days")
    memory.add("Backups are kept for 30 days")
    assert [(each.id, each.kind) for each in memory.add("We keep logs for 14 days").similar] == [(old.id, "duplicate")]
    assert {each.kind for each in memory.add("Logs are kept for 90 days").similar} == {"contradiction"}
    assert len(memory.list()) == 4


def test_a_key_has_one_current_value(memory):
    first, second, third = (memory.add(text, key="queue") for text in ("On Redis", "On Postgres", "On Redis"))
    assert ids(memory.search("Redis Postgres")) == [third.id]
    found = memory.get(second.id)
    assert (found.status, found.superseded_by) == ("superseded", third.id)
    assert [(each.id, each.kind) for each in found.history] == [(third.id, "later"), (first.id, "earlier")]
    assert memory.add("On files", created="2020-01-01", key="queue").status == "superseded"
    memory.edit(second.id, status="active")
    assert texts(memory, key="queue") == ["On Postgres"]


def test_of_two_values_with_one_date_the_later_add_wins(memory):
    for number in range(6):
        memory.add(f"Value {number}", created="2026-01-01", key="k")
        assert texts(memory) == [f"Value {number}"]


def test_superseding_a_source_does_not_touch_it(memory):
    note = write("notes/queue.md", "The queue runs on Redis\n")
    memory.index("notes")
    new = memory.add("The queue runs on Postgres", supersedes="notes/queue.md")
    shutil.rmtree(".recall/index")
    assert ids(memory.search("queue")) == [new.id]
    assert note.read_text() == "The queue runs on Redis\n"
    with pytest.raises(UsageError, match="never writes"):
        memory.edit("notes/queue.md", text="Other")
    with pytest.raises(NotFoundError):
        memory.add("Else", supersedes="missing")


def test_a_merged_entity_passes_on_its_names_and_links(memory):
    old = memory.add("Billing: sends the invoices", "entity", aliases="tallyman")
    fact = memory.add("It restarts on Sundays", links=old.id)
    new = memory.add("Payments: takes the money", "entity")
    assert memory.edit(new.id, supersedes=old.id).aliases == ("Billing", "tallyman")
    assert ids(memory.search("tallyman")) == [new.id]
    assert [(hit.id, hit.linked_from) for hit in memory.search("Sundays", expand=True).hits] == [
        (fact.id, None),
        (new.id, fact.id),
    ]
    assert ids(memory.search("tallyman", expand=True)) == [new.id, fact.id]


def test_a_thread_passes_on_its_end(memory):
    first = memory.add("Trying the index", "trace", thread="bug-7", valid_until="2d")
    assert memory.add("That was not it", "trace", thread="bug-7").valid_until == first.valid_until
    assert texts(memory, thread="bug-7") == ["That was not it", "Trying the index"]
    assert ids(memory.search("index", now=datetime.now(UTC) + timedelta(3))) == []
    memory.edit(first.id, valid_until="2020-01-01")
    assert texts(memory, status="expired") == [first.text]
    assert memory.edit(first.id, status="active").valid_until is None


def test_an_edit_leaves_no_stale_hit(hybrid):
    saved = hybrid.add("The standup is in the kitchen")
    hybrid.edit(saved.id, text="Invoices go out monthly")
    result = hybrid.search("standup kitchen")
    assert (result.mode, result.pending) == ("hybrid", 0)
    assert [hit.text for hit in result.hits] == ["Invoices go out monthly"]


def test_states(memory):
    saved = memory.add("Renew the certificate", "todo", "2026-01-01")
    assert memory.edit(saved.id, status="archived").status == "archived"
    assert memory.list() == []
    found = memory.edit(saved.id, status="active", pin=True, confirm=True)
    assert (found.status, found.pinned) == ("active", True)
    assert datetime.now(UTC) - found.last_seen < timedelta(minutes=5)
    assert [event.action for event in memory.get(saved.id).events] == ["archive", "activate", "pin", "confirm"]


def test_moving_to_the_global_store(memory, tmp_path):
    saved = memory.add("Prefer small commits", "preference")
    memory.edit(saved.id, to_global=True, pin=True)
    assert memory.list(scope="project") == []
    other = Recall(tmp_path / "other/.recall", model="none")
    other.index()
    assert [(hit.id, hit.scope) for hit in other.search("commits").hits] == [(saved.id, "global")]
    assert other.get(saved.id).pinned


def test_editing_one_of_several_in_a_file_keeps_the_others(memory):
    write(".recall/memories/mine.jsonl", [{"id": name, "text": f"Fact {name}"} for name in "xyz"])
    memory.edit("x", text="Changed")
    assert sorted(texts(memory)) == ["Changed", "Fact y", "Fact z"]


def test_only_a_named_store_is_created(project):
    with pytest.raises(StoreError):
        Recall(model="none").add("Something")
    assert Recall("elsewhere", model="none").add("Something").path.startswith("elsewhere/memories/")


def test_a_memory_is_saved_even_if_the_index_cannot_be(memory):
    first = memory.add("Amounts are whole cents")
    shutil.rmtree(".recall/index")
    Path(".recall/index").write_text("in the way")
    fresh = Recall(".recall", model="none")
    assert fresh.add(first.text).id == first.id
    saved = fresh.add("Times are UTC")
    assert "Times are UTC" in Path(saved.path).read_text()


def test_eight_processes_at_once(memory):
    shared = memory.add("Edited by all")
    script = """
from recall import Recall
memory = Recall(store, model="none")
memory.add("Said by all", tags=f"t{n}")
memory.add(f"Value {n}", key="k")
memory.edit(shared, **edit)
"""
    edits = [{"title": "T"}, {"tags": "a"}, {"files": "f"}, {"evidence": "e"}]
    edits += [{"confidence": 0.5}, {"category": "fact"}, {"aliases": "x"}, {"text": "New"}]
    scopes = [
        {"store": str(Path(".recall").resolve()), "shared": shared.id, "n": n, "edit": edits[n]} for n in range(8)
    ]
    with ProcessPoolExecutor(8, get_context("spawn")) as pool:
        list(pool.map(exec, [script] * 8, scopes))
    (said,) = (each for each in memory.list() if each.text == "Said by all")
    assert (said.seen_count, len(said.tags), len(files_holding(".recall/memories", "Said by all"))) == (8, 8, 1)
    assert (len(memory.list(key="k")), len(memory.list(key="k", status="superseded"))) == (1, 7)
    found = memory.get(shared.id)
    assert (found.title, found.tags, found.files, found.evidence) == ("T", ("a",), ("f",), ("e",))
    assert (found.confidence, found.category, found.aliases, found.text) == (0.5, "fact", ("x",), "New")
