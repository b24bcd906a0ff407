"""No secret reaches any byte under the store, nor any output."""

import json
from pathlib import Path

import pytest
from driving import files_holding, write
from forked import recall
from stores import found, problems, table_rows, token, word
from tiny_model import Recording, tiny_model

from indexer.catalog.entries import own_ref
from indexer.errors import RecallError
from indexer.ledger import LedgerEntry, append_ledger
from indexer.pipeline.purge import needs_purge, purge
from indexer.pipeline.repair import with_catalog
from indexer.store.layout import Layout, user_folder
from indexer.store.logs import append_log, recent_failures, record_failure
from indexer.store.store import Store
from recall import Recall

SECRET, PART = token(), word(0)


def test_a_secret_in_every_field_name_query_and_error(project):
    fields = ("id", "title", "category", "thread", "author", "key", "project", "unknown", SECRET)
    lists = ("tags", "files", "aliases", "supersedes", "links", "evidence")
    record = dict.fromkeys(fields, SECRET) | {name: [SECRET] for name in lists} | {"deep": {"er": [{"x": SECRET}]}}
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in record.items())
    write("notes/a.md", f"---\n{header}---\n# Apples {SECRET}\n\n" + f"Filler words, then {SECRET} again. " * 90)
    write("notes/a.jsonl", [record | {"text": f"Apples {SECRET}"}])
    write("notes/private.md", f"Apples <Private>{PART}</PRIVATE> and more")
    write(f"notes/{SECRET}/{SECRET}.md", "Apples")
    write(f"notes/{SECRET}.json", f'{{"broken": {SECRET}')
    write(f"notes/{SECRET}.bin", "no reader takes this")
    write("notes/header.md", f"---\ntitle: a: {SECRET}\ncreated: {SECRET}\n---\nApples")
    source = write(f"{SECRET}/b.md", "Apples").parent
    commands = [
        ("index", "notes", source),
        ("add", f"Apples {SECRET} <private>{PART}</private>"),
        ("search", "apples", SECRET, "--explain", "--all"),
        ("search", "apples", "--tag", SECRET),
        ("search", "apples", "--since", SECRET),
        ("search", "apples", "--model", f"./{SECRET}"),
        ("index", f"absent/{SECRET}"),
        ("index", f"--{SECRET}"),
        ("get", SECRET),
        *(("reindex",), ("sources",), ("status",), ("doctor",)),
        ("sources", "--remove", source),
    ]
    for command in (*commands, *((*command, "--json") for command in commands)):
        done = recall(*command, check=False, RECALL_MODEL=tiny_model())
        assert PART not in (done.stdout + done.stderr).lower(), command
        assert files_holding(".recall", PART) == [], command
    assert not [path for path in Path(".recall").rglob("*") if PART in path.name]
    memory = Recall(model="none")
    assert (len(found(memory, "apples", all=True)) >= 6, found(memory, PART, all=True)) == (True, [])


def test_an_error_is_masked_by_the_stores_own_patterns(project):
    write(".recall/config.toml", "[redaction]\npatterns = ['ACME-[0-9]+']\n")
    assert "'[REDACTED:custom]'" in recall("index", "ACME-42", check=False).stderr


def test_the_model_is_given_no_secret(project):
    model = Recording()
    Recall(model=model).index(write("a.md", f"Use {SECRET} for now"))
    assert model.texts == ["Use [REDACTED:github-token] for now"]


def test_a_failure_is_redacted_before_it_is_cut_short(memory):
    record_failure(Layout.at(".recall"), "background", "x " * 240 + SECRET)
    assert (len(recent_failures(Layout.at(".recall"))), files_holding(".recall", PART)) == (1, [])


def test_if_the_gate_fails_nothing_is_stored(memory, monkeypatch):
    def fail(text):
        if PART in text:
            raise ValueError(text)
        return text, 0

    monkeypatch.setattr("indexer.redaction.hide_and_count", fail)
    report = memory.index(write("a.md", PART))
    assert (report.memories, [each.path for each in report.skipped]) == (0, ["a.md"])
    with pytest.raises(RecallError):
        memory.add(PART)
    assert files_holding(".recall", PART) == []


@pytest.mark.parametrize("where", ["config", "settings"])
def test_new_rules_purge_the_old_bytes(project, where):
    memory, layout = Recall(model=tiny_model()), Layout.at(".recall")
    memory.index(write("notes/a.md", f"Apples have the code {PART}").parent)
    told = memory.add(f"Bananas have the code {PART}")
    write("notes/gone.md", PART)
    memory.index()
    Path("notes/gone.md").unlink()
    append_log(layout, "queries", {"query": PART})
    write(layout.handoffs / "last.md", PART)
    (before,) = table_rows()
    file = layout.config if where == "config" else user_folder() / "settings.toml"
    write(file, (file.read_text() if file.exists() else "") + f"\n[redaction]\npatterns = ['{PART[:4]}[a-z]{{8}}']\n")

    result = memory.search("apples bananas", mode="keyword")
    assert [hit.text.endswith("[REDACTED:custom]") for hit in result.hits] == [True, True]
    assert "rules have changed" in result.warnings[0]
    memory.index()
    files = {Path(told.path).resolve(), layout.handoffs / "last.md"}
    assert set(files_holding(layout.root, PART)) == files, "only the index and the logs follow by themselves"
    assert {Path(each.path) for each in memory.remask(apply=True)} == files
    memory.index()
    assert files_holding(".recall", PART) == []
    assert set(before).isdisjoint(*table_rows())
    assert (memory.get(told.id).created, problems(memory)) == (told.created, [])


def test_a_forget_purges_even_if_the_ledger_grows_meanwhile(memory):
    told = memory.add(PART)
    store = Store(Layout.at(memory.path))
    append_ledger(store.layout.ledger, [LedgerEntry.now("forget", own_ref(told.id), told.content_hash)])
    with_catalog(store, [], lambda catalog: purge(store, catalog))
    assert (files_holding(".recall", PART), needs_purge(store)) == ([], False)


@pytest.mark.parametrize("masked_before", ["", "DB_PASSWORD=swordfish, ana@example.org"])
def test_a_forgotten_text_stays_forgotten_when_more_of_it_is_masked(project, masked_before):
    note = write("notes/a.md", f"Apples {masked_before}\n\nbindpw otter482")
    settings = write(user_folder() / "settings.toml", "[redaction]\nallow = ['otter482']\n")
    memory = Recall(model="none")
    memory.index("notes")
    assert "otter482" in memory.get("notes/a.md").text
    memory.forget("notes/a.md")
    settings.unlink()
    note.rename("notes/moved.md")
    write("notes/other.md", "Pears, bindpw otter482")
    report = Recall(model="none").index()
    assert (report.memories, Recall(model="none").get("notes/other.md").text) == (1, "Pears, bindpw [REDACTED:secret]")
