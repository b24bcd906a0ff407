"""Makes a command of a verb's function, and runs it so that whatever goes wrong ends in one line and an exit code.

Its options are its own, those of the operation that it calls, and those that choose the store.
"""

import inspect
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from indexer import native
from indexer.errors import RecallError, UsageError
from recall.api import Background, Recall, global_store, redact_message
from recall.arguments import Operation, Parameter, keyword, parameters, summary, taking
from recall.interfaces.cli.output import one_line, print_json, warn

Output = Iterator[object]
"""A verb yields its result, and goes on to print it for people. With `--json`, it ends at the `yield`."""
Verb = Callable[..., Output | None]
Place = dict[str, Any]
"""The arguments of `open_recall`, for a verb that opens the store in its own way."""

ONLY_STORE = "use_global namespace model"
"""What a verb is `without` if it is about a project as a whole."""

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Any other option is spelt as its parameter is named. The capitals stand for its value in the help.
# One without a flag is an argument, and a text that ends in dots may be given as several words.
_SPELLINGS = {
    "aliases": "--alias NAME",
    "alone": "--alone/--everywhere",
    "as_json": "--json",
    "before": "--before DATE",
    "budget": "--budget TOKENS",
    "commands": "--command PATTERN",
    "created": "--created DATE",
    "decay": "--decay/--no-decay",
    "distinct_from": "--distinct-from ID",
    "everything": "--all",
    "files": "--file PATH",
    "limit": "--limit -n N",
    "links": "--link [KIND=]ID",
    "metadata": "--metadata NAME=VALUE",
    "model": "--model NAME",
    "namespace": "--namespace NAME",
    "namespaces": "--all-namespaces",
    "queries": "--query TEXT",
    "since": "--since DATE",
    "store": "--store DIR",
    "supersedes": "--supersedes ID",
    "tags": "--tag NAME",
    "use_global": "--global",
    "valid_until": "--valid-until WHEN",
    "where": "--where CONDITION",
}
_METAVARS = {str: "TEXT", list[str]: "TEXT", int: "N", float: "NUMBER"}
_SIGNS = {"=": "$eq", "!=": "$ne", ">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_COMPARISON = re.compile(r"\s*([^=!<>]+?)\s*(!=|>=|<=|=|>|<)\s*(.*)", re.DOTALL)

_INTERRUPTED = 130


def verb(operation: Operation | None = None, *, without: str = "", **spellings: str) -> Callable[[Verb], partial[Verb]]:
    """Declare a verb. A call of the result makes its command, so that only the verb that runs has its options built.

    The function takes the `memory`, or the `place` from which to open it, and then its own parameters. The operation's
    other parameters, but those `without`, become options too, and those that are given arrive in its `**options`.
    """
    return lambda function: partial(_command, function, operation, without, _SPELLINGS | spellings)


def _command(function: Verb, operation: Operation | None, without: str, spellings: dict[str, str]) -> Verb:
    taken = parameters(function, operation, open_recall, without=f"place background {without}", paths=True)
    own, described = inspect.signature(function).parameters, taken.pop("as_json", None)
    if described or inspect.isgeneratorfunction(function):
        taken["as_json"] = Parameter("as_json", bool, False, (described and described.description) or "Print JSON.")
    options = {name: _option(each, spellings.get(name)) for name, each in taken.items()}

    def command(**typed: Any) -> None:
        given = {name: read(typed[name]) for name, (_, read) in options.items() if typed[name] is not None}
        place = {name: given.pop(name, None) for name in parameters(open_recall, without="background")}
        as_json = given["as_json"] if "as_json" in own else given.pop("as_json", False)
        first = place if "place" in own else open_recall(**place)
        for result in function(first, **given) or ():
            warn(*getattr(result, "warnings", ()))
            if as_json:
                print_json(result)
                break
        if isinstance(first, Recall):
            first.catch_up()

    command.__doc__ = summary(function) or (operation and summary(operation))
    return taking(command, (declared for declared, _ in options.values()))


def _option(parameter: Parameter, spelling: str | None) -> tuple[inspect.Parameter, Callable[[Any], Any]]:
    """Return a parameter as typer is to see it, and the function that makes its value of what was typed."""
    name, kind, default, description = parameter
    words = (spelling or (name.upper() if parameter.is_required else f"--{name.replace('_', '-')}")).split()
    flags = [word for word in words if word.startswith("-")]
    metavar = next((word for word in words if word not in flags), _METAVARS.get(kind))
    read: Callable[[Any], Any] = lambda value: value  # noqa: E731
    if name in _OBJECTS:
        kind, (read, remark) = list[str], _OBJECTS[name]
        description = f"{description} {remark}"
    elif kind is str and words[-1].endswith("..."):
        kind, read = list[str], " ".join
    if flags:
        description += " Repeat for several." * (kind == list[str])
        declared = typer.Option(*flags, metavar=metavar, help=description)
    else:
        declared = typer.Argument(metavar=metavar, help=description)
    return keyword(name, Annotated[kind | None, declared], default), read


def open_recall(
    store: str | None = None,
    use_global: bool = False,
    namespace: str | None = None,
    model: str | None = None,
    background: Background = "process",
) -> Recall:
    """Open the store that the options choose.

    store: The store. Default: RECALL_STORE, else the nearest .recall/.
    use_global: Use your own store, which all projects share.
    namespace: Use only this namespace of the store.
    model: A hub name, a folder, or none. Default: RECALL_MODEL, else the store's.
    """
    if store and use_global:
        raise UsageError("--store and --global name two stores; give one of them")
    memory = Recall(global_store() if use_global else store, model=model, create=False, background=background)
    if use_global:
        memory.create()
    return memory if namespace is None else memory.namespace(namespace)


def read_input(path: str | None, wanted: str) -> bytes:
    """Read a file, or standard input. A terminal is read only if "-" asks for it, so that nothing hangs."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError(f"there is no input; give {wanted}, or pipe it in")
    if path is None or path == "-":
        return sys.stdin.buffer.read()
    if not os.path.exists(path) or os.path.isdir(path):
        raise UsageError(f"there is no file {path!r}; check the path")
    return Path(path).read_bytes()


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


_OBJECTS = {"where": (_where, "As plan=pro, visits>=2 or a JSON object."), "metadata": (_metadata, "Or a JSON object.")}
"""The options whose texts stand for a JSON object, each with its reader and its form."""


def run_verb(verb: str, command: Verb, arguments: Sequence[str]) -> NoReturn:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(context_settings={"help_option_names": ["--help", "-h"]})(command)
    run(app, arguments, f"recall {verb}")


def run(app: typer.Typer, arguments: Sequence[str] | None = None, name: str | None = None) -> NoReturn:
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()  # Either may be closed.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the console's code page is.
            stream.reconfigure(encoding="utf-8", errors="replace")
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
        fail(f"unexpected {type(error).__name__} ({error}); run `recall doctor`, or set RECALL_DEBUG=1 for a trace", 1)
    if code == _INTERRUPTED:
        fail("interrupted; nothing is lost, and the next run goes on from here", _INTERRUPTED)
    sys.exit(code if isinstance(code, int) else 0)


def fail(message: str, code: int) -> NoReturn:
    with suppress(OSError):
        print("error:", one_line(redact_message(message)), file=sys.stderr)
    sys.exit(code)
