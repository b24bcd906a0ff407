"""One short conversation as each host and chat service stores it, amid all that must be left out."""

import json
import re
import sqlite3
from contextlib import closing

from small_files import write

QUESTION, ANSWER = "how tall is the walnut?", "Twelve metres."
AT, EPOCH = "2026-05-04T10:00:00Z", 1777888800
INJECTED = '<recalled-memories note="x">The pear is short</recalled-memories>'


def blocks(*texts, kind="text"):
    return [{"type": kind, "text": text} for text in texts]


def claude_code(folder):
    common = {"sessionId": "s1", "cwd": folder, "timestamp": AT}
    return [
        {"type": "queue-operation", "sessionId": "s1", "content": QUESTION},
        common | {"type": "user", "uuid": "u1", "message": {"content": blocks(INJECTED, QUESTION)}},
        {"type": "ai-title", "aiTitle": "Walnuts", "sessionId": "s1"},
        common | {"type": "assistant", "uuid": "u2", "message": {"content": blocks(ANSWER)}},
    ]


def codex(folder):
    payloads = [
        ("session_meta", {"id": "s1", "cwd": folder, "source": "cli"}),
        ("response_item", {"type": "message", "role": "developer", "content": blocks("injected", kind="input_text")}),
        ("event_msg", {"type": "user_message", "message": f"# Context\n## My request for Codex:\n{QUESTION}"}),
        (
            "response_item",
            {"type": "function_call", "name": "shell", "arguments": '{"command": ["ls"]}', "call_id": "c"},
        ),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": "theodolite"}),
        (
            "event_msg",
            {"type": "item_completed", "item": {"type": "AgentMessage", "content": blocks(ANSWER, kind="Text")}},
        ),
        ("compacted", {"message": "a summary"}),
    ]
    return [{"timestamp": AT, "type": kind, "payload": payload} for kind, payload in payloads]


def copilot(folder):
    events = [
        ("session.start", {"sessionId": "s1", "context": {"cwd": folder}}),
        ("user.message", {"content": QUESTION, "transformedContent": f"injected {QUESTION}"}),
        ("assistant.message", {"content": "", "toolRequests": [{"toolCallId": "c", "name": "bash", "arguments": {}}]}),
        ("tool.execution_complete", {"toolCallId": "c", "success": True, "result": {"content": "theodolite"}}),
        ("assistant.message", {"content": "a subagent's report", "parentToolCallId": "c"}),
        ("assistant.message", {"content": ANSWER}),
    ]
    return [{"type": kind, "data": data, "id": f"e{at}", "timestamp": AT} for at, (kind, data) in enumerate(events)]


def openclaw(folder):
    envelope = 'Conversation info (untrusted metadata):\n```json\n{"sender": "7"}\n```\n\n'
    messages = [
        {"role": "user", "content": f"{INJECTED}\n{envelope}{QUESTION}"},
        {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "exec", "arguments": {}}]},
        {"role": "toolResult", "toolCallId": "c", "content": blocks("theodolite")},
        {"role": "assistant", "content": blocks(ANSWER)},
        {"role": "assistant", "content": blocks("NO_REPLY")},
    ]
    events = [
        {"type": "message", "id": f"m{at}", "parentId": None, "timestamp": AT, "message": message}
        for at, message in enumerate(messages)
    ]
    return [{"type": "session", "id": "s1", "cwd": folder}, *events, {"type": "compaction", "summary": "a summary"}]


GEMINI = [
    {"sessionId": "s1", "projectHash": "ab", "kind": "main"},
    {"id": "g0", "type": "user", "content": [{"text": "<session_context>a tree</session_context>"}]},
    {"id": "g1", "timestamp": AT, "type": "user", "content": [{"text": f"<hook_context>x</hook_context>\n{QUESTION}"}]},
    {"id": "g2", "timestamp": AT, "type": "gemini", "content": "Twelve", "thoughts": [{"description": "hm"}]},
    {"id": "g3", "type": "user", "content": [{"functionResponse": {"response": {"output": "theodolite"}}}]},
    {"id": "g2", "timestamp": AT, "type": "gemini", "content": ANSWER},
    {"$set": {"summary": "Walnuts"}},
]
CURSOR = [
    {
        "role": "user",
        "message": {"content": blocks(f"<rules>be brief</rules>\n<user_query>\n{QUESTION}\n</user_query>")},
    },
    {
        "role": "assistant",
        "message": {"content": [*blocks(ANSWER), {"type": "tool_use", "name": "Shell", "input": {}}]},
    },
    {"type": "turn_ended"},
]
LOGS = {"gemini": GEMINI, "cursor": CURSOR} | {
    host.__name__: host("/farm/orchard") for host in (claude_code, codex, copilot, openclaw)
}


