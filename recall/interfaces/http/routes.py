"""Each operation calls the method of `Recall` that has its name, and returns what `--json` would print.

An agent's token has an agent's rights: it sees nothing private, and can neither approve, erase nor export.
A request's body may have 4 MiB.
"""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request

from indexer.errors import NotAllowedError, UsageError
from indexer.memory import Memory
from indexer.redaction import Destination, Scanned
from recall.arguments import moment
from recall.context.pack import Pack
from recall.health.status import Status
from recall.interfaces.http import bodies
from recall.interfaces.http.bodies import MOST_ITEMS, MOST_QUERY_CHARS, MOST_SKIPPED, Name, Time
from recall.interfaces.http.calls import CallersMemory
from recall.interfaces.http.endpoints import endpoint, router
from recall.memories.consolidation import Consolidation
from recall.memories.exporting import Export
from recall.memories.forgetting import Erased
from recall.memories.importing import ImportReport
from recall.memories.metrics import Measurement
from recall.results import (
    Details,
    Failure,
    Finding,
    IndexReport,
    Learned,
    LoggedRecall,
    Mode,
    Saved,
    SearchResult,
    Sources,
    Tuning,
)

__all__ = ["router"]

Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS)]
Offset = Annotated[int, Query(ge=0, le=MOST_SKIPPED)]
Several = Annotated[list[Name] | None, Query(max_length=100, description="Repeat it for several.")]


async def _filters(
    category: Several = None,
    tags: Several = None,
    files: Several = None,
    where: Annotated[Name | None, Query(description='Conditions on metadata, as JSON: {"plan": "pro"}.')] = None,
    thread: Name | None = None,
    author: Name | None = None,
    since: Time | None = None,
    before: Time | None = None,
    scope: Literal["all", "project", "global"] = "all",
) -> dict[str, Any]:
    try:
        conditions = None if where is None else json.loads(where)
    except (ValueError, RecursionError):
        raise UsageError('`where` is not JSON; give an object such as {"plan": "pro"}') from None
    return {
        "category": category or (), "tags": tags or (), "files": files or (), "where": conditions,
        "thread": thread, "author": author, "since": since, "before": before, "scope": scope,
    }  # fmt: skip


async def _content(request: Request) -> bytes:
    return await request.body()


Filters = Annotated[dict[str, Any], Depends(_filters)]


# Reading


@endpoint("GET", "/search")
def search(
    memory: CallersMemory,
    query: Annotated[str, Query(max_length=MOST_QUERY_CHARS)],
    filters: Filters,
    limit: Limit = 10,
    mode: Mode = "hybrid",
    now: Time | None = None,
    all: bool = False,
    decay: bool = True,
    explain: bool = False,
    expand: bool = False,
) -> SearchResult:
    """The memories that best answer a query."""
    return memory.search(
        query, limit, mode, moment(now, "now"), all=all, decay=decay, explain=explain, expand=expand, **filters
    )


@endpoint("POST", "/context")
def context(memory: CallersMemory, body: bodies.Task) -> Pack:
    """What an agent should know for a task, or without one an orientation."""
    given: dict[str, Any] = body.given() | {"now": moment(body.now, "now")}
    return memory.context(**given)


