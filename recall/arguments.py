"""What the operations take: how an argument is declared, and how what a caller passes is checked and put in one form.

An operation is a method of `Recall`. Its signature has the names, types and defaults, and its docstring a line
`name: what it means` for each parameter. The CLI, MCP and HTTP make their options from those with `parameters`,
and declare any of their own in the same way.
A field of a memory, or a filter, is one entry in a class below, and so reaches every operation that takes the class.
An error may quote an argument, so `masking_errors` redacts it.
"""

import functools
import inspect
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypedDict, TypeVar, Union, get_args, get_origin

from indexer.errors import RecallError, UsageError
from indexer.memory import Link, Sensitivity, as_utc, format_time
from indexer.redaction import Redactor
from indexer.store.config import config_of
from indexer.store.layout import Layout
from indexer.text.plain import both_ends

Operation = Callable[..., object]
Strings = str | Iterable[str]
Time = datetime | str
Metadata = Mapping[str, Any]
ExportFormat = Literal["jsonl", "envelope", "okf"]
Listed = Literal["active", "proposed", "superseded", "archived", "expired", "all"]
Stage = Literal["plan", "design", "build", "test", "review"]

DEFAULT_BUDGET = 1500
"""The tokens that a context pack may take."""
DEFAULT_THRESHOLD = 0.5
"""Under this chance of an answer every hit is weak, and an agent is told nothing."""

_ERROR_END_CHARS = 1000
_DURATION = re.compile(r"(\d{1,4}) ?([hdw])")
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}

P = ParamSpec("P")
R = TypeVar("R")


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


def strings(value: Strings | None) -> tuple[str, ...]:
    """Return one string, or several, as a tuple of valid Unicode."""
    values = (value,) if isinstance(value, str) else tuple(value or ())
    return tuple(str(each).encode("utf-8", "replace").decode() for each in values)


def asked_time(value: Time | None, name: str, zone: tzinfo | None = None) -> datetime | None:
    """Read a `datetime` or a text. One without a zone is in the asker's: `zone`, or else the machine's."""
    return _read(value, name, lambda time: _placed(time, zone))


def moment(value: Time | None, name: str) -> datetime | None:
    """Read a time that is to be stored. A bare date is kept as midnight UTC, which stands for that day everywhere."""
    return _read(value, name, lambda time: as_utc(_placed(time, UTC if time.time() == time.min.time() else None)))


def deadline(value: Time | None, name: str) -> datetime | None:
    """Read a time, a span from now such as "12h", "7d" or "2w", or "never"."""
    if isinstance(value, str) and (span := _DURATION.fullmatch(value)):
        return datetime.now(UTC).replace(microsecond=0) + timedelta(**{_UNITS[span[2]]: int(span[1])})
    return None if value == "never" else _read(value, name, lambda time: as_utc(_placed(time)))


def asking_time(now: Time | None) -> datetime:
    """Return the time of a question, in the asker's zone."""
    return asked_time(now, "now") or datetime.now().astimezone()


def _read(value: Time | None, name: str, place: Callable[[datetime], datetime]) -> datetime | None:
    if value is None:
        return None
    from indexer.text.dates import parse_time

    parsed = parse_time(value, place)
    if parsed is None or parsed.ambiguous:
        problem = "could be two dates" if parsed else "is not a date"
        raise UsageError(f"{value!r} for {name} {problem}; write it as 2026-04-18 or 2026-04-18T15:40Z")
    return parsed.time


def _placed(time: datetime, zone: tzinfo | None = None) -> datetime:
    if time.tzinfo:
        return time
    return time.replace(tzinfo=zone) if zone else time.astimezone()


