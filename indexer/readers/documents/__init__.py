"""Turns the bytes of a PDF, an office file, a web page, an e-mail or a table into a `Document`.

Each format's module runs in a child process, so that a parser that crashes, hangs or fills the memory stops nothing
else.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from indexer.readers.source_file import MEGABYTE, SpoiltError, UnreadableError

ENCRYPTED = "it is encrypted; save a copy without a password"
DAMAGED = "it is damaged, or not what its extension says; open it and save it again"

SECONDS, SECONDS_PER_MEGABYTE = 20.0, 10.0
_SERVE = f"from {__name__} import serve; serve()"
_MAX_MEMORY_BYTES = 2048 * MEGABYTE
_IDLE_SECONDS = 2  # The child serves one file after another, and ends when none has come for this long.


class Document(NamedTuple):
    parts: list[tuple[str, str]]
    """The Markdown of each page, slide or sheet, after its name. A document that has no such parts has one, unnamed."""
    title: str = ""
    date: str = ""
    author: str = ""
    warnings: Sequence[str] = ()


class _Child:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._idle = threading.Timer(0, self.stop)

    def convert(self, function: str, data: bytes) -> Document:
        """Return what the function of this name makes of a file's bytes."""
        seconds = SECONDS + SECONDS_PER_MEGABYTE * len(data) / MEGABYTE
        with self._lock:
            self._idle.cancel()
            # With -P, a file in the project cannot pose as a module.
            command, pipe, started = [sys.executable, "-P", "-c", _SERVE], subprocess.PIPE, time.monotonic()
            process = self._process or subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            assert process.stdin and process.stdout
            self._process, result = process, None
            try:
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    pickle.dump((function, data, seconds), process.stdin)
                    process.stdin.flush()
                    result = pickle.load(process.stdout)
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self.stop)
                self._idle.daemon = True
                self._idle.start() if result else self.stop()
        if isinstance(result, Document):
            return result
        fate = f"took over {seconds:.0f} seconds" if time.monotonic() - started > seconds else "crashed"
        raise result or SpoiltError(f"its parser {fate}; save it again, or run `recall reindex` to try once more")

    def stop(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                with suppress(OSError), process:
                    process.kill()


def serve() -> None:
    """Run as the child."""
    jobs, results = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the parent.
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    gc.set_threshold(100_000)  # Parsers make many objects, and few cycles.
    while True:
        function, data, seconds = pickle.load(jobs)
        faulthandler.dump_traceback_later(seconds, exit=True)  # It ends the process even within native code.
        try:
            result = pkgutil.resolve_name(function)(data)
        except UnreadableError as error:
            result = error
        except ImportError as error:
            result = SpoiltError(f"its parser, {error.name}, is not installed; install it and run `recall reindex`")
        except Exception as error:  # Its message could quote a secret.
            result = SpoiltError(f"{DAMAGED} ({type(error).__name__})")
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, results)
        results.flush()


CHILD = _Child()
atexit.register(CHILD.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Child.__init__(CHILD))
