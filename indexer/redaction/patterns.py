"""The rules: what a pattern finds by its own shape, or by a name, a header, a URL, a command or a table around it.

Secrets, people's addresses and card numbers are always masked. A network's addresses are masked on the way out.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from indexer.redaction import values, vocabulary
from indexer.redaction.nearby import NEARBY, context_of, words_of
from indexer.redaction.rule import START, Locate, Match, Rule, Span, captured, compiled, text_of, word_set
from indexer.redaction.values import QUOTE, Shape, is_passphrase, is_plain_password, shape_of, value_at
from indexer.redaction.vocabulary import FACTS, FOREIGN, PASSWORD, is_qualified, listed, weight

Holds = Literal["password", "secret", "maybe"]

CREDENTIAL_WORD = (
    "(?:(?i:pass|pw|psk|secret|token|key|cred|auth|session|sig|salt|pepper|cookie|bearer|login|mnemonic|jwt"
    f"|_pat|_pin)|{FOREIGN})"
)
"""Part of every name that rules look at."""
NAME = rf"(?:(?P<before>[A-Za-z]+) )??(?P<name>[\w.-]*{CREDENTIAL_WORD}[\w.-]*)"

_PASSWORD_ENDINGS = listed("password_endings", "names")
_SHORT_PASSWORDS = listed("short_passwords", "names")
_SECRET_ENDINGS = listed("secret_endings", "names")
_SECRET_WORDS = listed("secret_words", "names")
_MAYBE_WORDS = listed("maybe_words", "names")
_SECRET_KEYS = listed("secret_keys", "names")
# Shorter words are more likely a switch or a label: in a variable, and under any other name.
_SHORTEST_VARIABLE = 8
_SHORTEST_WORDS = 20
_NAMES_REMEMBERED = 4096

_LINE_END = r"[ \t]*(?:\r?\n|$|#|\\n)"
# After a colon, `two_words` is a YAML string, unless it looks like a type, an attribute or a variable.
_CODE_AFTER_COLON = r"(?i)[.:(\[<]|(?:password|str|string)$"

_PADDING = b' *`"\r'
_RULED = rb"[ +=-]{3,}\r?"
_TITLE = r"[\w-]+(?: \w+){0,2}"

_BYTES_BEFORE = 60
_YEAR = rb"20[0-3]\d"
_WHOSE = word_set("for on of für de du del la do da")
_FILLERS = (vocabulary.LINKS | vocabulary.CODES | word_set("number changed reset set")) - _WHOSE
_WORDS_OF_AN_OWNER = 5


def name_in(match: Match) -> str:
    """Return the name in a match of `NAME`. It keeps the word before it in "API key" and in "boarding pass"."""
    name, before = text_of(match[b"name"][-values.LONGEST_JUDGED :]), text_of(match[b"before"])
    says_more = name.lower() in ("key", "keys") or (name == "pass" and is_qualified(before.lower(), name))
    return f"{before} {name}" if says_more else name


@lru_cache(maxsize=_NAMES_REMEMBERED)
def holds(name: str) -> Holds | None:
    """Return what a value under this name is likely to be."""
    if name.lower().endswith(tuple(vocabulary.FOREIGN_PASSWORDS)):
        return "password"
    if name.lower().endswith(tuple(vocabulary.FOREIGN_SECRETS)):
        return "secret"
    words = [word.lower() for word in values.pieces(name[-values.LONGEST_JUDGED :]) if word.isalpha()]
    if not words or words[-1] in FACTS:
        return "maybe" if words[-2:] == ["session", "id"] else None
    if found := _by_ending(words):
        return found
    # With a word or two after it, as in `DB_PASSWORD_PROD` and `SECRET_KEY_BASE`, a name is less sure.
    if any(word in _PASSWORD_ENDINGS for word in words[-3:]) or words[-3:-1] == ["secret", "key"]:
        return "secret"
    return "maybe" if {_by_ending(words[:-1]), _by_ending(words[:-2])} & {"password", "secret"} else None


def _by_ending(words: list[str]) -> Holds | None:
    before, last = ["", "", *words][-2:]
    if last.endswith(tuple(_PASSWORD_ENDINGS)) or last == "passe":
        return "password"
    if is_qualified(before, last):
        return None
    if last in _SHORT_PASSWORDS:
        return "password" if before or last in ("pwd", "pw", "psk") else "secret"
    if last.endswith(tuple(_SECRET_ENDINGS)) or last in _SECRET_WORDS:
        return "secret"
    # A header such as `X-Functions-Key` is a credential whatever it is for.
    if last in ("key", "keys") and (before in _SECRET_KEYS or words[0] == "x"):
        return "secret"
    is_key = last.endswith("key") and last not in ("pkey", "fkey", "pubkey")
    return "maybe" if last in _MAYBE_WORDS or is_key else None


def is_secret(name: str, value: str, *, literal: bool) -> bool:
    """Return whether `value` is a secret, given its name. `literal`: by its syntax, it is not code or prose."""
    match holds(name):
        case "password":
            return values.is_literal(value) if literal else values.is_password(value)
        case "secret":
            if literal and " " not in value and name.isupper() and len(value) >= _SHORTEST_VARIABLE:
                return values.is_literal(value)
            if literal and value.isalpha() and value.isascii() and len(value) >= _SHORTEST_WORDS:
                return values.is_literal(value) and not values.is_class_name(value)
            is_odd = values.is_random(value) or shape_of(value) > Shape.HARMLESS
            return is_odd and values.is_mixed(value) and not values.is_label(value)
        case "maybe":
            # In capitals it is an environment variable, and `STRIPE_KEY` is no key of a map.
            return values.is_random(value) and (name.isupper() or not values.is_public_id(value))
    return False


def _assigned(match: Match) -> Iterator[Span]:
    name, data, start = name_in(match), match.string, match.end()

    def test(value: str, quoted: bool) -> bool:
        # `PASSWORD=two`, `--password=two` and a line that ends in `password: two` leave no doubt.
        is_setting = match[b"gap"] == b"=" and (name.isupper() or name.startswith("-"))
        ends_line = compiled(_LINE_END).match(data, start + len(value.encode("utf-8")))
        is_code = values.is_code(value) and (b"=" in match[b"gap"] or re.search(_CODE_AFTER_COLON, value))
        literal = quoted or is_setting or bool(ends_line and not is_code and is_plain_password(value))
        return is_secret(name, value, literal=literal)

    if holds(name):
        yield from value_at(data, start, test)


def _under_name(is_wanted: Callable[[str, str, bool], bool]) -> Locate:
    """Locate the value after a credential's name, if it passes `is_wanted(name, value, is_quoted)`."""

    def locate(match: Match) -> Iterator[Span]:
        if holds(name := name_in(match)):
            yield from value_at(match.string, match.end(), partial(is_wanted, name))

    return locate


