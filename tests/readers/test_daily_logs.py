"""Daily logs: their entries, and the ids of the bullets within those."""

import pytest
from small_files import memories, write

from indexer.readers.source_file import short_hash

NAME = "memory/2026-05-03.md"
LOG = """\
# 2026-05-03

## Office network
**Learned**:
- check DHCP first
- the printer has a fixed address

**Tomorrow**:
- order toner

## Move
**Left to do**:
- [x] Book the van
- [ ] Label the boxes
- [ ] Return the keys
"""


def bullet(text):
    return f"{NAME}:{short_hash(text)}"


@pytest.fixture
def log(memory, project):
    write(project, NAME, LOG)
    memory.index("memory")
    return memory


def texts(store, **options):
    return "\n".join(each.text for each in store.list(**options))


def test_a_label_stays_with_its_items_and_a_checklist_stays_whole(tmp_path):
    network, move = memories(tmp_path, NAME, LOG)
    assert network.text == LOG[LOG.index("## Office") : LOG.index("\n\n## Move")]
    assert (move.title, move.category, move.text.count("\n- [")) == ("Move / Left to do", "todo", 2)


def test_the_id_of_a_bullet_gives_that_bullet(log):
    found = log.get(bullet("check DHCP first"))
    assert (found.text, found.line, found.title, found.created.day) == ("check DHCP first", 5, "Office network", 3)


def test_a_forgotten_bullet_leaves_its_entry_and_the_rest_stays(log, project):
    entry = log.search("printer").hits[0].id
    log.forget(bullet("check DHCP first"))
    for _ in range(2):
        assert not any(b"DHCP" in path.read_bytes() for path in (project / ".recall").rglob("*") if path.is_file())
        assert "DHCP" not in texts(log, status="all")
        assert "order toner" in log.get(entry).text
        log.reindex()


@pytest.mark.parametrize("text", ["order toner", "- [ ] Label the boxes"])
def test_an_archived_bullet_is_hidden_alone_until_it_is_restored(log, text):
    assert log.edit(bullet(text), status="archived").status == "archived"
    assert text not in texts(log)
    assert "printer" in texts(log) and "Return the keys" in texts(log)
    assert texts(log, status="archived") == text
    log.edit(bullet(text), status="active")
    assert text in texts(log)


def test_a_superseded_bullet_leads_to_its_successor(log):
    old = bullet("the printer has a fixed address")
    new = log.add("The printer gets its address by name", supersedes=[old])
    assert "fixed" not in texts(log)
    assert log.get(old).superseded_by == new.id


def test_a_forgotten_label_does_not_take_its_bullets_along(log):
    log.forget(f"{NAME}:{short_hash('Office network', '**Learned**:')}")
    assert "Learned" not in texts(log) and "check DHCP first" in texts(log)