@endpoint("GET", "/memories")
def list_(
    memory: CallersMemory,
    filters: Filters,
    status: Literal["active", "proposed", "superseded", "archived", "expired", "all"] = "active",
    key: Name | None = None,
    source: Name | None = None,
    pinned: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[Memory]:
    """Memories, newest first."""
    return memory.list(status=status, key=key, source=source, pinned=pinned, limit=limit, offset=offset, **filters)


@endpoint("GET", "/memories/{id:path}")
def get(memory: CallersMemory, id: Name, around: Annotated[int, Query(ge=0, le=100)] = 0) -> Details:
    """One memory with its history and backlinks, or of PATH:LINE that section."""
    return memory.get(id, around=around)


@endpoint("GET", "/timeline")
def timeline(memory: CallersMemory) -> list[Learned]:
    """How many memories date from each day, by category, source and status."""
    return memory.timeline()


# Writing


@endpoint("POST", "/memories")
def add(memory: CallersMemory, body: bodies.NewMemory) -> Saved:
    """Remember a text. A repeat returns the memory that has it."""
    return memory.add(**body.given())


@endpoint("POST", "/batch")
def add_many(memory: CallersMemory, body: bodies.Batch) -> list[Saved]:
    """Remember several in one transaction. If one is refused, none is kept."""
    return memory.add_many(each if isinstance(each, str) else each.given() for each in body.memories)


@endpoint("PATCH", "/memories/{id:path}")
def edit(memory: CallersMemory, id: Name, body: bodies.Change) -> Saved:
    """Change what is given: a text, a field or a state."""
    return memory.edit(id, **body.given())


@endpoint("DELETE", "/memories/{id:path}")
def forget(memory: CallersMemory, id: Name) -> Erased:
    """Remove a memory for good."""
    return memory.forget(id)


@endpoint("POST", "/capture")
def capture(memory: CallersMemory, body: bodies.Chat) -> list[Memory]:
    """Propose the decisions, preferences and to-dos in a text or a list of chat messages."""
    return memory.capture(body.conversation)


@endpoint("POST", "/capture/failure")
def capture_failure(memory: CallersMemory, body: bodies.FailureLog) -> Failure | None:
    """Count the failure in a log, and return what is known of it."""
    return memory.capture_failure(**body.given())


@endpoint("POST", "/metric")
def metric(memory: CallersMemory, body: bodies.Metric) -> Measurement:
    """Compare a value with its baseline."""
    return memory.metric(**body.given())


@endpoint("GET", "/review")
def waiting(memory: CallersMemory) -> list[Memory]:
    """The proposals and rules that wait for review."""
    return memory.review()


@endpoint("POST", "/review")
def review(memory: CallersMemory, body: bodies.Decisions) -> list[Memory]:
    """Accept and reject proposals and rules, and return those that still wait."""
    return memory.review(**body.given())


@endpoint("POST", "/consolidate")
def consolidate(memory: CallersMemory, apply: bool = False) -> Consolidation:
    """Report duplicates, contradictions and what is stale. `apply` archives what is safe to."""
    return memory.consolidate(apply=apply)


# Sharing


@endpoint("GET", "/export")
def export(
    memory: CallersMemory,
    format: Literal["jsonl", "envelope"] = "jsonl",
    destination: Destination = "local",
    own: bool = False,
) -> Export:
    """Every memory that may go to a destination."""
    return memory.export(format, destination=destination, own=own)


@endpoint("POST", "/import", requestBody={"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}})
def import_(memory: CallersMemory, content: Annotated[bytes, Depends(_content)], dry_run: bool = False) -> ImportReport:
    """Copy in the memories of the file that is the request's body."""
    return memory.import_(content, dry_run=dry_run)


@endpoint("POST", "/redact")
def redact(memory: CallersMemory, body: bodies.Unredacted) -> Scanned:
    """Mask the secrets in a text."""
    return memory.redact(body.text, body.destination)


# Recalls


@endpoint("GET", "/recalls")
def recalls(memory: CallersMemory, limit: Limit = 100, offset: Offset = 0) -> list[LoggedRecall]:
    """What agents were told, newest first."""
    return memory.recalls()[offset : offset + limit]


@endpoint("PUT", "/recalls/{id}/mark")
def mark(memory: CallersMemory, id: Name, body: bodies.NewMark) -> LoggedRecall:
    """Say how good a recall was. A verdict of null takes the mark back."""
    return memory.mark(id, body.verdict, wanted=body.wanted)


@endpoint("GET", "/prompt-set")
def prompt_set(memory: CallersMemory) -> list[dict[str, Any]]:
    """The marked recalls, as the lines of a file for `recall-eval prompts`."""
    return memory.prompt_set()


@endpoint("GET", "/tuning")
def tuning(memory: CallersMemory) -> Tuning:
    """The store's threshold, and the one that the marks suggest."""
    return memory.tuning()


@endpoint("PATCH", "/tuning")
def tune(memory: CallersMemory, body: bodies.Settings) -> Tuning:
    """Set the store's threshold, or whether hooks' prompts are kept."""
    return memory.tuning(**body.given())


# The store


@endpoint("GET", "/namespaces")
def namespaces(memory: CallersMemory) -> list[str]:
    """The names of the store's namespaces."""
    return memory.namespaces()


@endpoint("DELETE", "/namespaces/{name:path}")
def drop_namespace(memory: CallersMemory, name: Name) -> bool:
    """Erase a namespace, and return whether there was one."""
    return memory.drop_namespace(name)


@endpoint("POST", "/index")
def index(memory: CallersMemory) -> IndexReport:
    """Catch up with the store's sources. Only the command and the library can name a new one."""
    return memory.index()


@endpoint("GET", "/sources")
def sources(memory: CallersMemory) -> Sources:
    """The files and folders that the store reads."""
    return memory.sources()


@endpoint("GET", "/status")
def status(memory: CallersMemory) -> Status:
    """What the store holds."""
    return memory.status()


@endpoint("GET", "/doctor")
def doctor(memory: CallersMemory) -> list[Finding]:
    """What is wrong, if anything, each finding with its remedy."""
    return memory.doctor()


@dataclass(frozen=True)
class AgentToken:
    token: str


@endpoint("GET", "/agent-token")
def agent_token(memory: CallersMemory, request: Request) -> AgentToken:
    """The token to give to an agent."""
    if not request.state.is_owner:
        raise NotAllowedError("an agent cannot read tokens; ask the user")
    return AgentToken(request.app.state.tokens.agent)
