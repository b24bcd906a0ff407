"""Gives the user's language model a task, checks its reply, and keeps a record of what that has cost."""

import json
import sqlite3
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from types import GenericAlias
from typing import Any, TypeVar

from indexer.endpoint import BadReplyError, Endpoint, EndpointError, Reply
from indexer.memory import Memory
from indexer.store.store import Store
from recall.results import day_of
from recall.stores.workspace import Workspace

T = TypeVar("T")

MAX_FACT_CHARS = 600
"""A longer memory says more than one thing, so no single fact replaces it."""

_PROMPTS = Path(__file__).parent / "data" / "llm.toml"
NEEDS_MODEL = "this needs a language model; set RECALL_LLM_URL and RECALL_LLM_MODEL, or give `Recall` an `llm`"
# It holds counts, hashes and ids, and never text.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS calls (task TEXT PRIMARY KEY, calls INTEGER, input_tokens INTEGER, output_tokens INTEGER);
CREATE TABLE IF NOT EXISTS done (hash TEXT PRIMARY KEY, outcome TEXT NOT NULL) WITHOUT ROWID;
"""
_COUNT = """INSERT INTO calls VALUES (?1, 1, ?2, ?3) ON CONFLICT DO UPDATE
            SET calls = calls + 1, input_tokens = input_tokens + ?2, output_tokens = output_tokens + ?3"""


@dataclass
class Verdict:
    fact: int  # The facts, and the memories near each, are numbered from 1.
    repeats: int | None
    replaces: list[int]


def has_model(workspace: Workspace) -> bool:
    return bool(workspace.models.llm or Endpoint.named("llm"))


def consult(workspace: Workspace, task: str, data: dict[str, Any], shape: type[T]) -> T:
    """Do a task of `data/llm.toml`. `data` must hold nothing private; it is redacted here, and so is the reply."""
    from pydantic import TypeAdapter

    store, adapter = workspace.nearest_store, TypeAdapter(shape)
    prompts = tomllib.loads(_PROMPTS.read_text("utf-8"))
    content = json.dumps(_redacted(data, store), ensure_ascii=False, separators=(",", ":"))
    messages = [
        {"role": "system", "content": f"{prompts[task]}\n\n{prompts['all']}"},
        {"role": "user", "content": content},
    ]
    try:
        if llm := workspace.models.llm:
            reply = Reply(str(llm(messages)))
        elif endpoint := Endpoint.named("llm"):
            reply = endpoint.chat(messages, adapter.json_schema())
        else:
            raise EndpointError(NEEDS_MODEL)
    except EndpointError as error:
        raise type(error)(store.redactor.text(str(error))) from None
    except Exception as error:  # A caller's own function may raise anything.
        raise EndpointError(store.redactor.text(f"the language model failed ({error!r}); check it")) from error
    with suppress(sqlite3.Error), _records(store) as db:  # A store that cannot be written can still be asked.
        db.execute(_COUNT, (task, reply.input_tokens, reply.output_tokens))
    text = reply.text.rpartition("</think>")[2]
    try:
        return adapter.validate_python(_redacted(json.loads(text[text.find("{") : text.rfind("}") + 1]), store))
    except (ValueError, RecursionError):
        if reply.is_cut_short:
            raise BadReplyError("the language model's reply was cut short; give it a longer context") from None
        raise BadReplyError("the language model's reply is not the JSON that was asked for; try a larger one") from None


def ask_for(workspace: Workspace, task: str, data: dict[str, Any], name: str, item: type[T]) -> list[T]:
    """Do a task whose reply is a list under one `name`."""
    shape = make_dataclass(name.title(), [(name, GenericAlias(list, item))])
    return list(getattr(consult(workspace, task, data, shape), name))


def judge(workspace: Workspace, facts: Sequence[tuple[Memory, Sequence[Memory]]]) -> list[Verdict | None]:
    """Compare each fact with the memories near it, in one call. None stands for a fact without a verdict."""

    def shown(memory: Memory) -> dict[str, object]:
        text = "\n".join(filter(None, (memory.title, memory.text[:MAX_FACT_CHARS])))
        by = {"author": memory.author} if memory.author else {}
        return {"date": memory.created and day_of(memory.created).isoformat(), **by, "text": text}

    listed = [
        {"fact": number, **shown(fact), "near": [{"memory": at, **shown(each)} for at, each in enumerate(near, 1)]}
        for number, (fact, near) in enumerate(facts, 1)
        if near
    ]
    verdicts = ask_for(workspace, "compare", {"facts": listed}, "verdicts", Verdict) if listed else []
    by_fact = {each.fact: each for each in verdicts}
    return [_checked(by_fact[at], *each) if at in by_fact else None for at, each in enumerate(facts, 1)]


def _checked(verdict: Verdict, fact: Memory, near: Sequence[Memory]) -> Verdict:
    def can_go(old: Memory) -> bool:
        is_later = old.created and fact.created and old.created > fact.created
        return len(old.text) <= MAX_FACT_CHARS and old.status != "archived" and not is_later

    replaces = [at for at, old in enumerate(near, 1) if at in verdict.replaces and can_go(old)]
    is_repeat = verdict.repeats in range(1, len(near) + 1) and verdict.repeats not in replaces
    return Verdict(verdict.fact, verdict.repeats if is_repeat else None, replaces)


def _redacted(value: Any, store: Store) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, store) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, store) for each in value]
    return store.redactor.text(value) if isinstance(value, str) else value


@contextmanager
def _records(store: Store) -> Iterator[sqlite3.Connection]:
    """Open the record of calls, and of the work that is done and must not be paid for again."""
    with closing(sqlite3.connect(store.layout.state / "llm.db", timeout=20)) as db, db:
        db.executescript(_SCHEMA)
        yield db


def usage(store: Store) -> dict[str, int]:
    """Count the calls to a language model, their tokens, and the parts of conversations that wait for one."""
    if not (store.layout.state / "llm.db").exists():
        return {}
    with _records(store) as db:
        totals = db.execute("SELECT total(calls), total(input_tokens), total(output_tokens) FROM calls").fetchone()
    counts = (*map(int, totals), len(list(store.layout.unread.glob("*.jsonl"))))
    return dict(zip(("calls", "input_tokens", "output_tokens", "waiting"), counts, strict=True))


def outcome_of(store: Store, work: str) -> Any:
    """Return what was recorded of the work with this hash, or None."""
    with _records(store) as db:
        row = db.execute("SELECT outcome FROM done WHERE hash = ?", (work,)).fetchone()
    return json.loads(row[0]) if row else None


def record_outcome(store: Store, work: str, outcome: object) -> None:
    with _records(store) as db:
        db.execute("INSERT OR REPLACE INTO done VALUES (?, ?)", (work, json.dumps(outcome)))
