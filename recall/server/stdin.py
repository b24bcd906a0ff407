"""Mends the requests on standard input before the SDK parses them."""

import io
import os
import re
import sys
from typing import Any

# An escaped backslash and a whole pair are matched too, so that neither is taken for half of a pair.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_PROBE_THEN_HANDSHAKE = re.compile(rb'.*"method": ?"server/discover".*\n(?s:.*)"method": ?"initialize"')


def mend_stdin() -> None:
    """Replace each half of a surrogate pair, which JavaScript leaves when it cuts an emoji and the SDK refuses.

    Descriptor 0 then reads nothing, so no library or child can take bytes from the requests.
    """
    requests = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Mended(requests)), "utf-8")


class _Mended(io.RawIOBase):
    def __init__(self, requests: io.BufferedReader) -> None:
        self._requests, self._line, self._has_begun = requests, io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._line.readinto(buffer):
            return size
        if not self._has_begun:
            self._has_begun = True
            self._skip_abandoned_probe()
        line = self._requests.readline()
        self._line = io.BytesIO(_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line))
        return self._line.readinto(buffer)

    def _skip_abandoned_probe(self) -> None:
        """Drop a probe for the newer protocol that the client gave up on while the server was starting.

        Copilot CLI then sends the older handshake, which the SDK would refuse once it had seen the probe.
        """
        if _PROBE_THEN_HANDSHAKE.match(self._requests.peek()):
            self._requests.readline()
