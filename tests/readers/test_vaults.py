"""Notes as Obsidian and Logseq keep them, other markups, beads, and decision records."""

import pytest
from small_files import memories, one, utc, write

from indexer.memory import Link
from indexer.text.headings import section_at
from indexer.walk import walk


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("Pears, #garden/fruit and #[[old trees]].", ("garden/fruit", "old trees")),
        ("#garden\nPears #果园", ("garden", "果园")),
        ("tags:: garden, [[old trees]], #fruit\n\n- Pears", ("fruit", "garden", "old trees")),
        ('---\ntags: ["#garden"]\n---\nPears', ("garden",)),
        ("# Head\nIssue #12 is #1st, #a1b2c3 or #fff, [x](#top), C# and `#code`\n```\n#include\n```", ()),
    ],
)
def test_tags(tmp_path, text, tags):
    assert one(tmp_path, "a.md", text).tags == tags


def test_a_logseq_page(tmp_path):
    text = (
        "title:: Pear tree\nalias:: Pyrus, [[Old pear]]\nplanted:: 1987\n\n- Prune it\n  id:: 64f0\n  collapsed:: true"
    )
    memory = one(tmp_path, "pages/pear.md", text)
    assert (memory.id, memory.title, memory.aliases) == ("pages/pear.md", "Pear tree", ("Pyrus", "Old pear"))
    assert memory.extra == {"planted": "1987"}
    assert memory.text.endswith("- Prune it")


def test_wikilinks_are_links_but_attachments_and_code_are_not(tmp_path):
    text = '---\nup: "[[Garden]]"\n---\n[[Pear Tree|it]], [[a/b/Shed#Roof]], ![[map.png]], [[#Top]], `[[ -f x ]]`'
    assert [link.to for link in one(tmp_path, "a.md", text).links] == ["[[pear tree]]", "[[b/shed]]", "[[garden]]"]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("Call the roofer.md", "", ["Call the roofer"]),
        ("garden___pears.md", "\n", ["garden/pears"]),
        ("a.md", "---\nsupplier: Acme\n---\n", ["a"]),
        *((name, "", []) for name in ("Untitled 2.md", "2026-05-03.md", "README.md", "errors.txt")),
    ],
)
def test_a_note_without_a_body_is_its_name_if_that_tells_anything(tmp_path, name, content, texts):
    assert [memory.text for memory in memories(tmp_path, name, content)] == texts


def test_a_drawing_is_its_words(tmp_path):
    text = """
        ---
        excalidraw-plugin: parsed
        ---
        ==⚠  Switch to EXCALIDRAW VIEW in the MORE OPTIONS menu of this document. ⚠==
        # Excalidraw Data
        ## Text Elements
        Pump house ^aB3dE6gH
        %%
        ## Drawing
        ```json
        {"type": "excalidraw", "elements": []}
        ```
        %%
    """
    assert one(tmp_path, "Water.excalidraw.md", text).text == "Pump house"


def test_bins_versions_plugins_and_conflicts_stay_out(tmp_path):
    folders = ("logseq/bak/pages", "logseq/.recycle", "logseq/version-files", ".obsidian/plugins/x", ".Trash-1000")
    for folder in (*folders, ".stversions", "bak", "logseq"):
        write(tmp_path, f"{folder}/a.md", "Text")
    assert sorted(walk(tmp_path).files) == [str(tmp_path / "bak/a.md"), str(tmp_path / "logseq/a.md")]
    for name in ("a.sync-conflict-20260503-101500-ABCDEFG.md", "a (Ann's conflicted copy 2026-05-03).md"):
        assert memories(tmp_path, name, "Text") == []
    assert memories(tmp_path, "Merges (conflict resolution).md", "Text")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "======\nPumps\n======\n\nValves\n------\nShut them.\n\nSeals\n~~~~~\n# a comment"),
        ("a.org", "#+TITLE: Pumps\n\n\n\n* Valves\n:PROPERTIES:\nShut them.\n\n** Seals\n#+begin_src sh\n# a comment"),
        ("a.adoc", "\n= Pumps\n:toc:\n\n== Valves\n\nShut them.\n\n=== Seals\n----\n# a comment"),
    ],
)
def test_other_markups_have_headings_on_their_own_lines(tmp_path, name, text):
    memory = one(tmp_path, name, text.encode())
    assert memory.title == "Pumps"
    assert section_at(memory, 7)[1:] == (5, "Pumps > Valves")
    assert section_at(memory, 11)[1:] == (9, "Pumps > Valves > Seals")


