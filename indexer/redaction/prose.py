"""Secrets in sentences and tables, where only a nearby word says what they are."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from indexer.redaction import values
from indexer.redaction.names import CREDENTIAL_WORD, NAME, holds, is_secret, name_in
from indexer.redaction.reading import BARE, QUOTE, value_at
from indexer.redaction.rule import Match, Rule, Span, text_of

# "The token for the staging cluster in Dublin is now …" has its secret ninth.
_WORDS_IN_REACH = 10
_BYTES_IN_REACH = 100
# Words that lead from a credential's name to its value.
_LINKS = frozenset(
    "is was are to be now as still use try = - -> => / | — – → ist es est это".encode().split()
)
# Before a hash, these say that it is not the credential.
_ID_WORDS = frozenset(
    b"commit sha hash digest checksum id uuid revision fingerprint ssh-rsa ssh-ed25519".split()
)
# Nearly every word of a sentence is like this, which spares it the slower tests.
_ORDINARY = rb"\S{1,5}|[A-Za-z][a-z]{1,14}[.,:;]?"
# In a sentence these mostly mean something else: tests pass, a session ends.
_AMBIGUOUS = frozenset(["pass", "pwd", "pin", "pat", "session", "sig", "signature", "salt", "tokens"])


def _after_name(match: Match) -> Iterator[Span]:
    """Looks for the secret in the rest of the sentence."""
    name, data = name_in(match), match.string
    if not holds(name) or name.lower() in _AMBIGUOUS or name.endswith("."):
        return
    linked, is_id, previous = not match[0].endswith(b","), False, match[0].strip()
    words = re.compile(rb"(\s*)(\S+)").finditer(
        data, match.end() - match[0][-1:].isspace(), match.end() + _BYTES_IN_REACH
    )
    for word in islice(words, _WORDS_IN_REACH):
        gap, text = word.groups()
        is_wrapped = gap.count(b"\n") == 1 and previous.isalpha() and text.isalpha()
        if b"\n" in gap and not (is_wrapped or (linked and (text[-1:] != b":"))):
            return
        if not is_id and not re.fullmatch(_ORDINARY, text):
            start = word.start(2) + text.startswith((b"(", b"["))
            if found := list(value_at(data, start, partial(_is_meant, name, linked))):
                yield from found
                return
        if text.endswith((b".", b"?")):
            return
        is_id, previous = text.lower().rstrip(b":") in _ID_WORDS or (is_id and text in _LINKS), text
        linked = text in _LINKS or text.rstrip(b"*").endswith(b":") or (linked and text.startswith(b"```"))


def _is_meant(name: str, linked: bool, value: str, quoted: bool = False) -> bool:
    """Whether `value` is the credential. `linked`: the sentence says so, and they are not merely close."""
    if not linked:
        return values.is_random(value) and not values.is_public_id(value)
    if holds(name) == "password" or name.lower() in ("credentials", "creds"):
        return values.is_password(value) or (
            quoted and value.isalpha() and name.lower() == "password" and values.is_literal(value)
        )
    return values.is_random(value) and is_secret(name, value, literal=False)


def _before_name(match: Match) -> Iterator[Span]:
    name = text_of(match[b"words"])
    if holds(name) and _is_meant(name, True, text_of(match[1])):
        yield match.span(1)


def _in_columns(match: Match) -> Iterator[Span]:
    """The cells below each heading that names a credential."""
    data, header = match.string, match[0]
    bar = max((b"|", b"\t", b","), key=header.count)
    titles = [text_of(cell).strip(' *`"\r') for cell in header.split(bar)]
    columns = {
        index: title
        for index, title in enumerate(titles)
        if re.fullmatch(r"[\w-]+(?: \w+){0,2}", title) and holds(title)
    }
    end = match.end()
    while columns and end < len(data):
        start, end = end + 1, data.find(b"\n", end + 1) % (len(data) + 1)
        cells = data[start:end].split(bar)
        if len(cells) != len(titles):
            return
        # An empty span, so that a row that was read is not read again as a heading.
        yield start, start
        for index, cell in enumerate(cells):
            value = cell.strip(b' *`"\r')
            if index in columns and is_secret(columns[index], text_of(value), literal=False):
                begin = start + cell.index(value)
                yield begin, begin + len(value)
            start += len(cell) + 1


PROSE = (
    Rule("secret", CREDENTIAL_WORD, rf'{NAME}[*`]*(?::\**\s|": ?\[|[\s,]|是|为|は)', _after_name),
    Rule(
        "secret",
        " (?:is|as|was) (?:the|my|y?our|its|their) ",
        rf"({BARE}+){QUOTE}? (?:is|as|was) (?:the|my|y?our|its|their) (?P<words>(?:[\w-]+ ){{0,2}}[\w-]*{CREDENTIAL_WORD}[\w-]*)",
        _before_name,
    ),
    Rule(
        "secret",
        CREDENTIAL_WORD,
        rf"(?m)^[^\n]*(?:[|,\t][^\n]*{CREDENTIAL_WORD}|{CREDENTIAL_WORD}[^\n]*[|,\t])[^\n]*$",
        _in_columns,
    ),
)
