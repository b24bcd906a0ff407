"""Runs a command so that whatever goes wrong ends in one line and the right exit code."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import typer

from indexer import native
from indexer.errors import RecallError, UsageError
from indexer.text.plain import plain

_INTERRUPTED = 130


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
    from recall.api import redact_message

    with suppress(OSError):
        print("error:", " ".join(plain(redact_message(message)).split()), file=sys.stderr)
    sys.exit(code)


def use_utf8() -> None:
    """Make the standard streams use UTF-8, whatever the console's code page is."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
