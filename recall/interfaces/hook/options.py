"""The hook's flags. A parser would exit with 2 on a wrong one, and the host would then erase the user's prompt."""

import os
from collections.abc import Sequence
from typing import NamedTuple

USAGE = """\
Usage: recall hook [OPTIONS]

  Answer an agent host's event on standard input. It always exits with 0.

Options:
  --host NAME         claude-code (the default), codex, gemini, copilot, cursor, opencode or openclaw.
  --deadline SECONDS  Give up after this long. Default: 2, and 1.4 for SessionEnd.
  --no-handoff        Save no handoffs, and keep no prompts. So does RECALL_HANDOFF=0.
  --no-capture        Save and propose no memories. So does RECALL_CAPTURE=0.
  --store DIR         The store. Default: RECALL_STORE, else the nearest .recall/ to the event's cwd.
  --namespace NAME    Work in this namespace of the store.
  --model NAME        A hub name, a folder, or none. Default: RECALL_MODEL, else the store's."""

_LONGEST_DEADLINE_SECONDS = 600


class Options(NamedTuple):
    host: str | None
    store: str | None
    namespace: str | None
    model: str | None
    deadline: float | None
    handoff: bool
    capture: bool
    faults: list[str]


def parse(arguments: Sequence[str]) -> Options:
    values: dict[str, str] = {}
    faults = []
    words = iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in ("--host", "--store", "--namespace", "--model", "--deadline"):
            values[name] = value if has_value else next(words, "")
        elif word in ("--no-handoff", "--no-capture"):
            values[word] = word
        else:
            faults.append(f"the unknown argument {word!r} was ignored; `recall hook --help` lists the options")
    deadline = _seconds(values.get("--deadline", ""))
    if "--deadline" in values and deadline is None:
        faults.append(f"--deadline {values['--deadline']!r} was ignored; give a number of seconds above 0")
    return Options(
        host=values.get("--host"),
        store=values.get("--store"),
        namespace=values.get("--namespace"),
        model=values.get("--model"),
        deadline=deadline,
        handoff="--no-handoff" not in values and os.environ.get("RECALL_HANDOFF") != "0",
        capture="--no-capture" not in values and os.environ.get("RECALL_CAPTURE") != "0",
        faults=faults,
    )


def _seconds(text: str) -> float | None:
    try:
        return min(float(text), _LONGEST_DEADLINE_SECONDS) if float(text) > 0 else None
    except ValueError:
        return None
