"""`recall hook`, which answers the events of agent hosts, and its flags.

They are read by hand, as a parser would exit with 2 on a wrong one, and the host would then erase the user's prompt.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from indexer.store.layout import Layout, find_layout, global_layout
from recall.hosts import HOSTS

USAGE = f"""\
Usage: recall hook [OPTIONS]

  Answer an agent host's event on standard input. It always exits with 0.

Options:
  --host NAME         {", ".join(HOSTS)}. Default: the first.
  --deadline SECONDS  Give up after this long. Default: 2; 1.4 for SessionEnd; 8 for a start, a request or a call.
  --no-handoff        Save no handoffs, and keep no prompts. So does RECALL_HANDOFF=0.
  --no-capture        Save and propose no memories. So does RECALL_CAPTURE=0.
  --store DIR         The store. Default: RECALL_STORE, else the nearest .recall/ to the event's cwd.
  --namespace NAME    Work in this namespace of the store.
  --model NAME        A hub name, a folder, or none. Default: RECALL_MODEL, else the store's."""

DEADLINE_SECONDS = 2.0
_LONGEST_DEADLINE_SECONDS = 600


class Options(NamedTuple):
    faults: list[str]
    handoff: bool
    capture: bool
    host: str | None = None
    store: str | None = None
    namespace: str | None = None
    model: str | None = None
    deadline: float | None = None

    def stores(self, folder: Path) -> list[Layout]:
        """Return the stores that answer in a folder. The user's own hooks also run where there is none."""
        named = self.store or os.environ.get("RECALL_STORE")
        own = Layout.at(folder / Path(named).expanduser()) if named else find_layout(folder)
        if own and self.namespace is not None:
            return [own.namespace(self.namespace)]
        return [each for each in (own, global_layout()) if each and (each.exists() or (named and each is own))]

    def report(self, folder: Path, faults: list[str], unanswered: str | None = None) -> None:
        """Record faults for `recall doctor`, and for the page the `via` of an event that they left unanswered."""
        from indexer.store.logs import record_failure
        from recall.context.log import log_answer

        places = (*(each.owner or each for each in self.stores(folder)), find_layout(folder))
        if layout := next((each for each in places if each and each.exists()), None):
            if unanswered:
                log_answer(layout, unanswered, why="timeout" if "ran out of time" in faults[-1] else "failed")
            for fault in faults:
                record_failure(layout, "hook", fault)
        with suppress(OSError):
            os.write(2, f"recall hook: {'`recall doctor` shows what failed' if layout else faults[0]}\n".encode())


def parse(arguments: Sequence[str]) -> Options:
    values: dict[str, Any] = {name: os.environ.get(f"RECALL_{name.upper()}") != "0" for name in ("handoff", "capture")}
    faults, words = [], iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in ("--host", "--store", "--namespace", "--model", "--deadline"):
            values[name.removeprefix("--")] = value if has_value else next(words, "")
        elif word in ("--no-handoff", "--no-capture"):
            values[word.removeprefix("--no-")] = False
        else:
            faults.append(f"the unknown argument {word!r} was ignored; `recall hook --help` lists the options")
    if (seconds := values.pop("deadline", None)) is not None:
        with suppress(ValueError):
            if float(seconds) > 0:
                return Options(faults, deadline=min(float(seconds), _LONGEST_DEADLINE_SECONDS), **values)
        faults.append(f"--deadline {seconds!r} was ignored; give a number of seconds above 0")
    return Options(faults, **values)
