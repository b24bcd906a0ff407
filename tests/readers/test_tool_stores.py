import pytest
from other_tools import (
    CLAUDE,
    CLAUDE_FOLDER,
    GRAPH,
    MEMORY_BANK,
    NEO4J,
    OPENCLAW,
    SHIPWRIGHT,
    SHIPWRIGHT_CLI,
    STORES,
)
from small_files import memories, one, utc, write

from indexer.memory import Link
from indexer.readers import read


def read_store(root, files, resave=lambda data: data):
    """The memories of each file of a store. No file may give a warning."""
    paths = {name: write(root, name, content) for name, content in files.items()}
    for path in paths.values():
        path.write_bytes(resave(path.read_bytes()))
    readings = {name: read(path, name, transcripts=True) for name, path in paths.items()}
    found = {name: list(reading) for name, reading in readings.items()}
    assert [warning for reading in readings.values() for warning in reading.warnings] == []
    return found


def by_id(found):
    return {memory.id: memory for each in reversed(found.values()) for memory in each}


def identities(found):
    return {(memory.id, memory.content_hash) for memory in found}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_store_saved_on_windows_reads_the_same(tmp_path, store, encoding):
    def resave(data):
        return data.decode().replace("\n", "\r\n").encode(encoding)

    assert read_store(tmp_path, STORES[store], resave) == read_store(tmp_path, STORES[store])


@pytest.mark.parametrize("store", STORES)
def test_verbatim_text_lines_up_with_the_file(tmp_path, store):
    found = read_store(tmp_path, STORES[store])
    assert any(found.values())
    for name, memory in [(key, each) for key in found for each in found[key] if each.verbatim]:
        lines = (tmp_path / name).read_text(encoding="utf-8").split("\n")[memory.line - 1 :]
        for kept, line in zip(memory.text.split("\n"), lines, strict=False):
            assert kept.partition("[PRIVATE]")[0] in line


def test_shipwright_store(tmp_path):
    found = by_id(read_store(tmp_path, SHIPWRIGHT))
    assert {memory.id: (memory.category, memory.status) for memory in found.values()} == {
        "20260201-frost": ("decision", "active"),
        "20260101-heaters": ("learning", "archived"),
        "weigh-in-grams": ("rule", "active"),
        "skip-tests": ("rule", "proposed"),
        "printer": ("learning", "active"),
    }
    frost = found["20260201-frost"]
    assert frost.text == "Frost fans start at two degrees, see [the loss](20260102-blossom-loss.md)."
    assert (frost.files, frost.evidence, frost.importance) == (("src/frost.py",), ("docs/frost.md",), 0.9)
    assert frost.links == (Link("20260101-heaters", "supersedes"), Link("20260102-blossom-loss"))


def test_shipwright_exports_are_copies(tmp_path):
    found = read_store(tmp_path, SHIPWRIGHT).values()
    forms = [memory for each in found for memory in each if memory.id == "20260201-frost"]
    assert len(forms) == 3
    assert len({(form.text, form.title, form.links, form.supersedes, form.created) for form in forms}) == 1


def test_shipwright_tool_written_front_matter(tmp_path):
    write(tmp_path, ".cursor/sw-memory-envelope-aliases/default.json", {"aliases": {"older": "a"}})
    text = """
        ---
        description: "Cr\\u00e8me is"
        scope: "{'paths': ['src/a.py'], 'tags': ['dairy'], 'x': None}"
        title: "Cr\\\\u00e8me is"
        validUntil: "2027-01-01T00:00:00Z"
        lastValidatedAt: ""
        inactive: true
        ---
        ## Compiled truth

        Crème is sold out.

        ## Timeline

        - `created` @ 2026-01-01T00:00:00Z — New
        - `inactivated` @ 2026-02-01T00:00:00Z — Restocked
        """
    memory = one(tmp_path, ".cursor/sw-memory/memories/a.md", text)
    assert (memory.title, memory.files, memory.tags) == ("", ("src/a.py",), ("dairy",))
    assert (memory.valid_until, memory.last_seen) == (utc(2027, 1, 1), utc(2026, 2, 1))
    assert (memory.status, memory.supersedes) == ("archived", ("older",))
    assert memory.text.startswith("Crème") and memory.text.endswith("Restocked")