def json_object(values: Metadata, name: str) -> dict[str, Any]:
    """Return a copy in JSON's types. Dates and times become ISO text."""
    if not isinstance(values, Mapping):
        raise UsageError(f"`{name}` is of type {type(values).__name__}; give a dict, such as {{'plan': 'pro'}}")
    try:
        text = json.dumps(values, default=_as_json, allow_nan=False, ensure_ascii=False)
        return dict(json.loads(text.encode("utf-8", "replace")))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"`{name}` is not JSON ({error}); use texts, numbers, booleans, lists and dicts") from None


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return format_time(value) if isinstance(value, datetime) else value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def choice(value: object, choices: Iterable[str], name: str) -> None:
    if value not in (choices := tuple(choices)):
        raise UsageError(f"there is no {name} {value!r}; choose {', '.join(choices[:-1])} or {choices[-1]}")


def masking_errors(kind: type[R]) -> type[R]:
    """Redact the errors of a class's constructor, properties and public methods, by the rules of its `_workspace`."""

    def guarded(method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def call(self: object, /, *arguments: Any, **options: Any) -> object:
            try:
                return method(self, *arguments, **options)
            except (RecallError, OSError) as error:
                _mask_error(error, lambda message: masked(message, self))
                raise

        return call

    for name, member in vars(kind).items():
        if isinstance(member, property) and member.fget:
            setattr(kind, name, member.getter(guarded(member.fget)))
        elif inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
            setattr(kind, name, guarded(member))
    return kind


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


def masked(message: str, owner: object) -> str:
    """Mask a message by the rules of its owner's store, or by the built-in ones if there are none to be read."""
    workspace = getattr(owner, "_workspace", None)
    try:
        redactor = redactor_of(workspace.layout) if workspace else Redactor()
    except (RecallError, OSError):
        redactor = Redactor()
    # It may quote an argument of any size. The second cut takes away a secret that the first has split.
    return both_ends(redactor.text(both_ends(message)), _ERROR_END_CHARS)


def redactor_of(layout: Layout) -> Redactor:
    config = config_of(layout)
    return Redactor(config.patterns, config.allow)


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


class Parameter(NamedTuple):
    """One parameter of an operation, as a program outside this process can give it."""

    name: str
    type: Any
    default: Any
    description: str

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty


def parameters(*functions: Operation | None, without: str = "", paths: bool = False) -> dict[str, Parameter]:
    """Return what these functions take beside their store, less what only Python can give.

    Of two parameters with one name the first counts, and takes the other's description if it has none.
    With `paths`, the caller is one who may name this machine's files.
    """
    found: dict[str, Parameter] = {}
    for function in filter(None, functions):
        described = dict(re.findall(r"^(\w+): (.*(?:\n +.*)*)", inspect.getdoc(function) or "", re.MULTILINE))
        for name, each in inspect.signature(function).parameters.items():
            description = " ".join(described.get(name, "").split())
            if name in found:
                found[name] = found[name]._replace(description=found[name].description or description)
            elif name in ("self", "memory", *without.split()) or each.kind == each.VAR_KEYWORD:
                continue
            elif kind := _in_json(hint := resolved(each.annotation, function), paths):
                if each.default is each.empty and NoneType in get_args(hint):
                    kind = hint  # It cannot be left out, so null says something.
                found[name] = Parameter(name, kind, None if each.default == () else each.default, description)
    return found


def resolved(hint: Any, function: Operation) -> Any:
    """Return the type that one of a function's annotations names. All at once, they would import too much."""
    return eval(hint, inspect.unwrap(function).__globals__) if isinstance(hint, str) else hint


def _in_json(hint: Any, paths: bool) -> Any:
    """Return the type as which JSON holds a value. A callback has none."""
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    origins = {get_origin(each) or each for each in kinds}
    if Callable in origins or (os.PathLike in origins and not paths):
        return None
    if Iterable in origins:
        return list[str]
    if origins & {os.PathLike, datetime}:
        return str
    plain = [dict[get_args(each)] if get_origin(each) is Mapping else each for each in kinds if each is not NoneType]  # type: ignore[misc]
    return Union[tuple(plain)]  # noqa: UP007


def summary(operation: Operation) -> str:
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
