"""Reads memories and chunks from the catalog."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

from indexer.catalog.database import Database, as_list
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import IN_LIST, MEMORIES, STATUS, Filter
from indexer.errors import DamagedIndexError, Notice
from indexer.memory import CLOCK_SLACK, DateSource, Memory, format_time
from indexer.text.chunking import Chunk

_DAMAGED = "a record in the index is damaged; run `recall reindex`"

_LINE = "coalesce(json_extract(m.record, '$.line'), 1)"


class Stored(NamedTuple):
    """A memory as it stands now, with its place in the catalog."""

    memory: Memory
    number: int
    ref: str
    own: bool
    successor: str | None


class Facts(NamedTuple):
    """What ranking needs to know of a candidate, all of it cheap to read."""

    number: int
    chunks: int
    """How many passages it has. A chunk for each of its cues follows them."""
    cues: int
    category: str
    created: float
    refreshed: float
    """When it was last known to be true."""
    pinned: bool
    thread: str | None
    position: int
    author: str | None
    own: bool
    date_source: DateSource | None
    id: str

    @property
    def cue_chunks(self) -> range:
        return range(self.number + self.chunks, self.number + self.chunks + self.cues)


_CUES = "coalesce(json_array_length(m.record, '$.when'), 0)"
_FACTS = f"""m.number, m.chunks - {_CUES}, {_CUES}, m.category, m.created,
    max(m.created, coalesce(m.last_seen, m.created), coalesce(s.confirmed, m.created)),
    coalesce(s.pinned, m.pinned), m.thread, m.position, m.author,
    (SELECT own FROM files WHERE key = m.file), json_extract(m.record, '$.date_source'), m.id"""


def admitted(catalog: Database, where: Filter, numbers: Iterable[int]) -> list[Facts]:
    """Return those of the numbered memories that pass the filter."""
    condition, arguments = where.sql()
    query = f"""SELECT {_FACTS} FROM json_each(?) wanted CROSS JOIN {MEMORIES}
                WHERE m.number = wanted.value AND {_unindexed(condition)}"""
    return list(map(Facts._make, catalog.execute(query, as_list(numbers), *arguments)))


def all_admitted(catalog: Database, where: Filter, limit: int) -> list[int]:
    condition, arguments = where.sql()
    return catalog.column(f"SELECT m.number FROM {MEMORIES} WHERE {condition} LIMIT ?", *arguments, limit)


def newest(catalog: Database, where: Filter, limit: int) -> list[int]:
    condition, arguments = where.sql()
    query = f"SELECT m.number FROM {MEMORIES} WHERE {condition} ORDER BY m.created DESC LIMIT ?"
    return catalog.column(query, *arguments, limit)


class Sampled(NamedTuple):
    memory: int
    path: str
    own: bool
    heading: str
    text: str


def sample(catalog: Database, where: Filter, count: int) -> list[Sampled]:
    """Return about so many evenly spread passages, less those that do not pass the filter."""
    condition, arguments = where.sql()
    numbers = range(1, catalog.next_chunk, max(1, catalog.next_chunk // count))
    query = f"""SELECT DISTINCT m.number, f.path, f.own, c.heading, c.text FROM json_each(?) wanted
                CROSS JOIN chunks c ON c.number = (SELECT min(number) FROM chunks WHERE number >= wanted.value)
                CROSS JOIN {MEMORIES} CROSS JOIN files f ON f.key = m.file
                WHERE m.number = c.memory AND {_unindexed(condition)}"""
    return list(map(Sampled._make, catalog.execute(query, as_list(numbers), *arguments)))


def near(catalog: Database, turns: Iterable[tuple[str, int]], reach: int) -> list[int]:
    """Return the memories within `reach` of each (thread, position)."""
    return catalog.column(
        """SELECT DISTINCT number FROM json_each(?1) turn CROSS JOIN memories
           WHERE thread = json_extract(turn.value, '$[0]') AND position
           BETWEEN json_extract(turn.value, '$[1]') - ?2 AND json_extract(turn.value, '$[1]') + ?2""",
        as_list(turns),
        reach,
    )


def load(catalog: Database, numbers: Iterable[int]) -> list[Stored]:
    """Return the numbered memories, in the order of `numbers`."""
    numbers = list(numbers)
    found = {stored.number: stored for stored in _select(catalog, f"m.number {IN_LIST}", [as_list(numbers)])}
    return [found[number] for number in numbers if number in found]


def listing(catalog: Database, where: Filter, limit: int | None = None) -> Iterator[Stored]:
    """Yield the memories that pass the filter, newest first. What is dated after `where.valid_at` comes last."""
    condition, arguments = where.sql()
    horizon = (where.valid_at + CLOCK_SLACK).timestamp() if where.valid_at else float("inf")
    order = "ORDER BY m.created DESC, m.number DESC LIMIT ?"
    found = (
        _select(catalog, f"{condition} AND m.created {side} ? {order}", [*arguments, horizon, limit or -1])
        for side in ("<=", ">")
    )
    return islice(chain.from_iterable(found), limit)


def misdating(memory: Memory) -> str:
    """Return the warning for a memory that is dated in the future."""
    return f"it is dated in the future, {memory.created:%Y-%m-%d}, so it does not count as recent; correct a slip"


def misdated_notes(catalog: Database, limit: int) -> list[Notice]:
    future = listing(catalog, Filter(since=datetime.now(UTC) + CLOCK_SLACK), limit)
    return [Notice(each.memory.path, misdating(each.memory)) for each in future]


def end_of_thread(catalog: Database, thread: str) -> datetime | None:
    """Return when the latest of Recall's own active memories in a thread expires, if it does."""
    end = catalog.value(
        f"""SELECT valid_until FROM memories m INDEXED BY memories_thread_time
            LEFT JOIN overrides s ON s.memory = m.number
            WHERE thread = ? AND {STATUS} = 'active' AND (valid_until IS NULL OR valid_until > ?)
            ORDER BY created DESC, number DESC LIMIT 1""",
        own_ref(thread),
        datetime.now(UTC).timestamp(),
    )
    return datetime.fromtimestamp(end, UTC) if end else None


