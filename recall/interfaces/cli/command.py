"""Makes a command of a verb's function, and runs it so that whatever goes wrong ends in one line and an exit code.

Its options are those that choose the store, its own, and those of the operation that it calls.
"""

import inspect
import io
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from indexer import native
from indexer.errors import RecallError, UsageError
from indexer.text.plain import plain
from recall.api import Background, Recall, global_store, redact_message
from recall.arguments import Parameter, keyword, parameters, summary, taking

Verb = Callable[..., None]
Place = dict[str, Any]
"""The arguments of `open_recall`, for a verb that opens the store in its own way."""

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="DIR", help="The store. Default: RECALL_STORE, else the nearest .recall/."),
]
_MODEL = "A hub name, a folder, or none. Default: RECALL_MODEL, else the store's."
_PLACE = {
    "store": (StoreOption, None),
    "use_global": (
        Annotated[bool, typer.Option("--global", help="Use your own store, which all projects share.")],
        False,
    ),
    "namespace": (
        Annotated[str | None, typer.Option(metavar="NAME", help="Use only this namespace of the store.")],
        None,
    ),
    "model": (Annotated[str | None, typer.Option(metavar="NAME", help=_MODEL)], None),
}

# Any other option is spelt as its parameter is named. The capitals stand for its value in the help.
_SPELLINGS = {
    "aliases": "--alias NAME",
    "alone": "--alone/--everywhere",
    "before": "--before DATE",
    "budget": "--budget TOKENS",
    "commands": "--command PATTERN",
    "created": "--created DATE",
    "decay": "--decay/--no-decay",
    "distinct_from": "--distinct-from ID",
    "files": "--file PATH",
    "limit": "--limit -n N",
    "links": "--link [KIND=]ID",
    "metadata": "--metadata NAME=VALUE",
    "namespaces": "--all-namespaces",
    "queries": "--query TEXT",
    "since": "--since DATE",
    "supersedes": "--supersedes ID",
    "tags": "--tag NAME",
    "valid_until": "--valid-until WHEN",
    "where": "--where CONDITION",
}
_REMARKS = {"where": "As plan=pro, visits>=2 or a JSON object.", "metadata": "Or a JSON object."}
_SIGNS = {"=": "$eq", "!=": "$ne", ">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_COMPARISON = re.compile(r"\s*([^=!<>]+?)\s*(!=|>=|<=|=|>|<)\s*(.*)", re.DOTALL)

_INTERRUPTED = 130


def verb(
    operation: Callable[..., object] | None = None, *, without: str = "", of_a_project: bool = False, **spellings: str
) -> Callable[[Verb], Verb]:
    """Declare a verb. Its `command` is made on demand, so that only the verb that runs has its options built.

    The function takes the `memory`, or the `place` from which to open it, and then its own parameters. The operation's
    other parameters, but those `without`, become options too, and those that are given arrive in its `**options`.
    """

    def command_of(function: Verb) -> Verb:
        first, *rest = inspect.signature(function).parameters.values()
        own = {each.name: each.replace(kind=each.KEYWORD_ONLY) for each in rest if each.kind != each.VAR_KEYWORD}
        if "as_json" in own and own["as_json"].annotation is bool:
            own["as_json"] = keyword("as_json", JsonOption, False)
        taken = {
            name: _option(each, spellings.get(name) or _SPELLINGS.get(name) or f"--{name.replace('_', '-')}")
            for name, each in (parameters(operation) if operation else {}).items()
            if name not in own and name not in without.split()
        }
        place = {name: keyword(name, *_PLACE[name]) for name in (["store"] if of_a_project else _PLACE)}

        def command(**given: Any) -> None:
            chosen = {name: given.pop(name) for name in place}
            options = {
                name: _READERS[name](value) if name in _READERS else value
                for name in taken
                if (value := given.pop(name)) is not None
            }
            if first.name == "place":
                function(chosen, **given, **options)
            else:
                function(memory := open_recall(**chosen), **given, **options)
                memory.catch_up()

        command.__doc__ = function.__doc__ or (operation and summary(operation))
        return taking(command, sorted((own | taken | place).values(), key=lambda each: each.name == "as_json"))

    def declare(function: Verb) -> Verb:
        vars(function)["command"] = lambda: command_of(function)
        return function

    return declare


def _option(parameter: Parameter, spelling: str) -> inspect.Parameter:
    name, kind, default, description = parameter
    if parameter.is_required:
        return keyword(name, Annotated[kind, typer.Argument(help=description)])
    flags = [word for word in spelling.split() if word.startswith("-")]
    metavar = next((word for word in spelling.split() if word not in flags), None)
    if name in _READERS:
        kind, description = list[str], f"{description} {_REMARKS[name]}"
    description += " Repeat for several." * (kind == list[str])
    metavar = metavar or {str: "TEXT", list[str]: "TEXT", int: "N", float: "NUMBER"}.get(kind)
    return keyword(name, Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=description)], default)