def test_org_keywords_are_fields(tmp_path):
    memory = one(tmp_path, "a.org", "#+date: <2026-05-03 Sun>\n#+filetags: :home:water:\n* Pumps :urgent:\nText")
    assert (memory.created, memory.tags) == (utc(2026, 5, 3), ("home", "water", "urgent"))


def test_beads_issues(tmp_path):
    issue = {
        "id": "bd-7",
        "title": "Pump stalls",
        "description": "It stalls when cold.",
        "status": "closed",
        "issue_type": "bug",
        "close_reason": "Changed the oil",
        "labels": ["water"],
        "created_at": "2026-05-03T10:00:00.123456789Z",
        "dependencies": [{"issue_id": "bd-7", "depends_on_id": "bd-2", "type": "blocks"}],
        "comments": [{"author": "ann", "text": "Only below zero"}],
    }
    found, gone = memories(tmp_path, ".beads/issues.jsonl", [issue, issue | {"id": "bd-8", "status": "tombstone"}])
    assert found.text.split("\n\n") == [
        "Pump stalls (bug, closed)",
        "It stalls when cold.",
        "Closed: Changed the oil",
        "ann: Only below zero",
    ]
    assert (found.id, found.tags, found.links) == ("bd-7", ("water", "bug", "closed"), (Link("bd-2", "blocks"),))
    assert (found.status, gone.status, found.created.date()) == ("active", "archived", utc(2026, 5, 3).date())
    assert memories(tmp_path, ".beads/beads.base.jsonl", [issue]) == []


@pytest.mark.parametrize(
    ("status", "successor"),
    [
        ("- Status: Superseded by 0012", "[[adr/12]]"),
        ("**Status:** ~~Accepted~~ superseded on 2026-05-03 by ADR-12", "[[adr/12]]"),
        ("Status: Ersetzt durch ADR-12", "[[adr/12]]"),
        ("Статус: заменено, см. ADR-0012", "[[adr/12]]"),
        ("| Status | Accepted, superseded by ADR 0012 |", "[[adr/12]]"),
        ("Status: Accepted\nSuperseded-by: 12", "[[adr/12]]"),
        ("## Status\n\nSuperceded by [12. Queues](./0012-queues.md)", "[[adr/0012-queues]]"),
        ("## Status\n\nDeprecated", None),
    ],
)
def test_a_decision_record_is_superseded_by_its_own_status(tmp_path, status, successor):
    memory = one(tmp_path, "docs/adr/0003-cron.md", f"# Use cron\n\n{status}\n\n## Context\nJobs must run.")
    assert memory.status == "superseded"
    assert [link.to for link in memory.links if link.kind == "superseded-by"] == [successor] * bool(successor)


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("adr/0003-cron.md", "Status: Accepted (supersedes 0001)"),
        ("adr/0003-cron.md", "Status: Superseded in part by 0012"),
        ("adr/0003-cron.md", "Status: Proposed | Accepted | Superseded by NNNN"),
        ("adr/0003-cron.md", "## Status\nAccepted\n## Context\nReplaced by hand, the files drifted."),
        ("api/0003-cron.md", "Status: Deprecated"),
    ],
)
def test_other_statuses_hide_nothing(tmp_path, name, status):
    assert one(tmp_path, name, f"# Use cron\n\n{status}").status == "active"
