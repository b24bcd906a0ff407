"""Separates what was said from what hosts and hooks wrap around it."""

from __future__ import annotations

import re

from indexer.readers.decoding import tidy

_WRAPPER = re.compile(
    r"<(recalled-memories|system[-_](?:reminder|notification)|task-notification|user-prompt-submit-hook|ide_\w{1,30}"
    r"|command-(?:name|message|args|contents)|local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)"
    r"|(?:hook|session|environment)_context|user_(?:instructions|info|shell_command)|attached_files|turn_aborted)"
    r"(?=[\s>])"
)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]")


def spoken(text: str) -> str:
    """Return the text without injected context, reminders and command output."""
    return _INTERRUPTED.sub("", _without_wrappers(tidy(text))).strip()


def between(text: str, tag: str) -> str | None:
    """Return what the first element with this tag holds, or None if there is none."""
    inner, closer, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inner.strip() if closer else None


def _without_wrappers(text: str) -> str:
    """An unclosed wrapper that starts a line was cut short. Within a line, it is someone naming the tag."""
    kept, position = [], 0
    unclosed: set[str] = set()
    for opener in _WRAPPER.finditer(text):
        if opener.start() < position:
            continue
        closer = f"</{opener[1]}>"
        end = -1 if closer in unclosed else text.find(closer, opener.end())
        if end >= 0 or opener.start() == position or text[opener.start() - 1] == "\n":
            kept.append(text[position : opener.start()])
            position = end + len(closer) if end >= 0 else len(text)
        else:
            unclosed.add(closer)
    return "".join(kept) + text[position:]
