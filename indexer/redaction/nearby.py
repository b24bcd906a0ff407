"""Secrets that no syntax gives away: a value is masked when its shape and the words near it add up.

The more a value looks like a secret, the less has to be said of it. This reads prose, chats, commands, logs,
tables and code alike.
"""

import re
from collections.abc import Iterator

from indexer.redaction import values
from indexer.redaction.nearness import AFTER_USER, context_of, nearness
from indexer.redaction.rule import Match, Rule, Span, compiled, text_of
from indexer.redaction.shapes import SHORTEST, UNMISTAKABLE, Shape, shape_of
from indexer.redaction.value_after import BARE
from indexer.redaction.vocabulary import CUE

_ENOUGH = 5
_BYTES_BEFORE, _BYTES_AFTER = 160, 60
_CUE = rf"{CUE}|\s[-/][pPwWaAkKxXuU]|{UNMISTAKABLE}"
# Few words hold one of these, which spares the rest a closer look.
_ODDITIES = (
    r"[A-Za-z][!#-&*+.?@^_~-]?\d\d|[A-Za-z]{2}\d|\d[A-Za-z]{2}|[A-Za-z]\d[A-Za-z]|[a-z]-\d"  # digits by letters
    r"|[A-Za-z][!#$%&*@^][A-Za-z\d]|[a-z]!!"  # marks
    r"|[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]{1,2}[A-Z]"  # restless capitals
    r"|[a-z](?:-[A-Za-z]{3,9}){2}-[A-Za-z]"  # four words
)
_UNUSUAL = f"{BARE}*(?:{_ODDITIES}){BARE}*"
_FIELD = rb"(?:[^,;:=|()\[\]{}<>\xff]|=(?==*(?:$|[,;|)\]}<])))+"
# What stands around a value in the same field: Markdown, a flag, a user's name, an entity, a host.
_OPENING = rb"\*\*|\*(?=.*\*$)|-[pP](?=.{6})|[a-z][a-z_.-]{1,19}[/%](?![^/]*/)(?=.{6,24}$)"
_CLOSING = rb"(?:\*\*)?[.?]*(?:\*\*)?$|&[a-z_]+$|@[a-z][a-z0-9-]+\.[a-z].*$"


def _in_run(match: Match) -> Iterator[Span]:
    """Locate the secrets in an unusual run of characters, if a credential word is within reach."""
    data, (start, end) = match.string, match.span()
    # Other rules know where a URL keeps its secrets.
    address = data.find(b"://", start, end)
    end = address if address >= 0 else end
    if end - start < SHORTEST:
        return
    cue = compiled(_CUE).search(data, max(0, start - _BYTES_BEFORE))
    reach = cue.start() - _BYTES_AFTER if cue else len(data)
    if reach > end:
        # An empty span moves the search on, to the last word that is out of reach.
        space = max(data.rfind(b" ", end, reach), data.rfind(b"\n", end, reach))
        yield (space, space) if space >= 0 else (reach, reach)
    else:
        yield from _secrets_in(data, start, end)


def _after_user(match: Match) -> Iterator[Span]:
    """Locate the second half of `deploy / …` or `ana@example.org:…`, which needs no credential word."""
    return _secrets_in(match.string, *match.span(1))


def _secrets_in(data: bytes, start: int, end: int) -> Iterator[Span]:
    return (span for span in _candidates(data, start, end) if _is_secret(data, *span))


def _candidates(data: bytes, start: int, end: int) -> Iterator[Span]:
    """Split a run of characters at its punctuation, unless the punctuation is part of a generated password."""
    run = data[start:end].rstrip(b".,")
    if re.search(rb"\w[,;:=|()\[\]{}<>]\w", run) and _is_all_noise(text_of(run[: values.LONGEST_JUDGED])):
        yield start, start + len(run)
        return
    for field in re.compile(_FIELD).finditer(data, start, end):
        begin, stop = field.span()
        if opening := re.match(_OPENING, field[0][: values.LONGEST_JUDGED]):
            begin += opening.end()
        if closing := re.compile(_CLOSING).search(data, max(begin, stop - _BYTES_AFTER), stop):
            stop = closing.start()
        yield begin, stop


def _is_all_noise(run: str) -> bool:
    has_name = re.search(r"^\W*[A-Za-z][a-z_]+[:=(\[|]|[a-z]{4}|[A-Z]{5}", run)
    return not has_name and shape_of(run) >= Shape.RANDOM and not re.fullmatch("[0-9A-Fa-f:]+", run)


def _is_secret(data: bytes, start: int, end: int) -> bool:
    value = text_of(data[start : min(end, start + values.LONGEST_JUDGED)])
    if not (shape := shape_of(value)):
        return False
    before, after = context_of(data[max(0, start - _BYTES_BEFORE) : start]), context_of(data[end : end + _BYTES_AFTER])
    is_name = re.match(r"\(|\[|['\"]?(?:=|: )", after)
    if is_name and shape < Shape.PASSWORD:
        return False
    near = nearness(before, after)
    return shape + near.score >= _ENOUGH and (shape >= Shape.PASSWORD or not near.is_named_otherwise)


NEARBY = (
    Rule("password", AFTER_USER, rf"(?:{AFTER_USER})`?({_UNUSUAL})", _after_user),
    Rule("secret", _CUE, _UNUSUAL, _in_run),
)
