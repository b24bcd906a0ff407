"""Each operation calls the method of `Recall` that has its name, and returns what `--json` would print.

An agent's token has an agent's rights: it sees nothing private, and can neither approve, erase nor export.
A request's body may have 4 MiB.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, Request
from pydantic import Field

from indexer.errors import NotAllowedError
from indexer.memory import Memory
from indexer.redaction import Destination, Scanned
from recall import results
from recall.api import Recall
from recall.context.items import Pack
from recall.health import Status
from recall.interfaces.http.endpoints import (
    MOST_ITEMS,
    Body,
    CallersMemory,
    Name,
    Text,
    body_of,
    endpoint,
    route,
    router,
)
from recall.memories.consolidation import Consolidation
from recall.memories.exchange import Export, ImportReport
from recall.memories.forgetting import Erased
from recall.memories.metrics import Measurement
from recall.operations import Filters, parameters
from recall.results import LoggedRecall, Saved, Verdict

__all__ = ["router"]

_NewMemory: Any = body_of("NewMemory", parameters(Recall.add).values())


class Batch(Body):
    memories: Annotated[list[_NewMemory | Text], Field(max_length=MOST_ITEMS)]


class NewMark(Body):
    verdict: Verdict | None
    wanted: Annotated[Name, Field(description="The memory that was useful, or should have been told.")] | None = None


@dataclass(frozen=True)
class AgentToken:
    token: str


def add_many(memory: CallersMemory, body: Batch) -> list[Saved]:
    """Remember several in one transaction. If one is refused, none is kept."""
    return memory.add_many(each if isinstance(each, str) else each.given() for each in body.memories)


def capture(memory: Recall, conversation: Text | list[dict[str, Any]], accept: bool = False) -> list[Memory]:
    """Propose, or `accept`, what is worth keeping in a text or a list of chat messages.

    If the language model has failed, the header `Recall-Degraded` says why.
    """
    return memory.capture(conversation, accept=accept)


def export(
    memory: Recall,
    format: Literal["jsonl", "envelope"] = "jsonl",
    destination: Destination = "local",
    own: bool = False,
) -> Export:
    """Return every memory that may go to a destination."""
    return memory.export(format, destination=destination, own=own)


async def _content(request: Request) -> bytes:
    return await request.body()


def import_(memory: CallersMemory, content: Annotated[bytes, Depends(_content)], dry_run: bool = False) -> ImportReport:
    """Copy in the memories of the file that is the request's body."""
    return memory.import_(content, dry_run=dry_run)


def recalls(memory: Recall, limit: int = 100, offset: int = 0) -> list[LoggedRecall]:
    """Return what agents were told, newest first."""
    return memory.recalls()[offset : offset + limit]


def mark(memory: CallersMemory, id: Name, body: NewMark) -> LoggedRecall:
    """Say how good a recall was. A verdict of null takes the mark back."""
    return memory.mark(id, body.verdict, wanted=body.wanted)


def agent_token(memory: CallersMemory, request: Request) -> AgentToken:
    """Return the token to give to an agent."""
    if not request.state.is_owner:
        raise NotAllowedError("an agent cannot read tokens; ask the user")
    return AgentToken(request.app.state.tokens.agent)


route("GET /search", Recall.search, results.SearchResult, without="half_life rerank project")
route("POST /context", Recall.context, Pack, without="log")
route("POST /ask", Recall.ask, results.Answer)
route("GET /memories", Recall.list, list[Memory], limit=100)
route("GET /memories/{id:path}", Recall.get, results.Details, without="show_private")
route("GET /timeline", Recall.timeline, list[results.Learned])

route("POST /memories", Recall.add, Saved)
endpoint("POST", "/batch", add_many, list[Saved])
route("PATCH /memories/{id:path}", Recall.edit, Saved)
_FILTERS = " ".join(Filters.__annotations__)
route("DELETE /memories/{id:path}", Recall.forget, Erased, without=f"all since before {_FILTERS}")
route("DELETE /memories", Recall.forget, Erased, name="forget_matching", without="id all")
route("POST /capture", capture, list[Memory])
route("POST /capture/failure", Recall.capture_failure, results.Failure | None)
route("POST /metric", Recall.metric, Measurement)
route("GET /review", Recall.review, list[Memory], name="waiting", without="accept reject seen")
route("POST /review", Recall.review, list[Memory])
route("POST /consolidate?", Recall.consolidate, Consolidation, without="now")

route("GET /export", export, Export)
_FILE = {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}
endpoint("POST", "/import", import_, ImportReport, requestBody=_FILE)
route("POST /redact", Recall.redact, Scanned)

route("GET /recalls", recalls, list[LoggedRecall])
endpoint("PUT", "/recalls/{id}/mark", mark, LoggedRecall)
route("GET /prompt-set", Recall.prompt_set, list[dict[str, Any]])
route("GET /tuning", Recall.tuning, results.Tuning, without="threshold keep_prompts")
route("PATCH /tuning", Recall.tuning, results.Tuning, name="tune")

route("GET /namespaces", Recall.namespaces, list[str])
route("DELETE /namespaces/{name:path}", Recall.drop_namespace, bool)
# Only the command and the library can name a new source.
route("POST /index", Recall.index, results.IndexReport, without="transcripts publish")
route("GET /sources", Recall.sources, results.Sources)
route("GET /status", Recall.status, Status)
route("GET /doctor", Recall.doctor, list[results.Finding])
endpoint("GET", "/agent-token", agent_token, AgentToken)
