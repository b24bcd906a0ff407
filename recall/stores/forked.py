"""Does work on another core, for a process that has only just started. Threads cannot, as imports hold the GIL."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Any, BinaryIO, Generic, NoReturn, Self, TypeVar

from indexer.native import machine_cores

T = TypeVar("T")
Answer = TypeVar("Answer")


def can_fork() -> bool:
    """A fork must copy no lock that another thread holds, and no open catalog, which there may be once NumPy is in."""
    working = [each for each in threading.enumerate() if not isinstance(each, threading.Timer)]
    return sys.platform == "linux" and len(working) == 1 and "numpy" not in sys.modules and machine_cores() > 1


class Forked(Generic[T]):
    """Something that a forked child makes and then holds. The child does not outlive this process."""

    def __init__(self, make: Callable[[], T]) -> None:
        (questions, to_questions), (answers, to_answers) = os.pipe(), os.pipe()
        self._questions, self._answers = os.fdopen(to_questions, "wb", 0), os.fdopen(answers, "rb")
        self._turn = threading.Lock()
        with open(questions, "rb") as asked, open(to_answers, "wb") as answering:
            self._pid = os.fork()
            if not self._pid:
                _serve(make, asked, answering)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """End the child and wait for it, as in a container nothing else may."""
        with closing(self._questions), self._answers, suppress(OSError):  # With SIGCHLD ignored, none is waited for.
            if not self._questions.closed:
                os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def ask(self, question: Callable[[T], Answer], *, last: bool = False) -> Answer | None:
        """Let the child call `question` on what it has made. Return None if it has failed or ended.

        After the `last` question it begins to end, so that nobody need wait for that later.
        """
        with self._turn, suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            self._questions.write(pickle.dumps(question))
            answer: Answer = pickle.load(self._answers)
            if last:
                self._questions.close()
            return answer
        return None


def _serve(make: Callable[[], object], asked: BinaryIO, answering: BinaryIO) -> NoReturn:
    questions: SimpleQueue[Callable[[Any], object]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                questions.put(pickle.load(asked))
        finally:  # The parent has no more questions or has gone, even if the work is not done.
            os._exit(0)

    try:
        _close_all_but(asked.fileno(), answering.fileno())
        threading.Thread(target=listen).start()
        made = make()
        while True:
            pickle.dump(questions.get()(made), answering)
            answering.flush()
    finally:
        os._exit(1)


def _close_all_but(*kept: int) -> None:
    """Whoever reads the parent's output waits until every copy of that pipe is closed."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {*kept, nothing}:
        os.dup2(nothing, descriptor)
