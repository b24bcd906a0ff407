"""Texts that differ only in a masked address stay apart, and no address is stored."""

from driving import files_holding, write
from stores import found

from indexer.ledger import LedgerEntry, append_ledger
from indexer.memory import Memory

MASKED = "Billing questions go to [REDACTED:email]"


def about(name):
    return f"Billing questions go to {name}@example.org"


def test_own_memories_about_different_addresses_are_different(memory):
    ana, bob = memory.add(about("ana")), memory.add(about("bob"))
    assert (ana.text, bob.text, bob.repeat) == (MASKED, MASKED, False)
    memory.reindex()
    assert memory.add(about("ANA")).id == ana.id
    assert memory.consolidate(apply=True).archived == []
    erased = memory.forget(ana.id)
    assert (erased.forgotten, erased.masked_in, erased.still_in) == ([ana.id], [], [])
    assert memory.edit(bob.id, text=f"{MASKED} first").address_hashes == bob.address_hashes
    assert memory.edit(bob.id, text=about("ana")).address_hashes == ana.address_hashes
    assert files_holding(memory.path, "example.org") == []


def test_forgetting_a_note_spares_those_about_other_addresses(memory):
    for name in ("ana", "bob"):
        write(f"notes/{name}.md", about(name))
    memory.index("notes")
    assert memory.forget("notes/ana.md").forgotten == ["notes/ana.md"]
    write("notes/cy.md", about("cy"))
    write("notes/copy.md", about("ana"))
    assert found(memory, "billing") == ["notes/bob.md", "notes/cy.md"]


def test_what_the_first_release_forgot_stays_forgotten(memory):
    memory.index(write("notes/ana.md", about("ana")).parent)
    entry = LedgerEntry.now("forget", "0" * 16, Memory(id="", text=MASKED).content_hash)
    append_ledger(memory.path / "ledger.jsonl", [entry])
    assert found(memory, "billing") == []
    assert memory.reindex().memories == 0


def test_the_hashes_go_only_where_the_project_does(memory):
    memory.add(about("ana"), sensitivity="public")
    kept = {to: "address_hashes" in memory.export(destination=to).records[0] for to in ("committed", "external")}
    assert kept == {"committed": True, "external": False}


def test_a_search_for_an_address_finds_only_the_memories_that_had_it(memory):
    raj = memory.add(about("raj"))
    memory.add(about("ana"))
    memory.add("Email templates are redacted by hand")
    memory.index(write("notes/team.md", "Ask Raj@Example.org about the label printer"))
    assert found(memory, "raj@example.org") == [raj.id, "notes/team.md"]
    assert found(memory, "nobody@example.org") == []