def open_recall(
    store: str | None,
    use_global: bool = False,
    model: str | None = None,
    namespace: str | None = None,
    background: Background = "process",
) -> Recall:
    if store and use_global:
        raise UsageError("--store and --global name two stores; give one of them")
    memory = Recall(global_store() if use_global else store, model=model, create=False, background=background)
    if use_global:
        memory.create()
    return memory if namespace is None else memory.namespace(namespace)


def read_input(path: Path | None, wanted: str) -> bytes:
    """Read a file, or standard input. A terminal is read only if "-" asks for it, so that nothing hangs."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError(f"there is no input; give {wanted}, or pipe it in")
    if path is None or str(path) == "-":
        return sys.stdin.buffer.read()
    if not path.exists() or path.is_dir():
        raise UsageError(f"there is no file {str(path)!r}; check the path")
    return path.read_bytes()


def _where(texts: list[str]) -> dict[str, Any]:
    """Return the conditions as the library takes them."""
    where: dict[str, dict[str, Any]] = {}
    for name, sign, value in (each for text in texts for each in _comparisons(text, "--where")):
        has_operators = isinstance(value, dict) and any(key.startswith("$") for key in value)
        conditions = value if has_operators else {_SIGNS[sign]: value}
        if where.setdefault(name, {}).keys() & conditions.keys():
            raise UsageError(f'--where says that twice of {name!r}; for several values, use "$in" or "$nin" in JSON')
        where[name] |= conditions
    return where


def _metadata(texts: list[str]) -> dict[str, Any]:
    """Return the fields as the library takes them."""
    pairs = [each for text in texts for each in _comparisons(text, "--metadata")]
    if any(sign != "=" for _, sign, _ in pairs):
        raise UsageError("--metadata sets values and compares none; write NAME=VALUE")
    return {name: value for name, _, value in pairs}


def _comparisons(text: str, option: str) -> list[tuple[str, str, Any]]:
    if isinstance(values := _value(text), dict):
        return [(name, "=", value) for name, value in values.items()]
    if text.lstrip().startswith("{") or not (match := _COMPARISON.fullmatch(text)):
        raise UsageError(f"{option} cannot read {text!r}; write NAME=VALUE, or a JSON object with double quotes")
    return [(match[1], match[2], _value(match[3]))]


def _value(text: str) -> Any:
    """Return what the text means in JSON, such as 3 or true, or else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str)
    return text


_READERS = {"where": _where, "metadata": _metadata}
"""The options whose texts stand for a JSON object."""


def run_verb(verb: str, function: Callable[..., None], arguments: Sequence[str]) -> NoReturn:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    command = function.command() if hasattr(function, "command") else function
    app.command(context_settings={"help_option_names": ["--help", "-h"]})(command)
    run(app, arguments, f"recall {verb}")


def run(app: typer.Typer, arguments: Sequence[str] | None = None, name: str | None = None) -> NoReturn:
    use_utf8()
    native.probing = True
    try:
        code = typer.main.get_command(app).main(arguments, name, standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        if type(error).__name__ == "NoArgsIsHelpError":
            print(error.format_message())
            sys.exit(error.exit_code)
        hint = f"; `{context.command_path} --help` shows the usage" if context else ""
        if type(error).__name__ == "NoSuchOption":
            hint += ", and `--` goes before text that starts with a dash"
        fail(error.format_message().rstrip(".") + hint, error.exit_code)
    except RecallError as error:
        fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except typer.Abort:
        fail("cancelled; nothing was changed", 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        fail(f"{error}; check the path, its permissions and the disk's space", 1)
    except Exception as error:
        if os.environ.get("RECALL_DEBUG"):
            raise
        fail(
            f"unexpected {type(error).__name__} ({error}); run `recall doctor`, or set RECALL_DEBUG=1 for a trace",
            1,
        )
    if code == _INTERRUPTED:
        fail("interrupted; nothing is lost, and the next run goes on from here", _INTERRUPTED)
    sys.exit(code if isinstance(code, int) else 0)


def fail(message: str, code: int) -> NoReturn:
    with suppress(OSError):
        print("error:", " ".join(plain(redact_message(message)).split()), file=sys.stderr)
    sys.exit(code)


def use_utf8() -> None:
    """Make the standard streams use UTF-8, whatever the console's code page is."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
