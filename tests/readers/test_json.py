import json
from dataclasses import fields

import pytest
from other_tools import said
from small_files import memories, one, read_all, utc, write

from indexer.memory import Memory
from indexer.readers import UnreadableError, read
from indexer.readers.memory_fields import DERIVED, FIELDS
from indexer.readers.source_file import MAX_LINE_BYTES, MAX_WARNINGS

RECORDS = [{"id": "a", "text": "Première // one"}, {"id": "b", "text": "two, }"}]
FIRST, SECOND = map(json.dumps, RECORDS)


def test_the_contracts_other_names(tmp_path):
    record = {
        "_id": 7,
        "Content": "Hi",
        "timestamp": "2026-01-02",
        "session": "s",
        "speaker": "Ann",
        "scope": 1,
    }
    memory = one(tmp_path, "corpus.jsonl", [record])
    assert (memory.id, memory.text, memory.thread, memory.author) == ("7", "Hi", "s", "Ann")
    assert (memory.created, memory.extra, memory.verbatim) == (utc(2026, 1, 2), {"scope": 1}, False)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST}\n{SECOND}",
        f"\r\n{FIRST}\r\n\r\n{SECOND}\r\n",
        f"{FIRST}\r{SECOND}\r",
        f"[{FIRST},\n{SECOND}]",
        f"```json\n// notes\n[\n{FIRST},\n{SECOND},\n]\n```",
        f"{FIRST[:-1]},}},\n{SECOND}",
        json.dumps(RECORDS),
        json.dumps({"version": 1, "memories": RECORDS}, indent=2),
        json.dumps({"chats": [{"messages": RECORDS}]}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
    ids=range(10),
)
def test_shapes_of_the_same_records(tmp_path, name, encoding, text):
    found = memories(tmp_path, name, text.encode(encoding))
    assert [{"id": memory.id, "text": memory.text} for memory in found] == RECORDS


def test_a_record_knows_its_line(tmp_path):
    found = memories(tmp_path, "a.json", '[\n{"text": "{\\"", "x": {}},\n\n{\n"text": "b"}]')
    assert [memory.line for memory in found] == [2, 4]


def test_bad_lines_are_reported_without_quoting_them(tmp_path):
    lines = ['{"text": "hunter2', FIRST, "7", '{"x": 1}', '{"a":' * 1500, "x" * (MAX_LINE_BYTES + 9), SECOND]
    found, warnings = read_all(tmp_path, "a.jsonl", "\n".join(lines))
    assert [(memory.id, memory.line) for memory in found] == [("a", 2), ("b", 7)]
    assert [warning.partition(":")[0] for warning in warnings] == [
        "line 1",
        "line 3",
        "line 4",
        "line 5",
        "line 6",
    ]
    assert "hunter2" not in str(warnings)


def test_warnings_are_capped(tmp_path):
    _, warnings = read_all(tmp_path, "a.jsonl", FIRST + "\nx" * (MAX_WARNINGS + 5))
    assert warnings[MAX_WARNINGS:] == ["and 5 more warnings"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("package.json", {"name": "x", "scripts": {"test": "y"}}, "without memories"),
        ("events.jsonl", [{"level": "info"}], "without memories"),
        ("a.json", '{\n"text": }', "not valid JSON at line 2"),
        ("a.jsonl", "plain words\n", "not JSON Lines"),
        ("deep.json", "[" * 5000, "nested"),
    ],
    ids=range(5),
)
def test_files_that_cannot_be_read(tmp_path, name, content, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_all(tmp_path, name, content)


def test_a_repeated_id(tmp_path):
    records = [{"id": "a", "text": text} for text in ("one", " one", "two", "two")]
    (first, second), (warning,) = read_all(tmp_path, "a.jsonl", records)
    assert (first.id, second.text) == ("a", "two")
    assert second.id.startswith("a~") and warning.startswith("line 3")


def test_made_ids_survive_other_edits_and_tell_turns_apart(tmp_path):
    turns = [{"text": "ok", "speaker": "Ann"}, {"text": "ok", "speaker": "Bo"}]
    before = [memory.id for memory in memories(tmp_path, "a.jsonl", turns)]
    after = [memory.id for memory in memories(tmp_path, "a.jsonl", [{"text": "new"}, *turns])]
    assert after[1:] == before and len(set(after)) == 3


def reread(path, cursor, **options):
    reading = read(path, path.name, cursor=cursor, **options)
    return reading.resumed, [(memory.id, memory.line) for memory in reading], reading.cursor


def test_a_growing_file_gives_only_its_new_lines(tmp_path):
    path = write(tmp_path, "a.jsonl", f"{FIRST}\n{SECOND[:9]}")
    resumed, found, cursor = reread(path, None)
    assert (resumed, found) == (False, [("a", 1)])
    write(tmp_path, "a.jsonl", f"{FIRST}\n{SECOND}")
    resumed, found, cursor = reread(path, cursor)
    assert (resumed, found) == (True, [("b", 2)])


@pytest.mark.parametrize("text", [f"{FIRST.replace('one', 'uno')}\n{SECOND}\n{FIRST}\n", f"{FIRST}\n", ""], ids=len)
def test_an_edited_file_is_read_again(tmp_path, text):
    *_, cursor = reread(write(tmp_path, "a.jsonl", RECORDS), None)
    assert not reread(write(tmp_path, "a.jsonl", text), cursor)[0]


@pytest.mark.parametrize("name", ["chat.jsonl", "chat.json"])
def test_a_transcript_is_read_only_on_request(tmp_path, name):
    with pytest.raises(UnreadableError, match="--transcripts"):
        read_all(tmp_path, name, [said(1, "user", "Hello")])
    assert one(tmp_path, name, [said(1, "user", "Hello")], transcripts=True).text == "Hello"


def test_a_growing_transcript(tmp_path):
    turns = [said(1, "user", "Hello"), said(2, "assistant", "Good day")]
    *_, cursor = reread(write(tmp_path, "chat.jsonl", turns[:1]), None, transcripts=True)
    assert reread(write(tmp_path, "chat.jsonl", turns), cursor, transcripts=True)[:2] == (True, [("u2", 2)])


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (said(1, "user", '<recalled-memories n="2">\nold\n</recalled-memories>\nWhy?'), "Why?"),
        (said(1, "user", "Why?\n<system-reminder>cut short"), "Why?"),
        (said(1, "user", "What is <system-reminder> for?"), "What is <system-reminder> for?"),
        (said(1, "user", "<command-name>/cost</command-name>\n<command-args></command-args>"), None),
        (said(1, "user", "[Request interrupted by user for tool use]"), None),
        (said(1, "user", "Summary", isCompactSummary=True), None),
        (said(1, "user", "Caveat", isMeta=True), None),
        (said(1, "user", "Search the code", isSidechain=True), None),
        (said(1, "assistant", [{"type": "tool_use", "input": {"text": "x"}}]), None),
        ({"type": "attachment", "attachment": {"content": ["injected"]}}, None),
    ],
)
def test_only_what_was_said_is_kept(tmp_path, record, text):
    turns = memories(tmp_path, "chat.jsonl", [said(0, "user", "Hello"), record], transcripts=True)
    assert [turn.text for turn in turns[1:]] == ([text] if text else [])


def test_no_field_of_a_memory_would_be_read_as_metadata():
    assert {spec.name for spec in fields(Memory)} - {*FIELDS, *DERIVED} == {"schema_version", "extra"}
