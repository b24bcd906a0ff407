import hashlib
import json
from pathlib import Path

import pytest
from driving import files_holding, ids, run, write

from indexer.errors import RecallError
from recall import Recall
from recall.memories.exchange import write_okf


@pytest.fixture
def other(tmp_path):
    store = Recall(tmp_path / "other/.recall", model="none")
    store.index()
    return store


@pytest.fixture
def lived_in(memory):
    note = "---\nid: adr-1\ncreated: 2026-01-02\nowner: {team: [a, 1]}\n---\nThe queue runs on Redis\n"
    memory.index(write("notes/queue.md", note))
    second = memory.add("The queue runs on Postgres", "decision", supersedes="adr-1", tags="queue", files="a.py")
    memory.add(second.text)
    first = memory.add("Port 80", key="port")
    memory.add("Port 81", key="port", links=second.id)
    memory.edit(first.id, status="active", pin=True, confirm=True)
    memory.edit(memory.add("Renew the certificate", "todo").id, status="archived")
    memory.add("Salaries rise in May", sensitivity="private")
    memory.add("Perhaps use Kafka", propose=True)
    memory.review(reject=memory.add("Use Mongo", propose=True, supersedes=second.id).id)
    return memory


def test_a_round_trip_keeps_everything(lived_in, other):
    exported = run("export").stdout
    run("import", "--store", other.path, stdin=exported, RECALL_MODEL="none")
    assert other.export().records == lived_in.export().records
    assert other.get("adr-1").extra == {"owner": {"team": ["a", 1]}}
    assert other.get("adr-1").superseded_by == lived_in.get("adr-1").superseded_by is not None
    assert files_holding(other.path / "memories", "Mongo") == []


def test_importing_twice_or_at_home_changes_nothing(lived_in, other):
    file = write("out.jsonl", lived_in.export().records)
    assert other.import_(file, dry_run=True).imported == 8
    assert other.list(status="all") == []
    other.import_(file)
    other.edit(other.list(key="port")[0].id, text="Port 8080")
    for store in (other, lived_in):
        before = store.export().records
        report = store.import_(file)
        assert (report.imported, report.unchanged, store.export().records) == (0, 8, before)


def test_a_clone_with_the_same_notes_hides_the_same(lived_in, other):
    other.index("notes")
    other.import_(write("out.jsonl", lived_in.export().records))
    assert other.get("adr-1").status == "superseded"


def test_an_id_cannot_choose_a_path(memory, tmp_path):
    names = ["../../escape", str(tmp_path / "escape"), "CON", "a/b", "index"]
    memory.import_(write("in.jsonl", [{"id": name, "text": f"Text {name}", "category": ".."} for name in names]))
    write_okf(memory.export("okf").records, Path("okf"))
    assert sorted(each.id for each in memory.list()) == sorted(names)
    assert not list(tmp_path.rglob("escape*"))
    assert len(list(Path("okf").glob("*/*.md"))) == len(list(Path(".recall/memories").iterdir())) == len(names)


def test_an_old_copy_does_not_revive_a_memory(memory):
    write("in/a.jsonl", [{"id": "x", "text": "On Redis"}])
    write("in/b.md", "---\nid: x\nstatus: superseded\n---\nOn Redis\n")
    assert (memory.import_("in").imported, memory.get("x").status) == (1, "superseded")


def test_a_used_id_is_renamed_with_what_refers_to_it(memory):
    memory.import_(write("a.jsonl", [{"id": "1", "text": "Apples"}]))
    second = write("b.jsonl", [{"id": "1", "text": "Pears"}, {"id": "2", "text": "Plums", "supersedes": ["1"]}])
    assert list(memory.import_(second).renamed) == ["1"]
    assert sorted(each.text for each in memory.list()) == ["Apples", "Plums"]
    assert memory.import_(second).imported == 0


def test_an_imported_rule_needs_approval_again(memory, other):
    rule = memory.add("Run the tests", "rule")
    memory.review(accept=rule.id)
    (record,) = memory.export().records
    record["recall_history"]["ledger"] = [{"action": "activate", "at": "2026-01-01"}, {"action": "forget"}, 7]
    other.import_(write("out.jsonl", [record]))
    assert other.get(rule.id).status == "proposed"


def test_destinations(lived_in):
    lived_in.add("The wiki is at 10.1.2.3", sensitivity="public")
    committed, external = (lived_in.export(destination=place) for place in ("committed", "external"))
    assert committed.withheld == 3
    assert "10.1.2.3" in json.dumps(committed.records)
    assert "Salaries" not in json.dumps(committed.records)
    assert len(external.records) == 1
    assert "10.1.2.3" not in json.dumps(external.records)


@pytest.mark.parametrize("format", ["envelope", "okf"])
def test_other_formats_can_be_read_back(lived_in, other, format):
    run("export", "--format", format, "--output", "out.jsonl" if format == "envelope" else "out")
    report = other.import_("out.jsonl" if format == "envelope" else "out")

    def active(store):
        return {
            (each.id, each.text, each.title, each.category, each.tags, each.files, each.created)
            for each in store.list()
        }

    assert (report.imported, report.warnings) == (6, [])
    assert active(other) == active(lived_in)


def test_an_envelope_has_its_keys_and_hash(memory):
    memory.add("Größe zählt")
    (envelope,) = memory.export("envelope").records
    stated = envelope.pop("contentHash")
    canonical = json.dumps(envelope, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert stated == hashlib.sha256(canonical.encode()).hexdigest()
    assert len(envelope.keys() - {"payload"}) == 14


def test_another_project_needs_a_grant(memory, other, tmp_path):
    shared = other.add("The queue is at 10.1.2.3")
    private = other.add("The queue costs quokka dollars", "fact", sensitivity="private", tags="quokka")
    with pytest.raises(RecallError, match="recall grant"):
        memory.search("queue", project="other")
    other.grant(Path.cwd())
    result = memory.search("queue", project="other")
    assert {hit.id: (hit.status, hit.scope) for hit in result.hits} == {
        shared.id: ("active", "other"),
        private.id: ("withheld", "other"),
    }
    for shown in (repr(result), run("search", "queue", "--project", "other", "--explain", RECALL_MODEL="none").stdout):
        assert private.id in shown
        assert "quokka" not in shown
        assert "10.1.2.3" not in shown
    namesake = Recall(tmp_path / "elsewhere/project/.recall", model="none")
    namesake.index()
    with pytest.raises(RecallError):
        namesake.search("queue", project="other")
    assert ids(memory.search("queue")) == other.grant(Path.cwd(), revoke=True) == []
    with pytest.raises(RecallError):
        memory.search("queue", project="other")
