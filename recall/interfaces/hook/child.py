"""Starts the hook's worker in a process of its own, and gathers what it writes."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from recall.hosts.event import HookEvent

_WORKER = "recall.interfaces.hook.worker"


class Child:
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
        complaining = _started(lambda: _gather(errors, self.complaints))

        def follow() -> None:
            _gather(output, self.told)
            complaining.join()
            self.status = wait()

        self._following = _started(follow)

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

        _started(send)
        return process.pid, process.wait


def _status_of(pid: int) -> int:
    with suppress(ChildProcessError):  # A host that ignores SIGCHLD passes that on, and then no status is kept.
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 0


def _gather(descriptor: int, lines: list[bytes]) -> None:
    with open(descriptor, "rb") as pipe:
        for line in pipe:
            lines.append(line)


def _started(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
