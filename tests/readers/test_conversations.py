import importlib
import json
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest
from histories import ANSWER, CHATGPT, CLAUDE_AI, LOGS, QUESTION, openclaw_database, opencode_database
from other_tools import said
from small_files import memories, read_all, write

from indexer.readers import UnreadableError, read
from indexer.readers.conversations.files import read_conversation
from indexer.readers.source_file import MAX_LINE_BYTES

DIALOGUE = [("user", QUESTION), ("assistant", ANSWER)]
TIME = datetime(2026, 5, 4, 10, tzinfo=UTC)


def dialogue(turns):
    return [(turn.author, turn.text) for turn in turns]


@pytest.mark.parametrize("host", LOGS)
def test_a_log_gives_what_was_said_and_only_on_request(tmp_path, host):
    with pytest.raises(UnreadableError, match="--transcripts"):
        read_all(tmp_path, "s1.jsonl", LOGS[host])
    turns = memories(tmp_path, "s1.jsonl", LOGS[host], transcripts=True)
    assert dialogue(turns) == DIALOGUE
    assert {(turn.thread, turn.category) for turn in turns} == {("s1", "message")}
    assert turns[0].created == TIME or (host == "cursor" and turns[0].created > TIME)
    assert read_conversation(tmp_path / "s1.jsonl").turns == turns


@pytest.mark.parametrize("host", LOGS)
def test_a_log_read_in_steps_gives_the_same_as_read_whole(tmp_path, host):
    found, cursor = {}, None
    for end in range(1, len(LOGS[host]) + 1):
        reading = read(write(tmp_path, "s1.jsonl", LOGS[host][:end]), "s1.jsonl", transcripts=True, cursor=cursor)
        found = (found if reading.resumed else {}) | {turn.id: (turn.text, turn.title, turn.thread) for turn in reading}
        cursor = reading.cursor
    whole = memories(tmp_path, "s1.jsonl", LOGS[host], transcripts=True)
    assert found == {turn.id: (turn.text, turn.title, turn.thread) for turn in whole}


def damaged(value):
    """Yield the value with each of its parts, in turn, replaced by something of another type."""
    yield from (None, 7, ["x"], {"x": []})
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in damaged(value[key]))
    elif isinstance(value, list):
        yield from ([*value[:at], other, *value[at + 1 :]] for at in range(len(value)) for other in damaged(value[at]))


@pytest.mark.parametrize("host", [*LOGS, "chatgpt", "claude.ai"])
def test_a_record_of_another_shape_costs_no_more_than_itself(tmp_path, host):
    records = (LOGS | {"chatgpt": CHATGPT, "claude.ai": CLAUDE_AI})[host]
    odd = [other for record in records for other in damaged(record)]
    turns, _ = read_all(tmp_path, "s1.jsonl", [records[0], *odd, *records], transcripts=True)
    assert ANSWER in [turn.text for turn in turns]


def test_the_tail_of_a_long_log_keeps_its_name_and_ids(tmp_path):
    path = write(tmp_path, "s1.jsonl", LOGS["codex"] + LOGS["codex"][1:] * 20)
    whole, tail = read_conversation(path), read_conversation(path, tail_bytes=3000)
    assert 0 < len(tail.turns) < len(whole.turns)
    assert tail.turns == whole.turns[-len(tail.turns) :]
    assert whole.after(whole.turns[-2].id).turns == whole.turns[-1:]
    assert whole.since(datetime.now(UTC)).events == []


def test_words_typed_while_a_tool_runs_or_after_a_slash_command_are_turns(tmp_path):
    def queued(number, mode, prompt):
        attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
        return {"type": "attachment", "uuid": f"q{number}", "attachment": attachment}

    command = (
        "<command-message>{0}</command-message>\n<command-name>/{0}</command-name>\n<command-args>{1}</command-args>"
    )
    records = [
        said(1, "user", command.format("fix", "the rounding bug")),
        said(2, "user", "Fix this issue, and follow these steps", isMeta=True),
        queued(3, "prompt", "use pnpm"),
        queued(4, "task-notification", "a job has ended"),
        said(5, "user", command.format("model", "opus")),
    ]
    turns = memories(tmp_path, "s.jsonl", records, transcripts=True)
    assert dialogue(turns) == [("user", "/fix the rounding bug"), ("user", "use pnpm")]


def test_open_tasks_edits_and_failed_commands(tmp_path):
    def call(number, name, result="", extra=None, failed=False, **given):
        block = {"type": "tool_result", "tool_use_id": f"t{number}", "content": result, "is_error": failed}
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}
        return [said(number, "assistant", [use]), said(-number, "user", [block], toolUseResult=extra)]

    records = [
        *call(1, "TaskCreate", extra={"task": {"id": "1"}}, subject="Prune"),
        *call(2, "TaskCreate", extra={"task": {"id": "2"}}, subject="Graft"),
        *call(3, "TaskUpdate", taskId="1", status="completed"),
        *call(4, "Edit", file_path="/farm/trees.py"),
        *call(5, "Bash", "Exit code 2\nno such tree", failed=True, command="make"),
    ]
    conversation = read_conversation(write(tmp_path, "s.jsonl", records))
    assert (conversation.todos, conversation.edited) == (["Graft"], ["/farm/trees.py"])
    assert conversation.events[-1][2:] == (True, "Exit code 2\nno such tree")


