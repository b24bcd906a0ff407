"""Reads the value that follows a name, a flag or a keyword."""

from collections.abc import Callable, Iterator

from indexer.redaction.rule import Match, Span, compiled, text_of
from indexer.redaction.values import LONGEST_JUDGED

QUOTE = r"""(?:\\*["'`])"""
# Printable ASCII but quotes and backslashes, two-byte letters such as é, and masks.
BARE = r"(?:[!#-&(-\[\]-_a-~\xff]|[\xc3-\xd4][\x80-\xbf])"
# A quote before a space or a bracket closes a string, as in `input("Password: ")`.
_FIRST = r"""[^\s,;)"'`\\]"""
# Inside a bare value, a quote or a backslash that neither closes a string nor starts an escape.
_INNER = r"""(?:[A-Za-z0-9]['"][A-Za-z0-9]|\\[A-Z0-9a-mo-qsv-z])"""
_VALUE = (
    rf"""[bfru]?(?:"({_FIRST}(?:[^"\\\n]|\\.)*)(?:"|$)|'({_FIRST}[^'\n]*)(?:'|$)|`({_FIRST}[^`\n]*)(?:`|$)"""
    rf"""|\\+"({_FIRST}[^"\\\n]*)(?:\\+"|$)|“([^\n]*?)”|\*\*([^\s*]+)\*\*)"""
    rf"|{QUOTE}?(<[^>\n]*>(?:\s|$)|\{{\{{|{BARE}(?:{_INNER}|{BARE})*)"
)
_BARE_GROUP = 7
# What follows a bare value and is not part of it: the next parameter, a closing tag or punctuation.
_TRAILER = r"[&;,][A-Za-z_][\w.-]+=.*|;[A-Z][a-z]+$|%26\w+%3D.*|</.*|[.,;:)\]}|\s]+$"
# A value that ends this close to the end of its window may go on, after some punctuation.
_LONGEST_PAUSE = 8

Test = Callable[[str, bool], bool]


def value_at(data: bytes, start: int, test: Test) -> Iterator[Span]:
    """Yield the quoted or bare value at `start`, if it passes `test(value, is_quoted)`."""
    # Judging a window keeps the cost of a refusal bounded, whatever follows.
    limit = start + LONGEST_JUDGED
    if not (match := compiled(_VALUE).match(data, start, limit)):
        return
    begin, end = _span(match)
    if test(text_of(data[begin:end]), match.lastindex != _BARE_GROUP):
        is_cut = end > limit - _LONGEST_PAUSE
        yield _span(compiled(_VALUE).match(data, start) or match) if is_cut else (begin, end)


def _span(match: Match) -> Span:
    begin, end = match.span(match.lastindex)
    trailer = match.lastindex == _BARE_GROUP and compiled(_TRAILER).search(match[_BARE_GROUP])
    return begin, begin + trailer.start() if trailer else end
