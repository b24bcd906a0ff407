"""From bytes to text, for files as editors on any system save them.

chardet names the encoding. Alone, it would garble all of a UTF-8 log to which a Windows program has appended
one line, and loading it for plain UTF-8 would add half to the time of a search.
"""

from __future__ import annotations

import codecs
import re

SAMPLE_BYTES = 4096  # Enough to tell a binary from.
MAX_CONTROL_SHARE = 0.05  # Random bytes have about 0.1, and text next to none.
UTF_8 = "utf-8"
WESTERN = "cp1252"

# A sentence of Chinese or Russian scores over 0.2. A few accents score less, and fit any code page.
_MIN_CONFIDENCE = 0.15
_NOT_UTF_8 = re.compile("[\udc80-\udcff]+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PASTED = re.compile(r"\x1b\[[0-9;]*[mK]|[\x00\ufeff]")


def encoding_of(data: bytes) -> str:
    """Return the name of the codec for data that is, or starts, like this."""
    if b"\0" not in data:
        # Only the lines that are not UTF-8 are evidence. Most files have none, and import no detector.
        text = codecs.utf_8_decode(data, "surrogateescape")[0]
        if not _NOT_UTF_8.search(text):
            return UTF_8
        data = "\n".join(filter(_NOT_UTF_8.search, text.split("\n"))).encode(UTF_8, "surrogateescape")
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False)
    return (found["encoding"] or UTF_8) if found["confidence"] >= _MIN_CONFIDENCE else WESTERN


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return the text with `\\n` line ends."""
    encoding = encoding or encoding_of(data)
    if encoding in (UTF_8, WESTERN):  # These two mix, when a Windows program appends to a log.
        text = _NOT_UTF_8.sub(_as_western, data.decode(UTF_8, "surrogateescape"))
    else:
        text = data.decode(encoding, "replace")
    # Old editors end a file with Ctrl-Z, and a crash can pad it with zeros.
    text = text.rstrip("\x00\x1a") or text
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_binary(text: str) -> bool:
    sample = text[:SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > max(1, MAX_CONTROL_SHARE * len(sample))


def tidy(text: str) -> str:
    """Return the text without what pasting leaves behind: colour codes, stray zeros and no-break spaces."""
    return _PASTED.sub("", text).replace("\xa0", " ")


def _as_western(stray: re.Match[str]) -> str:
    return stray[0].encode(UTF_8, "surrogateescape").decode(WESTERN, "replace")
