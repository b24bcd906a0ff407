"""Reads a PDF, an office file, a web page, an e-mail or a table, as a memory for each page, slide or sheet.

Each format's module turns bytes into a `Document`. It runs in a child process, so that a parser that crashes, hangs or
fills the memory stops nothing else.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import pkgutil
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from indexer.memory import Memory
from indexer.readers import file_types
from indexer.readers.note import Note, entry, without_private
from indexer.readers.source_file import MAX_FILE_BYTES, MEGABYTE, SourceFile, SpoiltError, UnreadableError, tidy
from indexer.text.dates import find_time, parse_time
from indexer.text.headings import is_telling, shortened

ENCRYPTED = "it is encrypted; save a copy without a password"
DAMAGED = "it is damaged, or not what its extension says; open it and save it again"

_MAX_PACKED_BYTES = 256 * MEGABYTE  # Most of so large a file is pictures.
_MAX_TITLE_BYTES = 80  # Room is left for the page's number wherever a title is cut.
# What programs fill in for a title.
_NO_TITLE = re.compile(r".*\.[a-z]{3,4}|Microsoft \w+ - .*|PowerPoint.*|about:blank|\w+://.*|(?:Word )?Document ?\d*")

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

    @property
    def text(self) -> str:
        return tidy("\n".join(text for _, text in self.parts))


def read(file: SourceFile) -> Iterator[Memory]:
    document = converted(file.path)
    for warning in document.warnings:
        file.warn(None, warning)
    note = Note(file, {}, without_private(document.text, file).split("\n"), [])
    title, stem = " ".join(document.title.split()), file.path.stem
    if title == stem or _NO_TITLE.fullmatch(title) or not is_telling(title):
        title = stem if document.parts[0][0].startswith("sheet") else note.heading() or stem
    # A date that a person wrote comes before the one that a program noted, except in an e-mail.
    written = None if document.author else note.stated_time() or find_time(file.path.name)
    noted = parse_time(document.date)
    about: dict[str, Any] = {"author": document.author, "created": written}
    if noted and not written:
        about |= {"created": noted.time, "date_source": "field"}
    end = 0
    for name, text in document.parts:
        start, end = end, end + text.count("\n") + 1
        named = {
            "id": f"{file.name}:{name.replace(' ', '-')}" if len(document.parts) > 1 else file.name,
            "title": f"{shortened(title, _MAX_TITLE_BYTES)} ({name})" if name else title,
        }
        if any(map(str.strip, note.lines[start:end])):
            yield from entry(note, range(start, end), keep=True, category="document", **named, **about)


def converted(path: Path) -> Document:
    """Return the document in a file, if it has text and is within the limits."""
    function = file_types.DOCUMENTS[path.suffix.lower().removeprefix(".")]
    if not function:
        raise SpoiltError("Recall does not read this kind of document; save it as PDF, docx, pptx or xlsx")
    limit = MAX_FILE_BYTES if function in ("tables:convert", "web:convert") else _MAX_PACKED_BYTES
    if (size := path.stat().st_size) > limit or not size:
        raise SpoiltError(f"it is larger than {limit // MEGABYTE} MB; split it" if size else "it is empty")
    document = CHILD.convert(f"{__package__}.{function}", path.read_bytes())
    if sum(len(text) for _, text in document.parts) > MAX_FILE_BYTES:
        raise SpoiltError(f"it has more than {MAX_FILE_BYTES // MEGABYTE} MB of text; split it")
    if not any(text.strip() for _, text in document.parts):
        raise SpoiltError("it has no text, only pictures or scripts; print it to PDF, or run OCR on it")
    return document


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
