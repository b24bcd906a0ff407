"""A history gives only what was really said, and all of it, whether it is read whole or as it grows."""

import json
import sqlite3
from contextlib import closing

import pytest
from histories import ANSWER, LOGS, QUESTION, opencode_database
from other_tools import said
from small_files import write

from indexer.readers import read
from indexer.readers.conversations.parser import spoken
from indexer.readers.source_file import zstd
from indexer.walk import walk

ASKED = {"questions": [{"id": "tree", "question": "Which tree?"}]}


def texts(root, records):
    """Return what the user said. Reading the log line by line must give the same."""
    found, cursor = {}, None
    for end in range(1, len(records) + 1):
        reading = read(write(root, "s.jsonl", records[:end]), "s.jsonl", transcripts=True, cursor=cursor)
        found, cursor = (found if reading.resumed else {}) | {turn.id: turn for turn in reading}, reading.cursor
    whole = list(read(root / "s.jsonl", "s.jsonl", transcripts=True))
    assert [turn.text for turn in whole] == [turn.text for turn in found.values()]
    return [turn.text for turn in whole if turn.author == "user" or "undone" in turn.text]


def claude_code(number, parent, role, text, **more):
    return said(number, role, text, parentUuid=parent and f"u{parent}", **more)


def openclaw(number, parent, role, text, **more):
    message = {"role": role, "content": text} | more
    return {"type": "message", "id": f"u{number}", "parentId": parent and f"u{parent}", "message": message}


def codex(kind, **payload):
    return {"type": "response_item" if "call" in kind else "event_msg", "payload": {"type": kind} | payload}


@pytest.mark.parametrize("turn", [claude_code, openclaw])
def test_only_the_live_branch_stands(tmp_path, turn):
    log = [turn(1, None, "user", "first"), turn(2, 1, "assistant", "fine"), turn(3, 2, "user", "undone")]
    log += [turn(4, 3, "assistant", "undone too"), turn(5, 4, "user", "undone as well"), turn(6, 2, "user", "second")]
    log += [turn(7, 99, "assistant", "its parent was never written"), turn(8, 7, "user", "third")]
    assert texts(tmp_path, log) == ["first", "second", "third"]
    assert texts(tmp_path, [*log[:3], log[5], turn(9, 3, "user", "back")]) == ["first", "undone", "back"]


def test_a_compaction_undoes_nothing_and_a_rewind_to_the_start_everything(tmp_path):
    log = [claude_code(1, None, "user", "first"), claude_code(2, 1, "assistant", "fine")]
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "u3", "parentUuid": None}
    assert texts(tmp_path, [*log, boundary, claude_code(4, 3, "user", "second")]) == ["first", "second"]
    assert texts(tmp_path, [*log, claude_code(4, None, "user", "anew")]) == ["anew"]


def test_a_log_that_goes_on_is_not_read_again(tmp_path):
    log = [claude_code(1, None, "user", "first"), claude_code(2, 1, "assistant", "fine")]
    cursor = read(write(tmp_path, "s.jsonl", log), "s.jsonl", transcripts=True).cursor
    path = write(tmp_path, "s.jsonl", [*log, claude_code(3, 2, "user", "second")])
    assert [turn.text for turn in read(path, "s.jsonl", transcripts=True, cursor=cursor)] == ["second"]


def test_codex_rolls_back(tmp_path):
    undone = [codex("user_message", message="undone"), codex("agent_message", message="undone too")] * 2
    ending = [codex("thread_rolled_back", num_turns=2), codex("user_message", message="second")]
    assert texts(tmp_path, [*LOGS["codex"], *undone, *ending]) == [QUESTION, "second"]


def test_opencode_reverts(tmp_path):
    path = opencode_database(tmp_path / "opencode.db", {"s1": "/farm"})
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("""ALTER TABLE session ADD revert DEFAULT '{"messageID": "s1-1"}'""")
    assert [turn.text for turn in read(path, path.name, transcripts=True)] == [QUESTION]


