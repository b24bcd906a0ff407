"""Each tool's store, indexed from its root, answers questions and hides what it should."""

import json

import pytest
from other_tools import CLAUDE, MEMORY_BANK, STORES, TRANSCRIPT, said
from small_files import git, utc, write


def save(project, files):
    return [write(project, name, content) for name, content in files.items()]


def texts(memory, query, **options):
    return [hit.text for hit in memory.search(query, **options).hits]


@pytest.mark.parametrize(
    ("store", "question", "answer"),
    [
        ("shipwright", "when do the frost fans start?", "two degrees"),
        ("shipwright", "label printer", "blue cable"),
        ("shipwright-cli", "KeyError quince", "Seed the varieties first"),
        ("shipwright-cli", "disk quota", "exceeded"),
        ("openclaw", "where are the wasps?", "east gate"),
        ("openclaw", "current task", "cider press"),
        ("memory-bank", "how is it watered?", "drip"),
        ("memory-bank", "when does picking start?", "six"),
        ("memory-bank", "cherries", "Netted"),
        ("neo4j", "how is juice sold?", "flagons"),
        ("claude", "who has a licence for the tractor?", "foreman"),
    ],
)
def test_a_store_answers_once(project, memory, store, question, answer):
    save(project, STORES[store])
    memory.index(project)
    found = texts(memory, question)
    assert answer in found[0]
    assert sum(answer in text for text in found) == 1


@pytest.mark.parametrize(
    ("store", "word"),
    [
        ("shipwright", "paraffin"),
        ("shipwright", "ladders"),
        ("memory-bank", "sprinkler"),
        ("memory-bank", "larch"),
        ("memory-bank", "eight"),
        ("memory-bank", "perry"),
        ("neo4j", "cartons"),
        ("neo4j", "geese"),
    ],
)
def test_what_a_store_retired_is_found_only_on_request(project, memory, store, word):
    save(project, STORES[store])
    memory.index(project)
    assert texts(memory, word) == []
    assert word in texts(memory, word, all=True)[0].lower()


def test_a_promoted_failure_is_one_hit(project, memory):
    save(project, STORES["shipwright-cli"])
    memory.index(project)
    assert len(texts(memory, "quince")) == 1


def test_a_bank_is_left_unchanged_and_its_noise_is_not_indexed(project, memory):
    before = {path: path.read_bytes() for path in save(project, MEMORY_BANK)}
    memory.index(project)
    assert texts(memory, "florins explicit", all=True) == []
    assert {path: path.read_bytes() for path in (project / ".memory-bank").rglob("*.*") if path.is_file()} == before


WALNUT = {"how tall is the walnut?", "Twelve metres."}


def test_transcripts_are_indexed_on_request_and_followed(project, memory):
    save(project, CLAUDE)
    memory.index(project)
    assert texts(memory, "walnut") == []
    memory.index(project, transcripts=True)
    assert set(texts(memory, "walnut")[:2]) == WALNUT
    assert texts(memory, "theodolite", all=True) == []
    with (project / TRANSCRIPT).open("a", encoding="utf-8") as transcript:
        transcript.write(json.dumps(said(4, "user", "and the medlar?")) + "\n")
    memory.index()
    assert texts(memory, "medlar")[0] == "and the medlar?"
    assert set(texts(memory, "walnut")[:2]) == WALNUT


def test_a_transcript_named_outright_is_indexed(project, memory):
    save(project, CLAUDE)
    memory.index(project / TRANSCRIPT)
    assert set(texts(memory, "walnut")[:2]) == WALNUT


def test_approving_a_rule_shows_it(project, memory):
    save(project, STORES["shipwright"])
    memory.index(project)
    write(project, ".cursor/sw-memory-rule-allowlist.json", ["skip-tests"])
    memory.index()
    assert texts(memory, "ladders grams") == ["Never bother with ladders."]


def test_an_undated_note_is_as_old_as_its_first_commit(project, memory):
    git(project, "init")
    write(project, "notes/moss.md", "Moss grows on the north wall.")
    git(project, "add", "notes")
    git(project, "commit", "-m", "Add", when="2025-03-04T05:06:07Z")
    memory.index(project / "notes")
    assert memory.search("moss").hits[0].created == utc(2025, 3, 4, 5, 6, 7)
