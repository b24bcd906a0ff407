"""The parsers of the hosts that keep conversations in SQLite. Such a database may be in use, and hold credentials."""

import errno
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from indexer.durable import sqlite_uri
from indexer.readers.conversations import ASSISTANT, USER, Transcript, belongs
from indexer.readers.conversations.parser import Parser, Record, at, loads, text_at, texts_of
from indexer.readers.memory_fields import as_items
from indexer.readers.source_file import UnreadableError, zstd

_WAIT_SECONDS = 0.5

_OPENCODE_SESSIONS = {"session", "session_v2"}
_OPENCLAW_EVENTS = "transcript_events"
_TABLES = (*_OPENCODE_SESSIONS, "message", "part", "session_message", _OPENCLAW_EVENTS, "session_windows")

_ARGUMENT = re.compile(r'"((?:\\"|[^"])*+)"\s*')


def conversations_in(path: Path, project: Path | None, thread: str | None) -> Iterator[Transcript]:
    """Yield the conversations that were held in `project`. `thread` chooses one, and an empty one the last."""
    with _opened(path) as database:
        # An OpenClaw database is that of one agent, and so of one workspace.
        sessions = [
            each
            for each in _sessions(database)
            if each["kept_in"] == _OPENCLAW_EVENTS or belongs(text_at(each, "directory"), project)
        ]
        if thread is not None:
            sessions = [each for each in sessions if text_at(each, "id") == thread] if thread else sessions[-1:]
        for session in sessions:
            read = _read_openclaw if session["kept_in"] == _OPENCLAW_EVENTS else _read_opencode
            yield read(database, session, path)


def folders_in(path: Path) -> list[str]:
    with _opened(path) as database:
        return [text_at(session, "directory") for session in _sessions(database)]


def _sessions(database: sqlite3.Connection) -> list[Record]:
    """List the sessions, oldest first, without those of subagents.

    Each has an `id`, a `title`, a `directory`, and the table that it is `kept_in`.
    """
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "session_v2" in tables or tables >= {"session", "message", "part"}:
        query = "SELECT *, '{0}' AS kept_in FROM {0} WHERE parent_id IS NULL ORDER BY time_updated"
        rows = (row for name in sorted(tables & _OPENCODE_SESSIONS) for row in database.execute(query.format(name)))
        # After an upgrade, a session that both versions have is read as version 2 has it.
        return list({row["id"]: dict(row) for row in rows}.values())
    if _OPENCLAW_EVENTS not in tables:
        raise UnreadableError("a database that is neither OpenCode's nor OpenClaw's")
    named = "session_windows" in tables
    titles = dict(database.execute("SELECT session_id, display_name FROM session_windows")) if named else {}
    query = "SELECT session_id, event_json, min(seq) FROM transcript_events GROUP BY session_id ORDER BY created_at"
    return [
        {"id": name, "title": titles.get(name), "directory": loads(header).get("cwd"), "kept_in": _OPENCLAW_EVENTS}
        for name, header, _ in database.execute(query)
    ]


def _about(session: Record) -> Transcript:
    return Transcript(text_at(session, "id"), text_at(session, "title"), text_at(session, "directory"))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a read-only connection on which SQLite refuses to read any table but `_TABLES`."""

    def authorise(action: int, table: str | None, *_: object) -> int:
        is_refused = action == sqlite3.SQLITE_READ and table != "sqlite_master" and table not in _TABLES
        return sqlite3.SQLITE_DENY if is_refused else sqlite3.SQLITE_OK

    # Even a reader would create a write-ahead log beside a database that nobody has open, and leave it there.
    in_use = any(os.path.exists(f"{path}-{journal}") for journal in ("wal", "journal"))
    address = f"{sqlite_uri(path.absolute())}?mode=ro&immutable={int(not in_use)}"
    try:
        with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.set_authorizer(authorise)
            yield database
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_IOERR")):
            raise OSError(errno.EBUSY, str(error)) from None  # It may pass, so what was read before is kept.
        raise UnreadableError(f"not a database of conversations that Recall can read ({error})") from None


class OpenClaw(Parser):
    """OpenClaw's sessions: events in its database, or in older versions in JSON Lines."""

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record and "cwd" in record
        return record.get("type") == "message" and "parentId" in record and bool(at(record, "message", "role"))

    def take(self, record: Record) -> None:
        message, name = record.get("message"), text_at(record, "id")
        role, content = at(message, "role"), at(message, "content")
        self.branches.add(name or str(self.line), text_at(record, "parentId"), is_prompt=role == USER)
        if record.get("type") == "session":
            self.about.id, self.about.folder = name, text_at(record, "cwd")
        elif record.get("type") == "message":
            if role == "toolResult":
                failed = bool(at(message, "isError") or at(message, "details", "exitCode"))
                self.finish(text_at(message, "toolCallId"), "\n".join(texts_of(content)), failed=failed)
            elif role in (USER, ASSISTANT):
                if role == ASSISTANT or at(message, "provenance", "kind") in (None, "external_user"):
                    self.say(role, texts_of(content), f"{self.about.id}:{name or self.line}")
                for block in as_items(content):
                    if at(block, "type") == "toolCall":
                        self.use(text_at(block, "id"), text_at(block, "name"), at(block, "arguments"))