@pytest.mark.parametrize("name", ["envelopes.jsonl", "envelopes.json"])
def test_shipwright_envelopes(tmp_path, name):
    second = {"schemaVersion": 2, "stableId": "b", "projectId": "p", "payload": {"body": "New"}}
    second |= {"observedAt": "2026-01-02T00:00:00Z", "supersedes": ["a"], "sensitivity": "private"}
    old, new = memories(tmp_path, name, [{"stableId": "a", "project": "p", "content": "Old"}, second])
    assert (old.id, old.project, old.text) == ("a", "p", "Old")
    assert (new.id, new.project, new.text, new.created) == ("b", "p", "New", utc(2026, 1, 2))
    assert (new.supersedes, new.sensitivity) == (("a",), "private")


def test_shipwright_cli(tmp_path):
    found = read_store(tmp_path, SHIPWRIGHT_CLI)
    failure, decision, issue, project, baseline, promoted, _ = (
        memory for name, each in found.items() if name != "backup.json" for memory in each
    )
    assert failure.text.split("\n")[1:3] == [
        "Cause: The variety table lacks a row",
        "Fix: Seed the varieties first",
    ]
    assert (failure.category, failure.tags, failure.seen_count) == ("failure", ("test", "config"), 3)
    assert (failure.extra["fix_effectiveness_rate"], failure.supersedes) == (50, (promoted.id,))
    assert (decision.text, decision.created) == ("Number the rows\n\nNames clash", utc(2026, 3, 1))
    assert project.text == "Language: python\nTest runner: pytest"
    assert (issue.text, baseline.text) == ("The scale drifts when damp", "Baseline of build_seconds: 12")
    assert identities(found["backup.json"]) == identities([failure, decision, issue, project, baseline])


def test_openclaw(tmp_path):
    found = read_store(tmp_path, OPENCLAW)
    assert [(memory.text, memory.category, memory.created) for memory in found["memory/2026-05-03.md"]] == [
        ("Pears are picked before plums", "decision", utc(2026, 5, 3, 7, 45)),
        ("Wasps nest by the east gate\nand by the shed", "note", utc(2026, 5, 3, 7, 45)),
        ("## Pruning\nThe old trees took two days.", "note", utc(2026, 5, 3)),
        ("- [ ] Sharpen the loppers", "todo", utc(2026, 5, 3)),
    ]
    assert [memory.title for memory in found["MEMORY.md"]] == ["Soil"]
    assert found["memory/topics/grafting.md"][0].tags == ("grafting",)
    assert [(memory.title, memory.created) for memory in found["SESSION-STATE.md"] + found["RECENT_CONTEXT.md"]] == [
        ("Current Task", utc(2026, 5, 4, 9, 30)),
        ("Latest Session", utc(2026, 5, 4, 9, 31)),
    ]


def test_a_private_key_is_not_split_between_entries(tmp_path):
    block = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\nAAAA\n- BBBB\n-----END RSA PRIVATE KEY-----"
    found = memories(tmp_path, "memory/2026-01-01.md", f"## 10:00 UTC\n- The key:\n{block}\n- [fact] Next")
    assert [memory.text for memory in found] == [f"The key:\n{block}", "Next"]


@pytest.mark.parametrize(
    ("name", "text", "addition"),
    [
        ("memory/2026-05-03.md", OPENCLAW["memory/2026-05-03.md"], "## 06:00 UTC\n- Earlier\n"),
        (".memory-bank/progress.md", MEMORY_BANK[".memory-bank/progress.md"], "## 2026-03-02\n- Earlier\n"),
    ],
    ids=["daily log", "progress"],
)
def test_ids_survive_an_entry_added_above(tmp_path, name, text, addition):
    before = memories(tmp_path, name, text)
    after = memories(tmp_path, name, addition + (tmp_path / name).read_text(encoding="utf-8"))
    assert [memory.id for memory in after[1:]] == [memory.id for memory in before]


def test_memory_bank_notes_and_documents(tmp_path):
    found = read_store(tmp_path, MEMORY_BANK)
    assert [name.removeprefix(".memory-bank/") for name in found if not found[name]] == [
        ".pre-migrate/notes/drip.md",
        "index.json",
        "session/_recent.md",
    ]
    hoses, drip, fence, *_, status, plan, handoff = (memory for each in found.values() for memory in each)
    assert (hoses.status, hoses.links, hoses.importance) == (
        "superseded",
        (Link(drip.id, "superseded-by"),),
        0.9,
    )
    assert (drip.created, "florins" in drip.text) == (utc(2026, 2, 1, 10), False)
    assert (fence.status, fence.text) == ("archived", "# Fence\nLarch.")
    assert (plan.category, plan.tags, plan.text) == (
        "plan",
        ("feature",),
        "# Cold store\n\nInsulate the barn.",
    )
    assert (status.title, handoff.category, handoff.thread) == ("Focus", "handoff", None)


