"""Whatever happens to a file under `index/`, a search answers rightly, says so, and the index is repaired."""

import os
from itertools import product
from pathlib import Path

import pytest
from driving import write
from forked import eventually, recall, recall_json
from stocked_store import assert_whole, fact, facts, numbers_in, some, stock
from stores import problems, word

from recall import Recall

PAGE = 4096
DAMAGE = {
    "deleted": None,
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "short of its last bytes": lambda data: data[:-7],
    "zeroed": lambda data: bytes(len(data)),
    "zeroed from the middle": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
}


def index_files():
    files = (path for path in Path(".recall/index").rglob("*") if path.is_file() and path.name != ".gitignore")
    return sorted(files, key=lambda path: (path.parent, path.suffix, path.stat().st_mtime_ns))


def spoil(file, damage):
    if DAMAGE[damage]:
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    else:
        file.unlink()


def check_search():
    result = recall_json("search", fact(3), "--limit", "100")
    assert numbers_in((hit["text"] for hit in result["hits"]), range(10)) == list(range(10))
    assert result["hits"][0]["id"] == "notes/3.md"
    return [each for each in (result["degraded"], *result["warnings"]) if each]


@pytest.mark.parametrize("kind", ["live", "catalog-", "vectors/", "lance/"])
def test_each_file_with_each_damage(kind, figure):
    def files():
        return [file for file in index_files() if file.as_posix().startswith(f".recall/index/{kind}")]

    stock()
    cases = some(product(range(len(files())), DAMAGE), 1)
    for number, (at, damage) in enumerate(cases):
        if number:
            stock()
        file = files()[at]
        spoil(file, damage)
        assert [said for said in check_search() if "damaged" in said or "changed on disk" in said], (file, damage)
        assert Recall().index().embedded == 0, "one copy of the vectors restores the other"
        assert_whole(range(10))
    assert cases
    figure(f"{len(cases)} cases")


@pytest.mark.parametrize("damage", ["deleted", *some(list(DAMAGE)[1:], 1)])
def test_every_file_at_once(damage):
    stock()
    for file in index_files():
        spoil(file, damage)
    assert check_search()
    assert_whole(range(10))


def test_each_page_of_the_catalog_zeroed(figure):
    long_text = "\n\n".join(f"Part {number} is about {word(number)}. " * 12 for number in range(100, 130))

    def catalog():
        stock()
        with Recall() as memory:
            memory.index(write("notes/long.md", long_text))
        return next(file for file in index_files() if file.suffix == ".db")

    pages = some(range(catalog().stat().st_size // PAGE), 2)
    for page in pages:
        with catalog().open("r+b") as file:
            file.seek(page * PAGE)
            file.write(bytes(PAGE))
        assert facts() == list(range(10)), page
        assert Recall().get("notes/long.md").text == long_text.strip(), page
        os.remove("notes/long.md")
        recall("reindex")
        assert_whole(range(10))
    figure(f"{len(pages)} pages")


@pytest.mark.parametrize("damage", some(DAMAGE, 1))
def test_the_log_that_a_killed_writer_left(damage):
    stock()
    write("notes/10.md", fact(10))
    recall("index", check=False, fault_injection={"signal_at": [9, "os.rename"]})
    logs = [file for file in index_files() if file.name.endswith(("-wal", "-shm"))]
    assert logs
    for file in logs:
        spoil(file, damage)
    assert facts() == list(range(11))
    assert_whole(range(11))


def test_vectors_that_a_power_cut_zeroed_without_a_change_of_time():
    stock()
    for file in Path(".recall/index/vectors").iterdir():
        before = file.stat()
        spoil(file, "zeroed")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check_search()
    assert_whole(range(10))


def test_zeroed_vectors_are_not_taken_back_from_the_table():
    stock()
    data = max(Path(".recall/index").glob("lance/*/data/*"), key=lambda file: file.stat().st_size)
    content = bytearray(data.read_bytes())
    content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
    data.write_bytes(content)
    spoil(Path(".recall/index/live"), "deleted")
    assert Recall().index().embedded > 0
    assert_whole(range(10))


def test_a_search_alone_sets_off_the_repair():
    stock()
    for file in Path(".recall/index/vectors").iterdir():
        spoil(file, "halved")
    assert recall_json("search", "fact", RECALL_BACKGROUND="1")["mode"] == "keyword"
    eventually(lambda: Recall().search("fact").mode == "hybrid" and not problems(Recall()))