def test_opencode_2_beside_the_sessions_of_version_1(tmp_path):
    path = opencode_database(tmp_path / "opencode.db", {"s1": "/farm"})
    refused = {"status": "error", "error": {"message": "The user rejected it with the following feedback: no saws"}}
    rows = {
        "synthetic": {"text": "injected"},
        "user": {"text": '"prune the pears"', "time": {"created": 1741946400000}},
        "assistant": {"content": [{"type": "text", "text": "Done"}, {"type": "tool", "id": "c", "state": refused}]},
        "system": {"text": "injected"},
    }
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE session_v2 AS SELECT 's2' AS id, parent_id, directory, title, time_updated FROM session;
            CREATE TABLE session_message (id, session_id, type, seq, data);"""
        )
        values = [(kind, kind, at, json.dumps(data)) for at, (kind, data) in enumerate(rows.items())]
        database.executemany("INSERT INTO session_message VALUES (?, 's2', ?, ?, ?)", values)
    turns = list(read(path, path.name, transcripts=True))
    assert [turn.text for turn in turns] == [QUESTION, ANSWER, "prune the pears", "Done", "no saws"]
    assert (turns[2].author, turns[2].thread, turns[2].created.year) == ("user", "s2", 2025)


def answered_in(host):
    if host == "claude_code":
        result = {"toolUseResult": ASKED | {"answers": {"Which tree?": "The walnut"}}}
        return [
            said(1, "assistant", [{"type": "tool_use", "id": "q", "name": "AskUserQuestion", "input": ASKED}]),
            said(2, "user", [{"type": "tool_result", "tool_use_id": "q", "content": "Answered"}], **result),
        ]
    if host == "codex":
        return [
            codex("function_call", call_id="q", name="request_user_input", arguments=json.dumps(ASKED)),
            codex("function_call_output", call_id="q", output='{"answers":{"tree":{"answers":["The walnut"]}}}'),
        ]
    if host == "copilot":
        call = {"toolCallId": "q", "name": "ask_user", "arguments": {"question": "Which tree?"}}
        result = {"toolCallId": "q", "result": {"content": "User selected: The walnut"}}
        return [
            {"type": "assistant.message", "data": {"toolRequests": [call]}},
            {"type": "tool.execution_complete", "data": result},
        ]
    if host == "gemini":
        result = [{"functionResponse": {"response": {"output": '{"answers":{"0":"The walnut"}}'}}}]
        calls = [{"id": "q", "name": "ask_user", "args": ASKED, "result": result}]
        return [LOGS["gemini"][0], {"id": "g", "type": "gemini", "toolCalls": calls}]
    state = {"status": "completed", "input": ASKED, "metadata": {"answers": [["The walnut"]]}}
    parts = [{"type": "tool", "tool": "question", "callID": "q", "state": state}]
    return [{"info": {"directory": "/farm"}, "messages": [{"info": {"role": "assistant"}, "parts": parts}]}]


@pytest.mark.parametrize("host", ["claude_code", "codex", "copilot", "gemini", "opencode"])
def test_an_answer_to_the_agent_is_a_turn_with_its_question(tmp_path, host):
    assert texts(tmp_path, answered_in(host)) == ["Which tree?\nThe walnut"]


@pytest.mark.parametrize(
    "output",
    [
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse the saw"
        "\n\nNote: The user's next message may contain a correction or preference.",
        "The user rejected this tool call. User feedback: Use the saw",
        "The user rejected permission to use this specific tool call with the following feedback: Use the saw",
    ],
)
@pytest.mark.parametrize("refused", [True, False])
def test_the_reason_for_refusing_a_tool_is_a_turn_and_a_tools_own_output_is_not(tmp_path, output, refused):
    result = {"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": refused}
    assert texts(tmp_path, [said(1, "user", [result])]) == ["Use the saw"] * refused


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[cron:7f3a Morning digest] Always send the digest to Ann.", ""),
        ("[Mon 2026-05-04 10:00 UTC] [OpenClaw heartbeat poll]", ""),
        ("System: [2026-05-04 10:00:00 UTC] Exec completed\n\nRead HEARTBEAT.md if it exists. Follow it.", ""),
        ("System: [2026-05-04 10:00:00 UTC] Gateway connected\n\nwater the pears\n[message_id: 7]", "water the pears"),
        ('<scheduled-task name="digest">Remember that it is Monday</scheduled-task>', ""),
        ("Automation: Digest\nAutomation ID: digest\n\nNever skip a day.", ""),
        ("why does [cron:digest] fail?", "why does [cron:digest] fail?"),
    ],
)
def test_what_a_host_puts_in_a_turn_is_not_spoken(text, words):
    assert spoken(text) == words


def test_a_turn_that_is_marked_as_a_programs_is_left_out(tmp_path):
    marks = ({"origin": {"kind": "task-notification"}}, {"turnOrigin": "scheduled"}, {"origin": {"kind": "human"}})
    assert texts(tmp_path, [said(at, "user", f"mark {at}", **mark) for at, mark in enumerate(marks)]) == ["mark 2"]
    goes_on = {"type": "user.message", "data": {"content": "Go on", "isAutopilotContinuation": True}}
    assert texts(tmp_path, [*LOGS["copilot"], goes_on]) == [QUESTION]
    passed_on = openclaw(9, None, "user", "from another agent", provenance={"kind": "inter_session"})
    assert texts(tmp_path, [*LOGS["openclaw"], passed_on, openclaw(10, 9, "user", "[cron:1 x] Go")]) == [QUESTION]


@pytest.mark.parametrize(
    ("host", "name"), [("openclaw", "s.jsonl.reset.2026-05-04T10-00-00.000Z"), ("codex", "s.jsonl.zst")]
)
def test_a_log_that_its_host_has_set_aside_is_still_read(tmp_path, host, name):
    data = write(tmp_path, "s.jsonl.deleted.2026", "".join(json.dumps(each) + "\n" for each in LOGS[host])).read_bytes()
    path = write(tmp_path, name, zstd().compress(data) if name.endswith(".zst") else data)
    assert (list(walk(tmp_path, transcripts=True).files), walk(tmp_path).files) == ([str(path)], {})
    assert [turn.text for turn in read(path, name, transcripts=True)] == [QUESTION, ANSWER]