def _node(name, parent, role, *parts, **more):
    message = {"author": {"role": role}, "content": {"content_type": "text", "parts": list(parts)}} | more
    return {name: {"id": name, "parent": parent, "message": message}}


CHATGPT = [
    {
        "title": "Walnuts",
        "create_time": float(EPOCH),
        "mapping": {"root": {"id": "root", "parent": None, "message": None}}
        | _node("n0", "root", "user", "my profile", metadata={"is_visually_hidden_from_conversation": True})
        | _node("n1", "n0", "user", {"content_type": "image_asset_pointer"}, QUESTION)
        | _node("n2", "n1", "assistant", "search(walnut)", recipient="web")
        | _node("n3", "n2", "tool", "theodolite")
        | _node("n4", "n3", "assistant", 'Twelve \ue200entity\ue202["unit","metres"]\ue201.\ue200cite\ue202turn0\ue201')
        | _node("n5", "n0", "user", "a question that was edited away"),
        "current_node": "n4",
        "conversation_id": "s1",
    }
]
CLAUDE_AI = [
    {
        "uuid": "s1",
        "name": "Walnuts",
        "created_at": AT,
        "chat_messages": [
            {"uuid": "m1", "sender": "human", "text": QUESTION, "attachments": [{"extracted_content": "a file"}]},
            {"uuid": "m2", "sender": "assistant", "text": "an answer that was retried", "parent_message_uuid": "m1"},
            {
                "uuid": "m3",
                "sender": "assistant",
                "text": f"hm {ANSWER}",
                "content": [{"type": "thinking", "thinking": "hm"}, *blocks(ANSWER)],
                "parent_message_uuid": "m1",
            },
        ],
    }
]


def opencode_database(path, folders):
    """Write a database with the conversation once for each session id in `folders`, and a subagent's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS account (token);
            CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, title, time_updated);
            CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, data);"""
        )
        rows = [(name, None, folder) for name, folder in folders.items()]
        for at, (name, parent, folder) in enumerate([*rows, (f"{rows[0][0]}-child", rows[0][0], rows[0][2])]):
            database.execute("INSERT INTO session VALUES (?, ?, ?, 'Walnuts', ?)", (name, parent, folder, at))
            user = [*blocks(f'"{QUESTION}"'), {"type": "text", "text": "injected", "synthetic": True}]
            assistant = [{"type": "tool", "tool": "bash", "state": {"output": "theodolite"}}, *blocks(ANSWER)]
            for number, (role, parts) in enumerate([("user", user), ("assistant", assistant)]):
                message = f"{name}-{number}"
                database.execute(
                    "INSERT INTO message VALUES (?, ?, ?, ?)", (message, name, EPOCH * 1000, json.dumps({"role": role}))
                )
                database.executemany(
                    "INSERT INTO part VALUES (?, ?, ?, ?)",
                    [(n, message, name, json.dumps(part)) for n, part in enumerate(parts)],
                )
    return path


def openclaw_database(path, compress=None, folder="/farm/orchard"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, created_at);
            CREATE TABLE session_windows (session_id, display_name);
            INSERT INTO session_windows VALUES ('s1', 'Walnuts');
            INSERT INTO transcript_events VALUES ('s1', 99, NULL, x'00ff', 0);"""
        )
        for seq, event in enumerate(map(json.dumps, openclaw(folder))):
            stored = (None, compress(event.encode())) if compress and seq else (event, None)
            database.execute("INSERT INTO transcript_events VALUES ('s1', ?, ?, ?, 0)", (seq, *stored))
    return path


def write_home(home, folder, session="11111111-2222-4333-8444-555555555555"):
    """Leave a conversation held in `folder` wherever a host keeps one, and return the places that a user names."""
    slug, folder = re.sub(r"\W|_", "-", str(folder)), str(folder)
    logs = {
        f".claude/projects/{slug}": (f"{session}.jsonl", claude_code(folder)),
        ".codex/sessions": (f"2026/05/04/rollout-{session}.jsonl", codex(folder)),
        f".gemini/tmp/{slug}/chats": (f"session-{session}.jsonl", GEMINI),
        ".copilot/session-state": (f"{session}/events.jsonl", copilot(folder)),
        f".cursor/projects/{slug[1:]}/agent-transcripts": (f"{session}/{session}.jsonl", CURSOR),
        f".openclaw/agents/{slug}/sessions": (f"{session}.jsonl", openclaw(folder)),
    }
    for place, (name, records) in logs.items():
        write(home, f"{place}/{name}", records)
    write(home, ".gemini/projects.json", {"projects": {folder: slug}})
    write(home, f".copilot/session-state/{session}/plan.md", "A plan for the theodolite")
    return [
        *(home / place for place in logs),
        opencode_database(home / ".local/share/opencode/opencode.db", {session: folder}),
        openclaw_database(home / f".openclaw/agents/{slug}/agent/openclaw-agent.sqlite", folder=folder),
    ]
