"""Secrets without a shape of their own, found by what stands beside them."""

from collections.abc import Callable, Iterator

from indexer.redaction import values
from indexer.redaction.names import CREDENTIAL_WORD, holds, is_secret
from indexer.redaction.rule import Match, Rule, Span, captured, compiled, text_of

_NAME = rf"(?P<name>[\w.-]*{CREDENTIAL_WORD}[\w.-]*)"
_QUOTE = r"""(?:\\*["'`])"""
# Printable ASCII but quotes and backslashes, and two-byte letters such as é.
_BARE = r"(?:[!#-&(-\[\]-_a-~]|[\xc3-\xd4][\x80-\xbf])"
_VALUE = (
    r"""[bfru]?(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|`([^`\n]*)`|\\+"([^"\\\n]*)\\+"|“([^\n]*?)”|\*\*([^\s*]+)\*\*)"""
    rf"|{_QUOTE}?(?P<bare>{_BARE}+)"
)
# What follows a bare value and is not part of it: the next parameter, or the sentence's punctuation.
_TRAILER = r"[&;,][A-Za-z_][\w .-]*=.*|</.*|[.,;:)\]}>|]+$"
_LINE_END = r"[ \t]*(?:\r?\n|$|#|\\n)"

Test = Callable[[str, bool], bool]


def value_at(data: bytes, start: int, test: Test) -> Iterator[Span]:
    """The quoted or bare value at `start`, if it passes `test(value, is_quoted)`."""
    # Judging a window first keeps the cost of a refusal bounded, whatever follows.
    for limit in (start + values.LONGEST_JUDGED, len(data)):
        if not (match := compiled(_VALUE).match(data, start, limit)):
            return
        begin, end = match.span(match.lastindex)
        if match[b"bare"] and (trailer := compiled(_TRAILER).search(match[b"bare"])):
            end = begin + trailer.start()
        if limit == len(data) or (end < limit - values.LONGEST_JUDGED // 2 and match[0][:1] not in b"\"'"):
            break
        if not test(text_of(data[begin:end]), not match[b"bare"]):
            return
    if test(text_of(data[begin:end]), not match[b"bare"]):
        yield begin, end


def _assigned(match: Match) -> Iterator[Span]:
    name, data, start = text_of(match[b"name"]), match.string, match.end()
    if not holds(name):
        return

    def test(value: str, quoted: bool) -> bool:
        # `PASSWORD=two`, `--password=two` and a whole line `password: two` leave no doubt.
        is_setting = match[b"gap"] == b"=" and (name.isupper() or name.startswith("-"))
        ends_line = compiled(_LINE_END).match(data, start + len(value.encode("utf-8")))
        literal = quoted or (bool(is_setting or ends_line) and not values.is_code(value))
        return is_secret(name, value, literal=literal)

    yield from value_at(data, start, test)


def _named(match: Match) -> Iterator[Span]:
    name = text_of(match[b"name"])
    if holds(name):
        yield from value_at(
            match.string, match.end(), lambda value, quoted: is_secret(name, value, literal=quoted)
        )


def _follows(match: Match) -> Iterator[Span]:
    return value_at(match.string, match.end(), lambda value, _: values.is_literal(value))


def after(kind: str, cue: str, lead: str) -> Rule:
    """A place where nothing but a password can follow."""
    return Rule(kind, cue, lead, _follows)


CONTEXTS = (
    Rule(
        "url-password",
        r"://[^\s/]*:",
        r"""://[^\s/:"'<>]*:([^\s/"'<>`]+)@[\w\[$<{\xff]""",
        captured(lambda value: not values.is_stand_in(value)),
    ),
    Rule(
        "bearer-token",
        "(?i:bearer)",
        r"(?i:bearer)(?: +|%20)([\w.~+/=|-]*[\w=+/-])",
        captured(values.is_mixed),
    ),
    Rule(
        "secret", CREDENTIAL_WORD, rf"{_NAME}{_QUOTE}?[\]*]*(?P<gap>[ \t]*(?::=|=>|[:=]|：)[ \t]*)", _assigned
    ),
)
