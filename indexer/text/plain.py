"""Makes text safe to show, so that nothing in a memory can steer a terminal."""

import re

# Control characters other than tab and newline, and those that reverse the direction of text.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def both_ends(text: str, chars: int = 4000) -> str:
    """Return a long text without its middle. Of something pasted, what matters stands at one of the ends."""
    return text if len(text) <= 2 * chars else f"{text[:chars]}\n…\n{text[-chars:]}"
