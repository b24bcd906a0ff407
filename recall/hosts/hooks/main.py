"""The watchdog. It leaves the work to a child, so that neither a hang nor a native crash can reach the host."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from recall.hosts.hooks.options import USAGE, Options, parse

_DEADLINE_SECONDS = 2.0
# Unless its settings say otherwise, Claude Code gives all `SessionEnd` hooks 1.5 s.
_ENDING_DEADLINE_SECONDS = 1.4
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

    def left(reserve: float) -> float:
        return max(0.0, started + deadline - _UNSEEN_SECONDS - min(reserve, deadline / 4) - time.monotonic())

    try:
        event = _read_event(left(_REPORTING_SECONDS))
        if event["hook_event_name"] == "SessionEnd":
            deadline = options.deadline or _ENDING_DEADLINE_SECONDS
        threading.Timer(left(0), os._exit, [0]).start()  # Even killing a child, or writing to a pipe, can hang.
        folder = _folder(event)
        faults += _work(event, arguments, folder, left(_REPORTING_SECONDS))
    except (ValueError, OSError, RecursionError) as error:
        faults.append(str(error))
    if faults:
        _within(left(0), lambda: _report(options, folder, faults))


def _read_event(seconds: float) -> dict[str, Any]:
    received: list[bytes] = []
    _within(seconds, lambda: received.append(sys.stdin.buffer.read()))
    event = None
    with suppress(ValueError):
        event = json.loads(b"".join(received).decode("utf-8-sig", "replace"))
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise ValueError("standard input held no hook event; `recall install claude-code` sets the hook up")
    return event


def _folder(event: dict[str, Any]) -> Path:
    """The conversation's folder may have been deleted from under it."""
    named = Path(str(event.get("cwd") or ".")).absolute()
    return next(folder for folder in (named, *named.parents) if folder.is_dir())


def _work(event: dict[str, Any], arguments: Sequence[str], folder: Path, seconds: float) -> list[str]:
    """Passes the child's answer on, and returns what went wrong."""
    # With -P, a file in the project cannot pose as a module.
    command = [sys.executable, "-P", "-m", "recall.hosts.hooks.worker", str(time.time() + seconds), *arguments]
    try:
        done = subprocess.run(
            command, input=json.dumps(event).encode(), capture_output=True, cwd=folder, timeout=seconds
        )
        answer = done.stdout
        last_words = done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        fault = f"failed: {last_words or f'exit status {done.returncode}'}" if done.returncode else ""
    except subprocess.TimeoutExpired as late:
        answer, fault = late.stdout or b"", "ran out of time; run `recall index`, or raise the hook's --deadline"
    if answer.startswith(b"{") and answer.endswith(b"}\n"):
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    return [f"{event['hook_event_name']} {fault}"] if fault else []


def _report(options: Options, folder: Path | None, faults: list[str]) -> None:
    from indexer.store.failures import record_failure
    from indexer.store.layout import Layout, find_layout, global_layout

    folder = folder or Path.cwd()
    named = options.store or os.environ.get("RECALL_STORE")
    places = (named and Layout.at(folder / Path(named).expanduser()), find_layout(folder), global_layout())
    layout = next((place for place in places if place and place.exists()), None)
    if layout:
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
