"""The watchdog. It leaves the work to a child, so that neither a hang nor a native crash can reach the host.

It also runs before every tool call, and lets one that matches no rule through without loading anything more.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from indexer.errors import RecallError
from recall.conversations.actions import Action
from recall.hosts import HOSTS
from recall.hosts.events import HookEvent, event_from
from recall.hosts.host import SAVING, Answer
from recall.interfaces.hook import DEADLINE_SECONDS, USAGE, Options, parse

_WORKER = "recall.interfaces.hook.worker"
_STILL_KEEPING = "Recall is busy. If you asked it to remember something, it is still saving that in the background."
# Unless its settings say otherwise, Claude Code gives all `SessionEnd` hooks 1.5 s.
_ENDING_SECONDS = 1.4
# A request to remember and a call that breaks a rule are rare, and worth a wait. Hosts allow 10 s.
_PATIENT_SECONDS = 8.0
_READING_SECONDS = 1.5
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
    options, folder, unanswered = parse(arguments), Path(), None
    deadline, faults = options.deadline or DEADLINE_SECONDS, options.faults

    def left(reserve: float) -> float:
        return max(0.0, started + deadline - _UNSEEN_SECONDS - min(reserve, deadline / 4) - time.monotonic())

    try:
        event = _read_event(options.host)
        named = Path(event.folder).absolute()  # It may have been deleted from under the conversation.
        folder = next(each for each in (named, *named.parents) if each.is_dir())
        if _needs_work(event, options, folder):
            keeps = options.capture and event.may_keep
            usual = _ENDING_SECONDS if event.kind == "end" else DEADLINE_SECONDS
            deadline = options.deadline or (_PATIENT_SECONDS if keeps or event.kind in ("action", "start") else usual)
            # Whatever the deadline, what the user said is kept, and a long save is left to finish alone.
            lingers = keeps or (event.kind in SAVING and os.environ.get("RECALL_BACKGROUND") != "0")
            ends_at = time.time() + left(_REPORTING_SECONDS)
            worker = Worker(event, [str(ends_at), str(lingers), *arguments], folder, is_detached=lingers)
            threading.Timer(left(0), os._exit, [0]).start()  # Even killing a child, or writing to a pipe, can hang.
            if fault := _pass_on(event, worker, left(_REPORTING_SECONDS), lingers=lingers):
                faults.append(f"{event.name} {fault}")
                unanswered = None if event.kind in SAVING else event.via
    except (ValueError, OSError, RecursionError, RecallError) as error:
        faults.append(str(error))
    if faults:
        _within(left(0), lambda: options.report(folder, faults, unanswered))


def _read_event(host: str | None) -> HookEvent:
    if host is not None and host not in HOSTS:
        raise ValueError(f"there is no host {host!r}; choose one of {', '.join(HOSTS)}")
    received: list[bytes] = []
    _within(_READING_SECONDS, lambda: received.append(sys.stdin.buffer.read()))
    sent = None
    with suppress(ValueError):
        sent = json.loads(b"".join(received).decode("utf-8-sig", "replace"))
    if not isinstance(sent, dict) or not (event := event_from(sent, host)):
        raise ValueError("standard input held no hook event; `recall install` sets the hook up")
    return event


def _needs_work(event: HookEvent, options: Options, folder: Path) -> bool:
    stores = options.stores(folder) if event.kind else []
    return Action(event.command, event.files, folder).may_be_stopped(stores) if event.kind == "action" else bool(stores)


def _pass_on(event: HookEvent, worker: Worker, seconds: float, *, lingers: bool) -> str:
    """Print the worker's answer, and return what went wrong."""
    fault, has_ended = "", worker.ends_within(seconds)
    # Each whole line is the answer as far as it was known, so the last is the best.
    lines = [line for line in worker.told if line.startswith(b'["') and line.endswith(b"\n")]
    answer = Answer(*json.loads(lines[-1])) if lines else Answer()
    if has_ended:
        last_words = b"".join(worker.complaints).decode("utf-8", "replace").strip().rpartition("\n")[2]
        fault = f"failed: {last_words or f'exit status {worker.status}'}" if worker.status else ""
    elif lingers and not lines:  # A prompt's first line comes once its requests are on disk.
        answer = Answer(notice=_STILL_KEEPING * (event.kind == "prompt"))
    else:
        worker.kill()
        fault = "ran out of time; run `recall index`, or raise the hook's --deadline"
    if any(answer):
        print(HOSTS[event.host].answer(event.name, answer), flush=True)
    return fault


def _within(seconds: float, work: Callable[[], None]) -> None:
    def quietly() -> None:
        with suppress(Exception):
            work()

    _in_thread(quietly).join(seconds)


class Worker:
    """A running worker. One that `is_detached` outlives the host's signals to the hook."""

    def __init__(self, event: HookEvent, arguments: Sequence[str], folder: Path, *, is_detached: bool) -> None:
        self.told: list[bytes] = []
        """The lines of its standard output so far."""
        self.complaints: list[bytes] = []
        self.status: int | None = None
        self._event, self._arguments, self._folder, self._is_detached = event, arguments, folder, is_detached
        (output, to_output), (errors, to_errors) = os.pipe(), os.pipe()
        # A fork spares starting Python a second time, which is a tenth of a hook. Only on Linux is one safe.
        self._pid, wait = (self._fork if sys.platform == "linux" else self._spawn)(to_output, to_errors)
        os.close(to_output)
        os.close(to_errors)
        complaining = _in_thread(lambda: _gather(errors, self.complaints))

        def follow() -> None:
            _gather(output, self.told)
            complaining.join()
            self.status = wait()

        self._following = _in_thread(follow)

    def ends_within(self, seconds: float) -> bool:
        self._following.join(seconds)
        return self.status is not None

    def kill(self) -> None:
        with suppress(OSError):  # It has just ended.
            os.kill(self._pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _fork(self, output: int, errors: int) -> tuple[int, Callable[[], int]]:
        if pid := os.fork():
            return pid, lambda: _status_of(pid)
        try:
            for target, descriptor in enumerate((os.open(os.devnull, os.O_RDONLY), output, errors)):
                os.dup2(descriptor, target)
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # The host waits until its own pipes are closed.
            if self._is_detached:
                os.setsid()
            if not sys.flags.safe_path:
                del sys.path[0]  # As with -P.
            os.chdir(self._folder)
            import_module(_WORKER).work(self._event, *self._arguments)
        except BaseException as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)

    def _spawn(self, output: int, errors: int) -> tuple[int, Callable[[], int]]:
        import subprocess

        # With -P, a file in the project cannot pose as a module.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _WORKER, *self._arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            cwd=self._folder,
            start_new_session=self._is_detached,
        )

        def send() -> None:
            assert process.stdin
            with suppress(OSError), process.stdin as pipe:
                pipe.write(json.dumps(self._event).encode())

        _in_thread(send)
        return process.pid, process.wait


def _status_of(pid: int) -> int:
    with suppress(ChildProcessError):  # A host that ignores SIGCHLD passes that on, and then no status is kept.
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 0


def _gather(descriptor: int, lines: list[bytes]) -> None:
    with open(descriptor, "rb") as pipe:
        for line in pipe:
            lines.append(line)


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
