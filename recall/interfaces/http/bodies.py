"""Makes the pydantic types of a request from an operation's parameters, with limits to their size."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from recall.operations import Parameter

MOST_ITEMS = 1000
MOST_QUERY_CHARS = 8000
MOST_SKIPPED = 10**9

Name = Annotated[str, Field(max_length=2000)]
Text = Annotated[str, Field(min_length=1, max_length=1_000_000)]
Query = Annotated[str, Field(max_length=MOST_QUERY_CHARS)]

_BY_TYPE: dict[Any, Any] = {str: Name, list[str]: Annotated[list[Name], Field(max_length=MOST_ITEMS)]}
_BY_NAME: dict[str, Any] = {
    **dict.fromkeys(("text", "task", "log"), Text),
    "query": Query,
    "queries": Annotated[list[Query], Field(max_length=20)],
    "previous": Annotated[list[Text], Field(max_length=20)],
    "limit": Annotated[int, Field(ge=1, le=MOST_ITEMS)],
    "offset": Annotated[int, Field(ge=0, le=MOST_SKIPPED)],
    "around": Annotated[int, Field(ge=0, le=100)],
    "budget": Annotated[int, Field(ge=1, le=100_000)],
}


class Body(BaseModel):
    # A misspelt field would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """Return the arguments, without the optional ones that are null."""
        fields = type(self).model_fields
        return {name: value for name, value in vars(self).items() if value is not None or fields[name].is_required()}


def limited(parameter: Parameter) -> Any:
    """Return the type that a request may give for a parameter."""
    kind = _BY_NAME.get(parameter.name) or _BY_TYPE.get(parameter.type, parameter.type)
    return kind if parameter.is_required else kind | None


def body_of(name: str, parameters: Iterable[Parameter]) -> type[Body]:
    fields: dict[str, Any] = {
        each.name: (
            limited(each),
            Field(... if each.is_required else each.default, description=each.description or None),
        )
        for each in parameters
    }
    return create_model(name, __base__=Body, **fields)