def test_gemini_is_replayed(tmp_path):
    def message(name, text):
        return {"id": name, "type": "user", "content": text}

    header = LOGS["gemini"][0]
    changes = [
        {"$set": {"messages": [message("a", "first"), message("b", "secnod"), message("c", "removed")]}},
        *(message("b", "second"), message("d", "rewound"), message("e", "rewound too"), {"$rewindTo": "d"}),
        {"$patch": {"updates": [{"id": "a", "content": "patched"}], "removeIds": ["c"]}},
    ]
    assert [turn.text for turn in memories(tmp_path, "a.jsonl", [header, *changes], transcripts=True)] == [
        "patched",
        "second",
    ]
    assert memories(tmp_path, "b.jsonl", [header | {"kind": "subagent"}, *changes], transcripts=True) == []
    old = header | {"messages": [message("a", "first")]}
    assert [turn.text for turn in memories(tmp_path, "old.json", old, transcripts=True)] == ["first"]


def test_opencodes_database(tmp_path):
    path = opencode_database(tmp_path / "opencode.db", {"s1": "/farm/orchard/src", "s2": "/farm/orchard-shop"})
    before = path.read_bytes()
    turns = list(read(path, path.name, transcripts=True, project=tmp_path / "/farm/orchard"))
    assert dialogue(turns) == DIALOGUE
    assert {(turn.thread, turn.title, turn.created) for turn in turns} == {("s1", "Walnuts", TIME)}
    assert [read_conversation(path, thread).id for thread in ("s1", None, "unknown")] == ["s1", "s2", ""]
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_no_table_of_credentials_is_read_even_through_a_view(tmp_path):
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as database:
        database.executescript("""
            CREATE TABLE account (token);
            CREATE TABLE session_v2 AS SELECT 's1' AS id, NULL AS parent_id, 1 AS time_updated;
            CREATE VIEW session_message AS SELECT 1 id, 'user' type, token data, 's1' session_id, 1 seq FROM account;
        """)
    with pytest.raises(UnreadableError, match=r"account\.token is prohibited"):
        list(read(tmp_path / "opencode.db", "opencode.db", transcripts=True))


def test_openclaws_database_with_compressed_rows(tmp_path):
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    conversation = read_conversation(openclaw_database(tmp_path / "openclaw-agent.sqlite", zstd.compress))
    assert (conversation.title, dialogue(conversation.turns)) == ("Walnuts", DIALOGUE)


def test_other_databases_and_zips_are_refused_with_the_reason(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as other:
        other.execute("CREATE TABLE session (cookie)")
    zipfile.ZipFile(tmp_path / "photos.zip", "w").close()
    write(tmp_path, "text.db", "no database " * 100)
    write(tmp_path, "cut.zip", b"PK\x03\x04")
    reasons = {
        "shop.db": "neither",
        "photos.zip": "no export of a chat",
        "text.db": "not a data",
        "cut.zip": "damaged",
    }
    for name, reason in reasons.items():
        with pytest.raises(UnreadableError, match=reason):
            list(read(tmp_path / name, name, transcripts=True))


@pytest.mark.parametrize("export", [CHATGPT, CLAUDE_AI])
def test_an_export_reads_the_same_whole_streamed_and_zipped(tmp_path, export):
    def seen(path, **options):
        return [
            (turn.id, turn.author, turn.text, turn.thread, turn.title, turn.created)
            for turn in read(path, path.name, **options)
        ]

    path = write(tmp_path, "conversations.json", b"\xef\xbb\xbf" + json.dumps(export).encode())
    whole = seen(path)
    assert [turn[1:] for turn in whole] == [(*turn, "s1", "Walnuts", TIME) for turn in DIALOGUE]
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", '{"text": "ann@example.org"}')
        archive.writestr("data/conversations-000.json", json.dumps({"cut": "\ude00", "conversations": export}))
    assert seen(tmp_path / "export.zip", transcripts=True) == whole
    large = json.dumps([export[0] | {"padding": "x" * 2**21}, *export[1:]])[:-1] + "," + " " * MAX_LINE_BYTES
    turns, (warning,) = read_all(tmp_path, "cut.json", (large + json.dumps(export[0])[:-20]).encode())
    assert seen(tmp_path / "cut.json") == whole
    assert (dialogue(turns), "breaks off after" in warning) == (DIALOGUE, True)


def test_a_chat_that_was_not_to_be_remembered_is_left_out(tmp_path):
    assert memories(tmp_path, "conversations.json", [CHATGPT[0] | {"is_do_not_remember": True}]) == []
