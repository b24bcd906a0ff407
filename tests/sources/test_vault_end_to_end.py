"""A vault, as searches see it."""

import pytest
from driving import write

NOTES = {
    "Pear tree.md": "---\nalias: Pyrus\nsupplier: Hollowell Nurseries\ncssclasses: wide\n---\nPrune it. #garden/fruit",
    "Shed.md": "The ladder for the [[pyrus|old tree]] is here. #garden",
    "Compost.md": "tags:: garden\n\n- Turn it monthly",
    "Well.md": '---\ntags: ["#garden"]\ndepth: eleven metres\n---\n',
    "Call the roofer.md": "",
    "Gardening books.md": "Lent to Ann. #gardening",
}


@pytest.fixture
def vault(memory):
    for name, text in NOTES.items():
        write(f"vault/{name}", text)
    memory.index("vault")
    return memory


def names(found):
    return sorted(each.id.removeprefix("vault/").removesuffix(".md") for each in found)


def test_a_tag_finds_every_way_to_write_it(vault):
    assert names(vault.list(tags="garden")) == ["Compost", "Pear tree", "Shed", "Well"]
    assert names(vault.list(tags="garden/fruit")) == ["Pear tree"]


@pytest.mark.parametrize(
    ("query", "name", "shown"),
    [
        ("Hollowell", "Pear tree", "supplier: Hollowell Nurseries"),
        ("eleven metres", "Well", "depth: eleven metres"),
        ("roofer", "Call the roofer", "Call the roofer"),
    ],
)
def test_properties_and_names_are_found_and_shown(vault, query, name, shown):
    (hit,) = vault.search(query).hits
    assert (names([hit]), hit.text) == ([name], shown)


def test_a_wikilink_leads_to_the_note_with_that_name_or_alias(vault):
    assert names(vault.search("ladder", expand=True).hits) == ["Pear tree", "Shed"]
    assert names(vault.get("[[PEAR TREE]]").backlinks) == ["Shed"]
