"""Recognises the markers that git leaves in a file that it could not merge."""

import re

CONFLICT = "it holds the conflict markers of an unfinished merge, so it is left out; resolve the conflict"
QUOTED = "# The conflict markers in the text are quoted on purpose."
"""Recall puts this in the front matter of a memory whose text came with markers."""

_MARKERS = (b"<" * 7, b"=" * 7, b">" * 7)
_LINE = re.compile(rb"^(?:(<{7}|={7}|>{7})(?: .*)?\r?$| {0,3}(?:```|~~~))", re.MULTILINE)


def has_conflict(data: bytes) -> bool:
    """Return whether all three markers stand in order. In a code block they are taken for an example."""
    if _MARKERS[0] not in data:
        return False
    if (excused := data.find(f"\n{QUOTED}".encode())) >= 0:
        data = data[:excused]
    seen, in_code = 0, False
    for line in _LINE.finditer(data):
        if line[1] is None:
            in_code = not in_code
        elif line[1] == _MARKERS[seen] and (seen or not in_code) and (seen := seen + 1) == len(_MARKERS):
            return True
    return False
