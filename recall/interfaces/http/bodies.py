"""What requests may hold, with its limits. The names are those of the library's arguments."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from indexer.memory import Sensitivity
from indexer.redaction import Destination
from recall.arguments import DEFAULT_BUDGET
from recall.context.listings import StageName
from recall.results import Verdict

MOST_ITEMS = 1000
MOST_QUERY_CHARS = 8000
MOST_SKIPPED = 10**9

Name = Annotated[str, Field(max_length=2000)]
Names = Annotated[list[Name], Field(max_length=MOST_ITEMS)]
Text = Annotated[str, Field(min_length=1, max_length=1_000_000)]
Time = Annotated[Name, Field(description="A date or time, such as 2026-04-18 or 2026-04-18T15:40Z.")]


class Body(BaseModel):
    # A misspelt field would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


class _Fields(Body):
    title: Name | None = None
    category: Name | None = None
    tags: Names | None = None
    files: Names | None = None
    evidence: Names | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    pin: bool | None = None
    valid_until: Annotated[Name, Field(description='A date, a span such as "7d", or "never".')] | None = None
    sensitivity: Sensitivity | None = None
    author: Name | None = None
    metadata: dict[str, Any] | None = None
    links: Names | None = None
    aliases: Names | None = None
    supersedes: Names | None = None


class NewMemory(_Fields):
    text: Text
    created: Time | None = None
    thread: Name | None = None
    key: Name | None = None
    propose: bool = False


class Batch(Body):
    memories: Annotated[list[NewMemory | Text], Field(max_length=MOST_ITEMS)]


class Change(_Fields):
    text: Text | None = None
    status: Literal["active", "archived"] | None = None
    confirm: bool = False
    to_global: bool = False
    based_on: Annotated[Name, Field(description="The `content_hash` that the text must still have.")] | None = None


class Task(Body):
    task: Text | None = None
    previous: Annotated[list[Text], Field(max_length=20)] = []
    budget: Annotated[int, Field(ge=1, le=100_000)] = DEFAULT_BUDGET
    stage: StageName | None = None
    files: Annotated[list[Name], Field(max_length=100)] = []
    where: dict[str, Any] | None = None
    thread: Name | None = None
    author: Name | None = None
    now: Time | None = None


class Chat(Body):
    conversation: Text | list[dict[str, Any]]


class FailureLog(Body):
    log: Text
    stage: Name | None = None
    cause: Name | None = None
    fix: Name | None = None


class Metric(Body):
    name: Name
    value: float
    higher_is_better: bool | None = None
    reset: bool = False


class Decisions(Body):
    accept: Names = []
    reject: Names = []
    seen: Annotated[dict[Name, Name], Field(description="The `content_hash` that each must still have.")] = {}


class Unredacted(Body):
    text: Text
    destination: Destination = "local"


class NewMark(Body):
    verdict: Verdict | None
    wanted: Annotated[Name, Field(description="The memory that was useful, or should have been told.")] | None = None


class Settings(Body):
    keep_prompts: bool | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["default"] | None = None
