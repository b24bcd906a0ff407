"""From bytes to text, for files as editors on any system save them."""

from __future__ import annotations

import codecs
import re

SAMPLE_BYTES = 4096  # Enough to tell an encoding, or a binary, from.
MAX_CONTROL_SHARE = 0.05  # Random bytes have about 0.1, and text next to none.

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PASTED = re.compile(r"\x1b\[[0-9;]*[mK]|[\x00\ufeff]")
_WINDOWS_1252 = "recall-windows-1252"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends. Bytes that are not UTF-8 are taken as Windows-1252, so the two may mix."""
    wide = wide_encoding(data)
    text = data.decode(wide, "replace") if wide else data.decode("utf-8", _WINDOWS_1252)
    # Old editors end a file with Ctrl-Z, and a crash can pad it with zeros.
    text = text.rstrip("\x00\x1a") or text
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec of data that starts like this, if it is either."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[0:SAMPLE_BYTES:2], data[1:SAMPLE_BYTES:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > max(1, len(zeros) // 8, 8 * others.count(0)):
            return encoding
    return None


def is_binary(text: str) -> bool:
    sample = text[:SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > max(1, MAX_CONTROL_SHARE * len(sample))


def tidy(text: str) -> str:
    """Without what pasting leaves behind: colour codes, stray zeros and no-break spaces."""
    return _PASTED.sub("", text).replace("\xa0", " ")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_1252, _as_windows_1252)
