"""Mends the requests on standard input before the SDK parses them."""

import io
import os
import re
import sys
from typing import Any, BinaryIO

# An escaped backslash and a whole pair are matched too, so that neither is taken for half of a pair.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def mend_stdin() -> None:
    """Replace each half of a surrogate pair, which JavaScript leaves when it cuts an emoji and the SDK refuses.

    Descriptor 0 then reads nothing, so no library or child can take bytes from the requests.
    """
    requests = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Mended(requests)), "utf-8")


class _Mended(io.RawIOBase):
    def __init__(self, requests: BinaryIO) -> None:
        self._requests, self._line = requests, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._line.readinto(buffer):
            return size
        line = self._requests.readline()
        self._line = io.BytesIO(_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line))
        return self._line.readinto(buffer)