def _is_secret_argument(name: str, value: str, quoted: bool) -> bool:
    """Judge a quoted word that is as likely to be another name, as in `["password", "email"]`."""
    return quoted and is_secret(name, value, literal=False) and ("/" not in value or not values.is_wordy(value))


def _following(test: values.Test) -> Locate:
    """Locate the value after a match, if it passes `test(value, is_quoted)`."""
    return lambda match: value_at(match.string, match.end(), test)


def _token(match: Match) -> Iterator[Span]:
    if not values.is_dummy_token(text_of(match[b"body"])):
        yield match.span(1)


_VALUE_CHECKS: dict[str, Locate] = {
    "assigned": _assigned,
    "named": _under_name(lambda name, value, quoted: is_secret(name, value, literal=quoted)),
    "argument": _under_name(_is_secret_argument),
    "password": _following(lambda value, _: value[:1] != "-" and values.is_literal(value)),
    "unworded": _following(lambda value, _: values.is_password(value)),
    # Where a credential is expected, even what looks like a commit hash or a UUID is one.
    "random": _following(lambda value, _: values.is_random(value)),
    "quoted": _following(lambda value, quoted: quoted and values.is_literal(value)),
    "seed": _following(lambda value, quoted: values.is_literal(value) if quoted else values.is_random(value)),
}


def _in_columns(match: Match) -> Iterator[Span]:
    """Yield the cells below each heading that names a credential."""
    data, header, end = match.string, match[0], match.end()
    bar = max((b"|", b"\t", b","), key=header.count)
    # A line that ends in a comma is an item of a list in code.
    if bar == b"," and header.rstrip().endswith(bar):
        return
    # Jira and Confluence double the bars of a heading.
    header = header.replace(b"||", b"|") if header.startswith(b"||") else header
    titles = [text_of(cell.strip(_PADDING)) for cell in header.split(bar)]
    columns = {index: title for index, title in enumerate(titles) if re.fullmatch(_TITLE, title) and holds(title)}
    while columns and end < len(data):
        start, end = end + 1, _line_end(data, end + 1)
        cells = data[start:end].split(bar)
        if len(cells) != len(titles) and not re.fullmatch(_RULED, data[start:end]):
            return
        # An empty span moves the search on, so that each row is read a bounded number of times.
        yield start, start
        for index, cell in enumerate(cells):
            value = cell.strip(_PADDING)
            if index in columns and is_secret(columns[index], text_of(value), literal=False):
                begin = start + cell.index(value)
                yield begin, begin + len(value)
            start += len(cell) + 1


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start)
    return end if end >= 0 else len(data)


def _clause_before(match: Match) -> list[str]:
    before = context_of(match.string[max(0, match.start() - _BYTES_BEFORE) : match.start(match.lastindex)])
    return words_of(re.split(r"[.?!;,]\s|[\n\0]| (?:and|but|that|which|when|if) ", before)[-1])


def _number(match: Match) -> Iterator[Span]:
    """Locate a PIN, the code of a door, or a password of digits."""
    words = _clause_before(match)
    opens_something = not vocabulary.OPENED_BY_A_CODE.isdisjoint(words)

    def names_it(word: str) -> bool:
        return _is_password(word) or word in vocabulary.PINS or (word in vocabulary.CODES and opens_something)

    if _is_subject(words, names_it) and not re.fullmatch(_YEAR, match[match.lastindex]):
        yield match.span(match.lastindex)