def latest_of_key(catalog: Database, key: str, other_than: str) -> float | None:
    """Return the latest date among Recall's own values of a key, whatever their status."""
    query = """SELECT max(created) FROM memories m INDEXED BY memories_key JOIN files f ON f.key = m.file
               WHERE m.key = ? AND f.own AND id != ?"""
    latest: float | None = catalog.value(query, key, other_than)
    return latest


def by_id(catalog: Database, memory_id: str, *, copies: bool = False) -> list[Stored]:
    found = list(_select(catalog, "m.id = ? AND (? OR NOT m.is_copy)", [memory_id, copies]))
    return found or _parts(catalog, "id", memory_id)


def by_refs(catalog: Database, refs: Iterable[str]) -> list[Stored]:
    return list(_select(catalog, f"m.ref {IN_LIST} ORDER BY m.is_copy DESC", [as_list(refs)]))


def in_file(catalog: Database, key: str) -> list[Stored]:
    """Return all of a file's memories, copies too."""
    return list(_select(catalog, "m.file = ?", [key]))


def only_in_file(catalog: Database, key: str) -> list[Stored]:
    """Return a file's memory, if it has exactly one."""
    found = list(_select(catalog, "m.file = ? LIMIT 2", [key]))
    return found if len(found) == 1 else []


def by_content(catalog: Database, content_hash: str) -> list[Stored]:
    found = list(_select(catalog, "m.content_hash = ? AND NOT m.is_copy", [content_hash]))
    return found + _parts(catalog, "content_hash", content_hash)


def by_label(catalog: Database, kind: str, values: Iterable[str]) -> list[Stored]:
    """Return the memories with a "tag", "file", "alias", "link", "name", "supersedes" or "thread" among `values`."""
    condition = f"m.number IN (SELECT memory FROM labels WHERE kind = ? AND value {IN_LIST}) AND NOT m.is_copy"
    return list(_select(catalog, condition, [kind, as_list(values)]))


