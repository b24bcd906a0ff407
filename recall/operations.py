"""The fields that operations share, and how the ways in read an operation's declaration.

An operation is a method of `Recall`. Its signature has the names, types and defaults, and its docstring a line
`name: what it means` for each parameter. The CLI, MCP and HTTP make their options from those with `parameters`.
A field of a memory, or a filter, is one entry in a class below, and so reaches every operation that takes the class.
"""

import functools
import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, ParamSpec, TypedDict, TypeVar, Union, get_args, get_origin

from indexer.errors import RecallError
from indexer.memory import Link, Sensitivity
from recall.arguments import Metadata, Strings, Time

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class Fields(TypedDict, total=False):
    """What `add` can say of a memory and `edit` can change."""

    title: Annotated[str | None, "A title, or an entity's name."]
    tags: Annotated[Strings | None, "Labels to filter by."]
    files: Annotated[Strings | None, "Paths or globs that it is about, such as src/generated/**."]
    when: Annotated[Strings | None, "Cues: requests that should bring it up, worded as the user would word them."]
    commands: Annotated[Strings | None, "Shell commands that a rule governs, such as `git push *main*`."]
    evidence: Annotated[Strings | None, "Commits, addresses or other grounds for it."]
    confidence: Annotated[float | None, "How sure it is, from 0 to 1."]
    valid_until: Annotated[Time | None, "When it ends: a date, a span such as 12h, 7d or 2w, or never."]
    sensitivity: Annotated[Sensitivity | None, "Private and secret memories stay out of git, and from agents."]
    author: Annotated[str | None, "Who said it."]
    metadata: Annotated[Metadata | None, "Fields of your own."]
    links: Annotated[Strings | Iterable[Link] | None, "Memories that it relates to, each as ID or KIND=ID."]
    aliases: Annotated[Strings | None, "Other names of this entity."]
    supersedes: Annotated[Strings | None, "The ids of memories that it replaces. They are hidden."]
    distinct_from: Annotated[Strings | None, "The ids of like memories that still hold beside it."]


class NewFields(Fields, total=False):
    """What only `add` can say."""

    pin: Annotated[bool, "Keep it in view, and from fading with age."]
    thread: Annotated[str | None, "The conversation or task that it belongs to."]
    key: Annotated[str | None, "A name with one current value: this one replaces the last."]
    propose: Annotated[bool, "Let it wait for review."]


class Conditions(TypedDict, total=False):
    """The filters that a pack takes too."""

    where: Annotated[Metadata | None, "Only with such metadata or front matter."]
    thread: Annotated[str | None, "Only in this thread."]
    author: Annotated[str | None, "Only by this author."]


class Filters(Conditions, total=False):
    """What narrows a search or a list."""

    category: Annotated[Strings | None, "Only in any of these categories, such as decision or failure."]
    tags: Annotated[Strings | None, "Only with all of these tags."]
    files: Annotated[Strings | None, "Only in or about files that match one of these globs."]


def spelled_out(group: type) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Show a method's `**fields` one by one in its signature and its `help`, and refuse any others."""

    def decorate(method: Callable[P, R]) -> Callable[P, R]:
        signature, fields = inspect.signature(method), {n: get_args(hint) for n, hint in group.__annotations__.items()}
        *named, _ = signature.parameters.values()
        named += [keyword(name, kind, False if kind is bool else None) for name, (kind, _) in fields.items()]
        known = {each.name for each in named}

        @functools.wraps(method)
        def call(*arguments: P.args, **options: P.kwargs) -> R:
            if unknown := options.keys() - known:
                raise TypeError(f"{method.__qualname__}() got an unexpected keyword argument {min(unknown)!r}")
            return method(*arguments, **options)

        vars(call)["__signature__"] = signature.replace(parameters=named)
        call.__doc__ = "\n".join([inspect.getdoc(method) or "", *(f"{n}: {text}" for n, (_, text) in fields.items())])
        return call

    return decorate


def masking_errors(mask: Callable[[str, Any], str]) -> Callable[[type[T]], type[T]]:
    """Pass the errors of a class's public methods through `mask(message, instance)`, as they may quote an argument."""

    def guarded(method: Callable[..., R]) -> Callable[..., R]:
        @functools.wraps(method)
        def call(self: object, /, *arguments: Any, **options: Any) -> R:
            try:
                return method(self, *arguments, **options)
            except (RecallError, OSError) as error:
                _mask_error(error, lambda message: mask(message, self))
                raise

        return call

    def decorate(kind: type[T]) -> type[T]:
        for name, method in vars(kind).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(kind, name, guarded(method))
        return kind

    return decorate


def _mask_error(error: Exception, mask: Callable[[str], str]) -> None:
    error.args = tuple(mask(each) if isinstance(each, str) else each for each in error.args)
    for name in ("filename", "filename2"):
        if path := getattr(error, name, None):
            setattr(error, name, mask(str(path)))
    # A traceback prints the causes too, and those can be of any class.
    cause: BaseException | None = error
    while cause := cause and (cause.__cause__ or cause.__context__):
        if mask(str(cause)) != str(cause):
            error.__cause__ = error.__context__ = cause = None


class Parameter(NamedTuple):
    """One parameter of an operation, as a program outside this process can give it."""

    name: str
    type: Any
    default: Any
    description: str

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty


def parameters(operation: Callable[..., object]) -> dict[str, Parameter]:
    """Return an operation's parameters after the first, without those that only Python can give."""
    described = dict(re.findall(r"^(\w+): (.*(?:\n +.*)*)", inspect.getdoc(operation) or "", re.MULTILINE))
    names, found = inspect.unwrap(operation).__globals__, {}
    for name, each in list(inspect.signature(operation).parameters.items())[1:]:
        # One by one, as the types of results are imported only where they are used.
        hint = eval(each.annotation, names) if isinstance(each.annotation, str) else each.annotation
        if kind := _in_json(hint):
            default = None if each.default == () else each.default
            found[name] = Parameter(name, kind, default, " ".join(described.get(name, "").split()))
    return found


def _in_json(hint: Any) -> Any:
    """Return the type as which JSON holds a value. A path or a callback has none."""
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    origins = {get_origin(each) or each for each in kinds}
    if origins & {os.PathLike, Callable}:
        return None
    if Iterable in origins:
        return list[str]
    plain = [str if each is datetime else each for each in kinds if each is not NoneType]
    plain = [dict[get_args(each)] if get_origin(each) is Mapping else each for each in plain]  # type: ignore[misc]
    return Union[tuple(plain)]  # noqa: UP007


def summary(operation: Callable[..., object]) -> str:
    """Return an operation's docstring without the lines about its parameters."""
    return re.split(r"\n\n\w+: ", inspect.getdoc(operation) or "")[0]


def keyword(name: str, hint: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=default)


def taking(function: Callable[..., R], named: Iterable[inspect.Parameter], returns: Any = None) -> Callable[..., R]:
    """Give a function of `**arguments` the signature that typer, FastAPI or an agent's SDK is to see."""
    signature = inspect.Signature(list(named), return_annotation=returns)
    vars(function)["__signature__"] = signature
    function.__annotations__ = {n: each.annotation for n, each in signature.parameters.items()} | {"return": returns}
    return function