def _read_openclaw(database: sqlite3.Connection, session: Record, path: Path) -> Transcript:
    parser, events = OpenClaw(path), []
    parser.about = _about(session)
    for row in database.execute("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (session["id"],)):
        with suppress(zstd().ZstdError, IndexError, TypeError):  # Only later versions have the column `event_zstd`.
            events.append((1, loads(row["event_json"] or zstd().decompress(row["event_zstd"]))))
    return parser.feed(events)


class OpenCode(Parser):
    """OpenCode's sessions: rows of its database, or what `opencode export` prints."""

    whole = True

    @staticmethod
    def recognises(record: Record) -> bool:
        return bool(at(record, "info", "directory")) and isinstance(record.get("messages"), list)

    def take(self, record: Record) -> None:
        info = record["info"]
        self.about = _about(info)
        if self.about.title.startswith("New session - "):
            self.about.title = ""
        self.is_delegated = bool(at(info, "parentID"))
        for message in as_items(record.get("messages")):
            # What was undone stays until the next prompt, so that it can be redone.
            if (undone := at(info, "revert", "messageID")) and undone == at(message, "info", "id"):
                break
            self._take_message(at(message, "info"), as_items(at(message, "parts")))

    def _take_message(self, info: Record, parts: list[Record]) -> None:
        self.stamp, role = at(info, "time", "created"), at(info, "role")
        # For an assistant, `summary` marks the text of a compaction.
        if role == USER or (role == ASSISTANT and not at(info, "summary")):
            said = (part for part in parts if at(part, "type") == "text" and not at(part, "synthetic"))
            self.say(role, (_as_typed(text_at(part, "text")) for part in said), text_at(info, "id"))
        for part in parts:
            if at(part, "type") == "tool":
                call, state = text_at(part, "callID") or text_at(part, "id"), at(part, "state")
                self.use(call, text_at(part, "tool") or text_at(part, "name"), at(state, "input"))
                if at(state, "status") in ("completed", "error"):
                    error = at(state, "error")
                    failed = bool(error or at(state, "metadata", "exit"))
                    given = (at(state, "output"), at(state, "content"), at(error, "message"), error)
                    output = "\n".join(next(filter(any, map(texts_of, given)), []))
                    self.finish(call, output, failed=failed, answers=at(state, "metadata", "answers"))


def _as_typed(text: str) -> str:
    """Return a prompt without the quotes that `opencode run` puts around an argument with spaces."""
    return found[1].replace('\\"', '"') if (found := _ARGUMENT.fullmatch(text)) else text


def _read_opencode(database: sqlite3.Connection, session: Record, path: Path) -> Transcript:
    messages = list((_messages if session["kept_in"] == "session" else _messages_v2)(database, session["id"]))
    info = session | {"revert": loads(session.get("revert"))}
    return OpenCode(path).feed([(1, {"info": info, "messages": messages})])


def _messages(database: sqlite3.Connection, session: str) -> Iterator[Record]:
    parts = defaultdict(list)
    query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
    for message, data in database.execute(query, (session,)):
        parts[message].append(loads(data))
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for message, created, data in database.execute(query, (session,)):
        yield {"info": loads(data) | {"id": message, "time": {"created": created}}, "parts": parts[message]}


def _messages_v2(database: sqlite3.Connection, session: str) -> Iterator[Record]:
    query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for message, kind, data in database.execute(query, (session,)):
        record = loads(data)
        parts = record.get("content") or {"type": "text", "text": record.get("text")}
        yield {"info": {"id": message, "role": kind, "time": record.get("time")}, "parts": parts}