def _words(match: Match) -> Iterator[Span]:
    """Locate a password of plain words: in quotes, or alone at the end of its sentence."""
    value = text_of(match[match.lastindex])
    if _is_subject(_clause_before(match), _is_password) and is_plain_password(value):
        yield match.span(match.lastindex)


def _is_password(word: str) -> bool:
    return weight(word) == PASSWORD and word != "pass"


def _is_subject(clause: list[str], names_it: Callable[[str], bool]) -> bool:
    """Return whether the clause is "the password is" or the like, perhaps with "for the router" in it."""
    at = max((index for index, word in enumerate(clause) if names_it(word)), default=None)
    if at is None or (at and is_qualified(clause[at - 1], clause[at]) and weight(clause[at]) < PASSWORD):
        return False
    between = [word for word in clause[at + 1 :] if word.isalpha() and word not in _FILLERS]
    return not between or (between[0] in _WHOSE and len(between) <= _WORDS_OF_AN_OWNER and between[-1] not in FACTS)


# `logo@2x.png`, `getty@tty1.service` and `react@18.0.0-rc.final` are not addresses.
_NOT_A_DOMAIN = r"@(?:[\w-]+\.(?:png|jpe?g|gif|svg|webp|js|css|json|txt|html|plist|service|socket)$|v?\d+\.\d+\.)"
_REMOTE_COMMAND = r"\b(?:ssh|sftp|ssh-copy-id|mosh)(?: +-\S+(?: +[^\s-]\S*)?)* +$"
_LONGEST_COMMAND = 120


def _locate_email(match: Match) -> Iterator[Span]:
    start, end = match.span(2)
    is_remote = (
        (match[b"url"] and not match[b"password"])
        or match[b"path"]
        or match[2].startswith((b"git@", b"hg@"))
        or compiled(_REMOTE_COMMAND).search(match.string[max(start - _LONGEST_COMMAND, 0) : start])
    )
    if not is_remote and not compiled(_NOT_A_DOMAIN).search(match[2]):
        yield start, end


def _is_card(text: str) -> bool:
    """Return whether a number passes Luhn's check. Test numbers, such as 4242…, have few distinct digits."""
    digits = [int(each) for each in text if each.isdigit()]
    total = sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return total % 10 == 0 and len(set(digits)) > 3


def _is_internal_address(text: str) -> bool:
    from ipaddress import ip_address

    try:
        address = ip_address(text)
    except ValueError:
        return False
    return not (address.is_global or address.is_loopback or address.is_unspecified or address.is_reserved)


def _locate_host(match: Match) -> Iterator[Span]:
    # `settings.local.json`, `.env.local` and `threading.local()` are not hosts.
    if not match[b"more"] and not match[1].startswith(b"."):
        yield match.span(1)


_MATCH_CHECKS: dict[str, Locate] = {
    "number": _number,
    "words": _words,
    "columns": _in_columns,
    "email": _locate_email,
    "host": _locate_host,
}
_GROUP_CHECKS: dict[str, Callable[[str], bool]] = {
    "any": bool,
    "not a stand-in": lambda value: bool(value) and not values.is_stand_in(value),
    "literal": values.is_literal,
    "random": values.is_random,
    "encoded login": values.is_encoded_login,
    "key material": values.holds_key_material,
    "passphrase": is_passphrase,
    "card": _is_card,
    "internal address": _is_internal_address,
}

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PARTS = _TABLE["parts"] | {"start": START, "quote": QUOTE, "name": NAME, "credential_word": CREDENTIAL_WORD}


def _expanded(pattern: str) -> str:
    return re.sub(r"\{([a-z]\w*)\}", lambda part: _expanded(_PARTS[part[1]]), pattern)


def _rule(row: dict[str, Any]) -> Rule:
    """Return the rule in a row of `patterns.toml`, which explains its keys."""
    locate: Locate
    if cue := row.get("prefix"):
        pattern, locate = "{start}" * row.get("starts_word", False) + f"((?:{cue})(?P<body>{row['body']}))", _token
    elif cue := row.get("programs"):
        pattern, locate = rf"\b(?:{cue}){{arguments}}{row['flag']}", _VALUE_CHECKS["password"]
    elif "value" in row:
        cue, pattern, locate = row["cue"], row["pattern"], _VALUE_CHECKS[row["value"]]
    else:
        cue, pattern = row["cue"], row["pattern"]
        locate = _MATCH_CHECKS[row["match"]] if "match" in row else captured(_GROUP_CHECKS[row.get("group", "any")])
    return Rule(row["kind"], _expanded(cue), _expanded(pattern), locate)


RULES = (*map(_rule, _TABLE["rules"]), *NEARBY, *map(_rule, _TABLE["last_rules"]))
"""Where two rules find the same text, the earlier one names the mask."""
INTERNAL = tuple(map(_rule, _TABLE["internal"]))
"""The rules for where a network's names must not go."""
