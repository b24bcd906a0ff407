"""Secrets in running text, where only a nearby word says what they are."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from indexer.redaction import values
from indexer.redaction.names import CREDENTIAL_WORD, NAME, holds, is_about, is_secret, name_in
from indexer.redaction.rule import Match, Rule, Span, compiled, text_of, word_set
from indexer.redaction.value_after import BARE, QUOTE, value_at

# "The token for the staging cluster in Dublin is now …" has its secret ninth.
_WORDS_IN_REACH = 10
_BYTES_IN_REACH = 100
# Words that lead from a credential's name to its value. The first few say that it is the value.
_VERBS = word_set("is was are ist lautet es est é это")
_LINKS = _VERBS | word_set(": to be now as still use try = - -> => / | — – → -b --body")
# Before a hash, these say that it is not the credential.
_NAMES_AN_ID = r"(?i)(?:commit|sha\d*|hash|digest|checksum|id|revision|fingerprint|etag|integrity|ssh-\w+)\W*$"
# Nearly every word of a sentence is like this, which spares it the slower tests.
_ORDINARY = r"[^\s\"'`“]\S{0,4}|[A-Za-z][a-z]{1,14}[.,:;]?"
# In a sentence these mostly mean something else: tests pass, a session ends.
_AMBIGUOUS = word_set("pass pin pat session sig signature salt tokens")
_NAME_GROUP = 2
_USER_THEN_PASSWORD = rb"""["'`]?[\w.@-]+:(?!/)"""
# A quoted word, or enough of them not to be a remark such as "too short".
_QUOTED_WORDS = r"[^\W\d_]+(?:(?: [^\W_]+){2,})?"
_LOGINS = word_set("credentials creds login")
# A long token that stands alone between quotes, tags or entities, so not inside a URL or a path.
_ENCLOSED = r"""(?:["'`>]|&quot;)([\w+/=~.-]{20,})(?:\\*["'`<]|&quot;)"""
# Before such a token, these are the syntax of a setting and not of a sentence.
_GIVES_A_VALUE = r"^[^.]*(?:= *\W|&quot;:&quot;)$"


def _after_name(match: Match) -> Iterator[Span]:
    """Looks for the secret in the rest of the sentence."""
    name, data, start = name_in(match), match.string, match.end(_NAME_GROUP)
    if not holds(name) or name.lower() in _AMBIGUOUS or name == "PWD" or name.endswith("."):
        return
    yield from _in_words(name, match) if match[b"gap"] else ()
    if holds(name) != "maybe" or name.lower().endswith("sign"):
        yield from _enclosed(data, start)


def _in_words(name: str, match: Match) -> Iterator[Span]:
    data, start = match.string, match.end() - match[0][-1:].isspace()
    link, previous = "" if match[b"gap"] == b"," else ":", text_of(match[0]).strip()
    is_id = is_fact = False
    for word in islice(re.compile(rb"(\s*)(\S+)").finditer(data, start, start + _BYTES_IN_REACH), _WORDS_IN_REACH):
        text, breaks = text_of(word[2]), word[1].count(b"\n")
        is_wrapped = breaks == 1 and previous.isalpha() and text.isalpha()
        if breaks and not (is_wrapped or (link and not text.endswith(":"))):
            return
        is_fact = is_fact or (word.start() == start and is_about(text))
        if not is_id and not re.fullmatch(_ORDINARY, text):
            begin = word.start(2) + text.startswith(("(", "["))
            if link and name.lower() in _LOGINS and (user := re.match(_USER_THEN_PASSWORD, word[2])):
                yield from _password_at(data, word.start(2) + user.end())
            if found := list(value_at(data, begin, partial(_is_meant, name, "" if is_fact else link))):
                yield from found
                return
        if text.endswith((".", "?")):
            return
        is_id, previous = bool(re.match(_NAMES_AN_ID, text)) or (is_id and text in _LINKS), text
        leads_on = text.rstrip("*").endswith(":") or (link and text.startswith("```"))
        link = text if text in _LINKS else ":" if leads_on else ""


def _enclosed(data: bytes, start: int) -> Iterator[Span]:
    """A random string in the markup or code that follows, up to the end of the paragraph."""
    found = compiled(_ENCLOSED).search(data, start, start + values.LONGEST_JUDGED)
    if found and found.start() < start + _BYTES_IN_REACH // 2:
        between = text_of(data[start : found.start(1)])
        link = "is" if re.search(_GIVES_A_VALUE, between) else ""
        if "\n\n" not in between and not re.search(_NAMES_AN_ID, between) and _is_meant("", link, text_of(found[1])):
            yield found.span(1)


def _on_next_line(match: Match) -> Iterator[Span]:
    """A line that holds one word, in answer to a line that speaks of a credential."""
    before = match.string[max(0, match.start() - _BYTES_IN_REACH // 2) : match.start()].rpartition(b"\n")[2]
    for name in map(name_in, compiled(NAME).finditer(before)):
        link = ":" if holds(name) == "password" and before.rstrip().endswith(b"?") else ""
        if holds(name) and name.lower() not in _AMBIGUOUS and _is_meant(name, link, text_of(match[1])):
            yield match.span(1)


def _after_user(match: Match) -> Iterator[Span]:
    """The second half of `admin / …`, unless it is a name, as in "log in with Google / GitHub"."""
    return _password_at(match.string, match.end())


def _password_at(data: bytes, start: int) -> Iterator[Span]:
    return value_at(data, start, lambda value, _: values.is_password(value) and not _is_name(value))


def _is_name(value: str) -> bool:
    return bool(re.fullmatch(r"(?:[A-Z][a-z]+)+", value))


def _is_meant(name: str, link: str, value: str, quoted: bool = False) -> bool:
    """Whether `value` is the credential, given the word that links them, if there is one."""
    if not link:
        return values.is_random(value) and not values.is_public_id(value)
    if holds(name) == "password" or (name.lower() in _LOGINS and link == "/"):
        is_words = quoted and link in _VERBS and bool(re.fullmatch(_QUOTED_WORDS, value))
        return values.is_password(value) or (is_words and values.is_literal(value))
    return values.is_random(value) and (link in _VERBS or is_secret(name, value, literal=False))


def _before_name(match: Match) -> Iterator[Span]:
    name = text_of(match[b"words"])
    link = ":" if match[b"verb"][1:2].isalpha() else ""
    if holds(name) and _is_meant(name, link, text_of(match[1])):
        yield match.span(1)


_SPEAKER = r"(?:\[[\d: -]+\] )?[A-Za-z]+: "
_SIGNS_IN = "(?i:log ?in|sign ?in|account)"
# `… is the API key`, `… (old token)` and `…  # password`
_IS_THE = r" (?:(?:is|as|was|for|into) (?:the|my|y?our|its|their) |\(|# |// |<- )"

SENTENCES = (
    Rule(
        "secret",
        CREDENTIAL_WORD,
        rf"""{NAME}(?P<gap>[*`]*(?::\**\s|": ?\[|'s |[\s,]|是|为|は))?""",
        _after_name,
    ),
    Rule(
        "secret",
        _IS_THE,
        rf"({BARE}+){QUOTE}? *(?P<verb>{_IS_THE})(?P<words>(?:[\w-]+ ){{0,2}}[\w-]*{CREDENTIAL_WORD}[\w-]*)",
        _before_name,
    ),
    Rule("secret", CREDENTIAL_WORD, rf"(?m)\n(?:{_SPEAKER})?({BARE}{{6,}})\r?$", _on_next_line),
    Rule("password", "PIN", r"\bPIN\b(?: (?:for|of|on|to) [^.\n]{1,40}?)?(?: is|:) (\d{4,8})\b"),
    Rule("password", " / ", rf"{_SIGNS_IN}(?:[^\n]{{0,40}} (?:as|with)|:) [\w.@\xff-]+ / ", _after_user),
)