def test_memory_bank_entries(tmp_path):
    found = read_store(tmp_path, MEMORY_BANK)
    mulched, limed = found[".memory-bank/progress.md"]
    assert ("## not a heading" in mulched.text, limed.created) == (True, utc(2026, 3, 2))
    named = by_id(found)
    assert [named[name].category for name in ("L-004", "I-007", "ADR-002")] == ["lesson", "idea", "decision"]
    assert (named["I-007"].created, named["I-007"].tags) == (utc(2026, 4, 2), ("done",))
    assert [named[name].status for name in ("AGR-001", "AGR-002", "Q-001")] == [
        "superseded",
        "active",
        "archived",
    ]
    assert (named["AGR-002"].supersedes, named["AGR-002"].links) == (("AGR-001",), (Link("ADR-002"),))


def test_memory_bank_session(tmp_path):
    turns = read_store(tmp_path, MEMORY_BANK)[".memory-bank/session/2026-03-01_2350_abcd1234.md"]
    assert [(turn.text, turn.created) for turn in turns] == [
        ("why do birds get in?", utc(2026, 3, 1, 22, 50)),
        ("close the gap and then…", utc(2026, 3, 1, 23, 10)),
        ("## Summary\n### What changed\n- Netted the cherries", utc(2026, 3, 1, 22, 50)),
    ]
    assert (turns[0].files, {turn.thread for turn in turns}) == (("a.py", "b.py"), {"abcd1234-1"})


def test_a_bank_of_any_name_is_known_by_its_settings(tmp_path):
    write(tmp_path, "brain/.mb-config", "lang=en")
    assert one(tmp_path, "brain/LESSONS.md", MEMORY_BANK[".memory-bank/lessons.md"]).id == "L-004"


def test_neo4j(tmp_path):
    found = read_store(tmp_path, NEO4J)
    nodes = by_id(found)
    assert list(by_id({"": found["dump.jsonl"]})) == ["n1", "n2", "n3", "n7", "n8", "n6", "n5", "n9"]
    assert (nodes["n1"].text, nodes["n1"].status, nodes["n1"].extra) == (
        "juice is sold in cartons",
        "superseded",
        {},
    )
    assert (nodes["n2"].supersedes, nodes["n2"].links[1], nodes["n2"].project) == (
        ("n1",),
        ("n3", "about"),
        "orchard",
    )
    assert (nodes["n3"].title, nodes["n3"].aliases) == ("Bramley", ("cooker",))
    assert (nodes["n6"].thread, nodes["n6"].author) == ("coding/orchard/1", "user")
    assert (nodes["n7"].status, nodes["n8"].category, nodes["n9"].category) == (
        "proposed",
        "preference",
        "trace",
    )
    assert identities(found["search.json"]) == identities([nodes["n2"]])


@pytest.mark.parametrize("shape", ["array", "rels", "mcp"])
def test_neo4j_export_shapes(tmp_path, shape):
    nodes, edges = GRAPH[:10], GRAPH[10:]
    ends = [{"type": edge["label"], "from_node": edge["start"]["id"], "to_node": edge["end"]["id"]} for edge in edges]
    shapes = {
        "array": GRAPH,
        "rels": {"nodes": nodes, "rels": edges},
        "mcp": {"nodes": nodes, "relationships": ends},
    }
    found, dump = memories(tmp_path, "graph.json", shapes[shape]), memories(tmp_path, "dump.jsonl", GRAPH)
    assert [each.to_json() | {"line": 0} for each in found] == [each.to_json() | {"line": 0} for each in dump]


def test_claude_code(tmp_path):
    index, (note,), turns = read_store(tmp_path, CLAUDE).values()
    assert index == []
    assert (note.title, note.category, note.created) == (
        "Tractor",
        "project",
        utc(2026, 7, 2, 3, 4, 5, 678000),
    )
    assert note.text.startswith("Licence: only the foreman has one\n")
    assert note.links == (Link(f"{CLAUDE_FOLDER}/memory/diesel.md"),)
    assert [(turn.author, turn.text, turn.thread) for turn in turns] == [
        ("user", "how tall is the walnut?", "s1"),
        ("assistant", "Twelve metres.", "s1"),
    ]