def cited_paths(catalog: Database) -> list[str]:
    """Return the paths that memories list as their files, or have noted in `cites`."""
    return catalog.column(
        """SELECT value FROM labels WHERE kind = 'file' UNION
           SELECT substr(value, 1, instr(value, '|') - 1) FROM memories, json_each(record, '$.cites')
           WHERE file IN (SELECT key FROM files WHERE own)"""
    )


def as_written(catalog: Database, number: int) -> Memory:
    """Return a memory as its file had it, ignoring the ledger."""
    query = "SELECT record, coalesce(m.text, c.text) FROM memories m JOIN chunks c USING (number) WHERE number = ?"
    record, text = catalog.execute(query, number).fetchone()
    return _memory(record, text=text)


def chunks(catalog: Database, numbers: Iterable[int]) -> dict[int, Chunk]:
    query = f"SELECT number, hash, heading, text, line FROM chunks WHERE number {IN_LIST}"
    rows = [(number, stored, Chunk(*rest)) for number, stored, *rest in catalog.execute(query, as_list(numbers))]
    if any(chunk.hash != stored for _, stored, chunk in rows):
        raise DamagedIndexError(_DAMAGED)
    return {number: chunk for number, _, chunk in rows}


def _parts(catalog: Database, column: Literal["id", "content_hash"], value: str) -> list[Stored]:
    """Return parts of memories as if they were memories. Each has the number and the status of its whole."""
    rows = catalog.execute(f"SELECT memory, ref, record, text FROM parts WHERE {column} = ? GROUP BY ref", value)
    return [
        whole._replace(ref=ref, memory=_memory(record, text=text, status=whole.memory.status))
        for number, ref, record, text in rows.fetchall()
        for whole in load(catalog, [number])
    ]


def _memory(record: str, **current: Any) -> Memory:
    return Memory.from_json(json.loads(record) | current)


def _unindexed(condition: str) -> str:
    """Stop SQLite from walking a label's whole list once for each candidate."""
    return condition.replace("m.number IN", "+m.number IN")


def _select(catalog: Database, condition: str, arguments: list[object]) -> Iterator[Stored]:
    rows = catalog.execute(
        f"""SELECT m.number, m.ref, f.own, s.successor, {STATUS}, coalesce(s.pinned, m.pinned), s.confirmed,
                m.content_hash, m.record, coalesce(m.text, c.text)
            FROM {MEMORIES} CROSS JOIN files f ON f.key = m.file CROSS JOIN chunks c ON c.number = m.number
            WHERE {condition}""",
        *arguments,
    )
    for number, ref, own, successor, status, pinned, confirmed, content_hash, record, text in rows:
        current: dict[str, Any] = {"text": text, "status": status, "pinned": bool(pinned)}
        if confirmed:
            current["last_seen"] = format_time(datetime.fromtimestamp(confirmed, UTC))
        try:
            memory = _memory(record, **current)
        except (ValueError, TypeError) as error:
            raise DamagedIndexError(_DAMAGED) from error
        if memory.content_hash != content_hash:  # SQLite notices no damage within a long text.
            raise DamagedIndexError(_DAMAGED)
        yield Stored(memory, number, ref, bool(own), successor)


def at_line(catalog: Database, file: str, line: int) -> int | None:
    """Return the memory of a file that a line lies in. What comes before its first memory counts to that."""
    query = f"SELECT number FROM memories m WHERE file = ?1 ORDER BY {_LINE} > ?2, abs({_LINE} - ?2), number LIMIT 1"
    number: int | None = catalog.value(query, file, line)
    return number


def beside(catalog: Database, number: int, where: Filter, count: int) -> tuple[list[int], list[int]]:
    """Return up to `count` memories before this one, and after it, in its thread or else in its file."""
    thread, file = catalog.execute("SELECT thread, file FROM memories WHERE number = ?", number).fetchone()
    group, order = ("m.thread", "m.position, m.created") if thread else ("m.file", _LINE)
    condition, arguments = where.sql()
    numbers = catalog.column(
        f"SELECT m.number FROM {MEMORIES} WHERE {group} = ? AND (m.number = ? OR {condition}) ORDER BY {order}, 1",
        *(thread or file, number, *arguments),
    )
    at = numbers.index(number)
    return numbers[max(0, at - count) : at], numbers[at + 1 : at + 1 + count]
