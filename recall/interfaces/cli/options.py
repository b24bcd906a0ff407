"""The options that many verbs share."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.errors import UsageError
from indexer.memory import Sensitivity
from recall.api import Background, Recall, global_store

StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="DIR", help="The store. Default: RECALL_STORE, else the nearest .recall/."),
]
GlobalOption = Annotated[bool, typer.Option("--global", help="Use your own store, which all projects share.")]
_NamespaceOption = Annotated[
    str | None, typer.Option("--namespace", metavar="NAME", help="Use only this namespace of the store.")
]
AllNamespacesOption = Annotated[bool, typer.Option("--all-namespaces", help="Cover the store's namespaces too.")]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="A hub name, a folder, or none. Default: RECALL_MODEL, else the store's.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CategoryFilter = Annotated[
    list[str] | None,
    typer.Option("--category", metavar="NAME", help="Only this category; repeat for any of several."),
]
TagFilter = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="NAME", help="Only with this tag; repeat for all of several."),
]
WhereFilter = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="CONDITION",
        help="Only with such metadata or front matter: plan=pro, visits>=2, or a JSON object. Repeat for all.",
    ),
]
ThreadFilter = Annotated[str | None, typer.Option("--thread", metavar="NAME", help="Only this thread.")]
AuthorFilter = Annotated[str | None, typer.Option("--author", metavar="NAME", help="Only by this author.")]
SinceFilter = Annotated[str | None, typer.Option("--since", metavar="DATE", help="Only from this time on.")]
BeforeFilter = Annotated[str | None, typer.Option("--before", metavar="DATE", help="Only before this time.")]

Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="NAME", help="A tag; repeat for several.")]
Files = Annotated[list[str] | None, typer.Option("--file", metavar="PATH", help="A file that it is about.")]
Evidence = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A commit, address or other ground for it.")]
Links = Annotated[list[str] | None, typer.Option("--link", metavar="[KIND=]ID", help="A memory that it relates to.")]
Aliases = Annotated[list[str] | None, typer.Option("--alias", metavar="NAME", help="Another name of this entity.")]
Supersedes = Annotated[list[str] | None, typer.Option(metavar="ID", help="A memory that it replaces, and hides.")]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="A title, or an entity's name.")]
Metadata = Annotated[
    list[str] | None, typer.Option("--metadata", metavar="NAME=VALUE", help="A field of your own, or a JSON object.")
]
Confidence = Annotated[float | None, typer.Option(metavar="0..1", help="How sure it is.")]
ValidUntil = Annotated[str | None, typer.Option(metavar="WHEN", help="A date, a span such as 12h, 7d or 2w, or never.")]
SensitivityOption = Annotated[Sensitivity | None, typer.Option(help="Private and secret memories stay out of git.")]

_namespace: ContextVar[str | None] = ContextVar("namespace", default=None)


def with_namespace(verb: Callable[..., None]) -> Callable[..., None]:
    """Give a verb the option `--namespace`, which `open_recall` then follows, so that no verb can overlook it."""

    @functools.wraps(verb)
    def command(*, namespace: str | None, **arguments: Any) -> None:
        token = _namespace.set(namespace)
        try:
            verb(**arguments)
        finally:
            _namespace.reset(token)

    signature = inspect.signature(verb, eval_str=True)
    option = inspect.Parameter("namespace", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_NamespaceOption)
    vars(command)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), option])
    command.__annotations__ = verb.__annotations__ | {"namespace": _NamespaceOption}
    return command


def open_recall(
    store: str | None, use_global: bool = False, model: str | None = None, background: Background = "process"
) -> Recall:
    if store and use_global:
        raise UsageError("--store and --global name two stores; give one of them")
    memory = Recall(global_store() if use_global else store, model=model, create=False, background=background)
    if use_global:
        memory.create()
    return memory if (name := _namespace.get()) is None else memory.namespace(name)


def read_input(path: Path | None, wanted: str) -> bytes:
    """Read a file, or standard input. A terminal is read only if "-" asks for it, so that nothing hangs."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError(f"there is no input; give {wanted}, or pipe it in")
    if path is None or str(path) == "-":
        return sys.stdin.buffer.read()
    if not path.exists() or path.is_dir():
        raise UsageError(f"there is no file {str(path)!r}; check the path")
    return path.read_bytes()
