"""The watchdog. It leaves the work to a child, so that neither a hang nor a native crash can reach the host."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from recall.hosts.adapters import ADAPTERS
from recall.hosts.event import SAVING, HookEvent, event_from
from recall.interfaces.hook.child import Child
from recall.interfaces.hook.options import USAGE, Options, parse

_DEADLINE_SECONDS = 2.0
# Unless its settings say otherwise, Claude Code gives all `SessionEnd` hooks 1.5 s.
_ENDING_DEADLINE_SECONDS = 1.4
_LINGERING_SECONDS = 120
# The end of the deadline is kept for recording a failure.
_REPORTING_SECONDS = 0.35
# Starting and leaving the interpreter, which the clock here does not see.
_UNSEEN_SECONDS = 0.1


def main(arguments: Sequence[str]) -> NoReturn:
    started = time.monotonic()
    try:
        if "--help" in arguments or "-h" in arguments:
            print(USAGE, flush=True)
        else:
            _supervise(arguments, started)
    finally:
        os._exit(0)


def _supervise(arguments: Sequence[str], started: float) -> None:
    options = parse(arguments)
    deadline, folder, faults = options.deadline or _DEADLINE_SECONDS, None, options.faults
    unanswered = None

    def left(reserve: float) -> float:
        return max(0.0, started + deadline - _UNSEEN_SECONDS - min(reserve, deadline / 4) - time.monotonic())

    try:
        event = _read_event(options.host, left(_REPORTING_SECONDS))
        if event.kind == "end":
            deadline = options.deadline or _ENDING_DEADLINE_SECONDS
        threading.Timer(left(0), os._exit, [0]).start()  # Even killing a child, or writing to a pipe, can hang.
        folder = _folder(event)
        if event.kind:
            failed = _work(event, arguments, folder, left(_REPORTING_SECONDS))
            faults += failed
            unanswered = event if failed and event.kind not in SAVING else None
    except (ValueError, OSError, RecursionError) as error:
        faults.append(str(error))
    if faults:
        _within(left(0), lambda: report(options, folder, faults, unanswered))


def _read_event(host: str | None, seconds: float) -> HookEvent:
    if host is not None and host not in ADAPTERS:
        raise ValueError(f"there is no host {host!r}; choose one of {', '.join(ADAPTERS)}")
    received: list[bytes] = []
    _within(seconds, lambda: received.append(sys.stdin.buffer.read()))
    sent = None
    with suppress(ValueError):
        sent = json.loads(b"".join(received).decode("utf-8-sig", "replace"))
    if not isinstance(sent, dict) or not (event := event_from(sent, host)):
        raise ValueError("standard input held no hook event; `recall install` sets the hook up")
    return event


def _folder(event: HookEvent) -> Path:
    """The conversation's folder may have been deleted from under it."""
    named = Path(event.folder).absolute()
    return next(folder for folder in (named, *named.parents) if folder.is_dir())


def _work(event: HookEvent, arguments: Sequence[str], folder: Path, seconds: float) -> list[str]:
    """Pass the child's answer on, and return what went wrong."""
    # A save has no answer to wait for, so the child of a long conversation is left to finish it alone.
    may_linger = event.kind in SAVING and os.environ.get("RECALL_BACKGROUND") != "0"
    ends_at = time.time() + seconds + (_LINGERING_SECONDS if may_linger else 0)
    child = Child(event, [str(ends_at), *arguments], folder, is_detached=may_linger)
    if child.ends_within(seconds):
        last_words = b"".join(child.complaints).decode("utf-8", "replace").strip().rpartition("\n")[2]
        fault = f"failed: {last_words or f'exit status {child.status}'}" if child.status else ""
    elif may_linger:
        return []
    else:
        child.kill()
        fault = "ran out of time; run `recall index`, or raise the hook's --deadline"
    # Each whole line is one part of the answer, as a JSON string.
    if parts := [json.loads(line) for line in child.told if line.startswith(b'"') and line.endswith(b"\n")]:
        print(json.dumps(ADAPTERS[event.host].answer(event.name, "\n".join(parts))), flush=True)
    return [f"{event.name} {fault}"] if fault else []


def report(options: Options, folder: Path | None, faults: list[str], unanswered: HookEvent | None = None) -> None:
    """Record the faults for `recall doctor`, and an event that they left unanswered for the page."""
    from indexer.store.layout import Layout, find_layout, global_layout
    from indexer.store.logs import record_failure
    from recall.context.log import log_answer

    folder = folder or Path.cwd()
    named = options.store or os.environ.get("RECALL_STORE")
    places = (named and Layout.at(folder / Path(named).expanduser()), find_layout(folder), global_layout())
    layout = next((place for place in places if place and place.exists()), None)
    if layout:
        if unanswered:
            via = f"hook/{unanswered.host}/{unanswered.name}"
            log_answer(layout, via, why="timeout" if "ran out of time" in faults[-1] else "failed")
        for fault in faults:
            record_failure(layout, "hook", fault)
    print("recall hook:", "`recall doctor` shows what failed" if layout else faults[0], file=sys.stderr, flush=True)


def _within(seconds: float, work: Callable[[], None]) -> None:
    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    thread.join(seconds)
