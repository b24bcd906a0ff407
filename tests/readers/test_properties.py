"""Whatever a file holds, a reader gives sound memories or a reason."""

import json
import os
from dataclasses import replace
from datetime import UTC

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from other_tools import STORES
from small_files import one, read_all, write

from indexer.memory import Link, Memory
from indexer.readers import UnreadableError

FILES = {name: content for files in STORES.values() for name, content in files.items()}
FILES |= {
    "note.md": "---\nid: a\ntags: [b]\ndate: 2026-01-02\n---\n# C\nd",
    "a.jsonl": [{"id": "a", "text": "b"}],
}
TEXTS = sorted(name for name in FILES if isinstance(FILES[name], str))
DATA = sorted(set(FILES) - set(TEXTS))

words = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1).map(str.strip).filter(bool)
words = words.filter(lambda word: "<" not in word)
times = st.none() | st.datetimes(timezones=st.just(UTC))
word_lists = st.lists(words, unique=True, max_size=2).map(tuple)

EXAMPLES = 2000 if os.environ.get("RECALL_FAULTS") == "long" else 150


def json_values(leaves):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=4)


odd_values = json_values(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["\ud83d", "{", "{1}"])
)
odd_lines = st.text() | st.sampled_from(
    [
        "---",
        "#",
        "- ",
        "```",
        "<private>",
        "a: [",
        "tags: {a: b}",
        "links: [1, {}]",
        "date: 9999-12-31 23:59-12:00",
    ]
)
own_memories = st.builds(
    Memory,
    **dict.fromkeys(("id", "text", "category"), words),
    **dict.fromkeys(("project", "thread", "author", "key"), st.none() | words),
    **dict.fromkeys(("tags", "files", "aliases", "supersedes", "evidence"), word_lists),
    **dict.fromkeys(("created", "last_seen", "valid_until"), times),
    **dict.fromkeys(("confidence", "importance"), st.none() | st.floats(0, 1)),
    title=st.just("") | words,
    seen_count=st.integers(1, 1000),
    status=st.sampled_from(["active", "proposed", "superseded", "archived"]),
    sensitivity=st.sampled_from(["public", "internal", "private", "secret"]),
    pinned=st.booleans(),
    links=st.lists(st.builds(Link, words, words), unique=True, max_size=2).map(tuple),
    extra=st.dictionaries(
        words,
        json_values(st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | words),
        max_size=2,
    ),
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def check(root, name, content):
    try:
        found, warnings = read_all(root, name, content, transcripts=True)
    except UnreadableError as error:
        assert "\n" not in str(error)
        return
    assert len({memory.id for memory in found}) == len(found)
    for memory in found:
        assert memory.id and memory.text.strip() and memory.line >= 1
        assert (memory.created is None) == (memory.date_source is None)
        stored = json.dumps([memory.to_json(), warnings], ensure_ascii=False, allow_nan=False).encode()
        assert Memory.from_json(json.loads(stored)[0]) == memory


def places(value):
    """Each container within a JSON value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in ((value, key), *places(value[key]))]


@settings(max_examples=EXAMPLES, deadline=None)
@given(st.sampled_from(TEXTS), st.data())
def test_damaged_text_files(root, name, data):
    lines = write(root, name, FILES[name]).read_text(encoding="utf-8").split("\n")
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(lines) - 1))
        lines[at] = lines[at][: data.draw(st.integers(0, 40))] + data.draw(odd_lines)
    check(root, name, "\n".join(lines).encode())


@settings(max_examples=EXAMPLES, deadline=None)
@given(st.sampled_from(DATA), st.data())
def test_json_with_values_of_the_wrong_type(root, name, data):
    document = json.loads(json.dumps(FILES[name]))
    for _ in range(data.draw(st.integers(1, 3))):
        spots = places(document)
        container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        container[key] = data.draw(odd_values)
    check(root, name, document)


@settings(deadline=None)
@given(st.sampled_from(sorted(FILES)), st.binary())
def test_any_bytes(root, name, content):
    check(root, name, content)


@settings(max_examples=60, deadline=None)
@given(own_memories, st.booleans())
def test_recalls_own_records_come_back_exactly(root, memory, allow_unicode):
    memory = replace(memory, date_source=memory.created and "field")
    fields = memory.to_json()
    assert one(root, "export.jsonl", [fields]) == replace(memory, verbatim=False)
    text = fields.pop("text")
    note = f"---\n{yaml.safe_dump(fields, allow_unicode=allow_unicode)}---\n{text}\n"
    assert replace(one(root, "own.md", note.encode()), line=1) == memory
