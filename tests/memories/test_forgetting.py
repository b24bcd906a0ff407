import shutil
from pathlib import Path

import pytest
from driving import files_holding, ids, write

from indexer.errors import NotFoundError, UsageError
from indexer.store.config import update_config

TEXT = "We decided to hide the quokka under the stairs. Its keeper is called Wombatson, who comes daily."


def test_no_byte_is_left(hybrid):
    kept = hybrid.add("Amounts are whole cents")
    (proposal,) = hybrid.capture(TEXT)
    saved, twin = hybrid.add(TEXT, title="Quokka care"), hybrid.add(TEXT, thread="pets")
    quoting = hybrid.add(f'Ana said: "{TEXT}" That was in May.')
    handoff = write(".recall/state/handoffs/s.md", f"# Handoff\n- {TEXT[:40]}…\n- Quokka care\n- Fix the build\n")
    erased = hybrid.forget(saved.id, alone=False)
    assert (set(erased.forgotten), erased.masked_in) == ({saved.id, twin.id, proposal.id}, [quoting.id])
    assert files_holding(".recall", "quokka") == files_holding(".recall", "Wombatson") == []
    assert handoff.read_text() == "# Handoff\n- Fix the build\n"
    assert hybrid.get(quoting.id).text == 'Ana said: "[FORGOTTEN]." That was in May.'
    assert ids(hybrid.search("money"))[0] == kept.id


def test_only_what_is_named_is_erased_and_the_rest_is_named(memory):
    memory.index(write("chat.jsonl", [{"id": name, "text": "Yes please", "author": name} for name in ("cy", "di")]))
    ana, bob = (memory.add("Yes please", author=name) for name in ("ana", "bob"))
    erased = memory.forget([ana.id, "cy"])
    assert (erased.forgotten, set(erased.still_in)) == ([ana.id, "cy"], {bob.id, "di"})
    shutil.rmtree(".recall/index")
    assert {each.id for each in memory.list()} == {bob.id, "di"}
    quoting, saved = memory.add(f'Ana said: "{TEXT}"'), memory.add(TEXT)
    assert (memory.forget(saved.id).still_in, memory.get(quoting.id).text) == ([quoting.id], quoting.text)


def test_a_filter_forgets_hidden_memories_too(memory):
    memory.add_many([{"text": f"Quokka {n}", "author": "ana", "key": "pet"} for n in range(3)])
    kept = memory.add("Wombat", author="bob")
    with pytest.raises(UsageError, match="say what to forget"):
        memory.forget(where={})
    assert len(memory.forget(author="ana").forgotten) == 3
    assert (memory.forget(author="ana").forgotten, [each.id for each in memory.list(status="all")]) == ([], [kept.id])
    assert files_holding(".recall", "quokka") == []


def test_a_longer_sentence_is_reported_and_left(memory):
    old = memory.add("We deploy on Fridays")
    new = memory.add("We deploy on Fridays and Mondays", supersedes=old.id)
    assert memory.forget(old.id, alone=False).still_in == [new.id]
    assert memory.get(new.id).text == new.text


def test_a_forgotten_source_memory_stays_forgotten(memory):
    note = write("notes/pets.md", TEXT)
    memory.index("notes")
    memory.forget("notes/pets.md")
    update_config(Path(".recall/config.toml"), redaction={"patterns": ["stairs"]})
    shutil.rmtree(".recall/index")
    memory.index()
    assert memory.import_(note).forgotten == 1
    assert memory.capture(note) == []
    assert files_holding(".recall", "quokka") == []
    assert note.read_text() == TEXT


def test_a_quotation_is_not_captured_again(memory):
    memory.forget(memory.add(TEXT).id)
    assert memory.capture(["Remember that its keeper is called wombatson who comes daily!"]) == []
    assert memory.add(TEXT).status == "active"


def test_what_it_superseded_stays_hidden(memory):
    records = [{"id": "old", "text": "On Redis"}, {"id": "new-plan", "text": "On Postgres", "supersedes": ["old"]}]
    memory.index(write("notes.jsonl", records))
    memory.add("Port 80", key="port")
    memory.forget(["new-plan", memory.add("Port 81", key="port").id])
    shutil.rmtree(".recall/index")
    assert [each.status for each in memory.list(status="all")] == ["superseded"] * 2
    assert files_holding(".recall", "new-plan") == []


def test_one_unknown_id_stops_all(memory):
    saved = memory.add(TEXT)
    with pytest.raises(NotFoundError):
        memory.forget([saved.id, "missing"])
    assert memory.get(saved.id).text == TEXT


def test_forgetting_one_of_several_in_a_file_keeps_the_others(memory):
    write(".recall/memories/mine.jsonl", [{"id": "x", "text": TEXT}, {"id": "y", "text": "Kept"}])
    memory.forget("x")
    assert [each.text for each in memory.list()] == ["Kept"]
    assert files_holding(".recall", "quokka") == []


def test_all_means_this_store(memory):
    shared = memory.edit(memory.add("Prefer small commits").id, to_global=True)
    memory.index(write("notes/pets.md", "A quokka note"))
    memory.add("A quokka proposal", propose=True)
    write(".recall/state/handoffs/s.md", "A quokka handoff")
    assert len(memory.forget(all=True).forgotten) == 2
    assert [each.id for each in memory.list(status="all")] == [shared.id]
    assert files_holding(".recall", "quokka") == []
