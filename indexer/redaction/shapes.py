"""Scores a value by its own shape: how unlike a word, a name, a path, a version or a hash it is."""

import re
from enum import IntEnum
from itertools import pairwise

from indexer.redaction import values
from indexer.redaction.rule import word_set
from indexer.redaction.vocabulary import STATES, TRADE_WORDS


class Shape(IntEnum):
    HARMLESS = 0
    NAME = 1
    """`admin123`: a poor password, or the name of something."""
    DOUBTFUL = 2
    """`otter482`, a commit hash, a UUID."""
    RANDOM = 3
    """What a generator makes, for keys and for ids alike."""
    PASSWORD = 4
    """`0tt3r@lake`, `q7#Vd2!xLp`: what only the rules for passwords make anyone write."""
    CERTAIN = 5
    """`Otter2024!`, the commonest form of that, which needs no word near it."""


UNMISTAKABLE = r"[A-Z][a-z]{3,}(?:\d{2,4}[!#$*]+|[!@]\d{2,4})"
SHORTEST = 6
_SHORTEST_GENERATED = 10
# In random letters and digits, six neighbours in ten differ in kind. In identifiers it is under three.
_RESTLESS = 0.4
_MARK = r"[!@#$%^&*?]"
# However random their parts, these are not secrets.
_STRUCTURES = (
    r"[a-z]{4}\d?\.[a-z]{3}(?![a-z]*\d\d+!?$)",  # a dotted name
    r"(?:^|/)[a-z-]{3,}/(?:[a-z0-9._-]*/|[\w.-]{1,24}\W?$)",  # a path
    r"\d\.\d+[*+/]|^0x0000|^%\w+%\w+%|[^\w!-~]|\($",  # a formula, a call, an address in memory, a format string
    r"@v\d+$|^[a-z][a-z\d-]{2,}@(?:[a-z]{4}|ip-|[0-9a-f]{12})[a-z\d-]*$",  # action@v4, user@host
    r"^[a-z-]+-0\d+$|[a-z]-20\d\d-\w|(?i:^\d\d?-[a-z]{3}-\d{2,4}$)",  # a numbered or dated name
)
# A value that is wholly one of these is not a secret either.
_NOTATIONS = (
    r"[\W\d_]+|\d[\d.,-]*(?!(?-i:[A-Z][a-z]{4}))[a-z]{1,8}(?:[/-][a-z]+)*[!?+]?",  # a quantity
    r"\d+x\d+|0x[0-9a-f]{1,8}|#[0-9a-f]{3,8}",  # a number
    r".*\.[a-z]{2,5}(?:[#?].*)?|[.~]?/.*/.*\..*",  # a file or a host
    r"[a-z_.-]*[@^~-]?v?\d+(?:\.[\dx]+)+[\w.+-]*|\d{4}-\d\d-\d\d.*",  # a version or a date
    r"--?[a-z-]+\d?|[#$@%&*][a-z_]+\d?|[a-z][\w-]*#\d{1,5}",  # a flag, a variable, an issue
    r"(?:ctrl|cmd|alt|shift|meta|super)[+-].*|(?-i:(?!.*[A-Z].?[A-Z]))[a-z_]+(?:[#+&*/][a-z_]+)+",  # joined words
)
_STRUCTURED, _NOTATION = "|".join(_STRUCTURES), "(?i)" + "|".join(_NOTATIONS)
_TICKET = r"[A-Z][A-Z\d]{0,9}(?:-[A-Z]{1,6})*(?:[-_][A-Z]{0,4}\d+[A-Z]?)+"
_SERIAL = r"[A-Z]{1,5}\d{1,8}[A-Z]{0,3}"
_LEET = str.maketrans("013457@$", "oieastas")
_LEET_INSIDE = r"[A-Za-z][013457@$]{1,2}[a-z]"
_LONG_WITH_A_NUMBER = r"[A-Za-z_.-]{9,}\d{2,4}|[A-Za-z]{5,}\d{3}"
_GRAMMAR = word_set("a an the and or for with from not all per non when how your into out in on at to of by is it as")
_DESCRIBES = r"(?:[^e]ed|[ai]ble|[st]ion|ment|ive|less|ally|ical|ized|ised)$"


def shape_of(value: str) -> Shape:
    """Return how much a value without spaces looks like a secret."""
    value = value[: values.LONGEST_JUDGED]
    if len(value) < SHORTEST or values.is_stand_in(value) or re.search(_STRUCTURED, value):
        return Shape.HARMLESS
    if values.is_public_id(value.removeprefix("0x")):
        return Shape.DOUBTFUL
    if re.fullmatch("[0-9a-f]{7,15}|[0-9A-F]{16}", value):
        return Shape.HARMLESS if value.isdigit() or value.isalpha() else Shape.NAME
    if re.fullmatch(_NOTATION, value) or re.fullmatch(_TICKET, value):
        return Shape.RANDOM if _is_generated(value) and value.isalnum() else Shape.HARMLESS
    if re.fullmatch(_SERIAL, value):
        return Shape.HARMLESS if values.pieces(value)[0].lower() in TRADE_WORDS else Shape.NAME
    if _is_generated(value):
        return Shape.PASSWORD if re.search("[!#$%^&*]", value) else Shape.RANDOM
    if "/" in value or re.search(r"[a-z]\.[a-z]\w*\.|%[0-9A-F]{2}", value):
        return Shape.HARMLESS
    return _as_people_choose(value)


def is_plain_password(word: str) -> bool:
    """Return whether a word could be a password, and is not something said of one, such as "expired"."""
    return values.is_literal(word) and word.lower() not in STATES and not re.search(_DESCRIBES, word)


def is_passphrase(text: str) -> bool:
    """Return whether words without quotes are a list of things, and not a remark such as "kept in the safe"."""
    words = text.split()
    return is_plain_password(words[0]) and _GRAMMAR.isdisjoint(words) and STATES.isdisjoint(words)


def _is_generated(value: str) -> bool:
    if values.is_random(value) and value.count(".") < 3:
        return True
    kinds = [(char.isdigit(), char.isupper()) for char in value if char.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    return len(value) >= _SHORTEST_GENERATED and changes >= _RESTLESS * len(kinds) and not _has_words(value)


def _has_words(value: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Za-z]+\d*(?![^\W_])", value)
    return 2 * sum(len(word) for word in words if values.is_wordy(word) and re.search("(?i)[aeiou]", word)) > len(value)


def _as_people_choose(value: str) -> Shape:
    """Score words with digits and marks, by how much was done to them and whether they are the trade's own."""
    words = [piece.lower() for piece in values.pieces(value) if piece.isalpha()]
    is_trade = any(word in TRADE_WORDS for word in words)
    digits = sum(char.isdigit() for char in value)
    if re.fullmatch(UNMISTAKABLE, value) and not is_trade:
        return Shape.CERTAIN
    if re.search(_MARK, value.rstrip("?")) and (digits or re.search(f"[a-z][A-Z]|[a-z]{_MARK}+[A-Za-z]", value)):
        return Shape.PASSWORD if digits else Shape.DOUBTFUL
    if not digits:
        is_phrase = re.fullmatch(r"[A-Za-z]{3,}([-.])(?:[A-Za-z]{3,}\1){2,}[A-Za-z]{3,}!?", value)
        if is_phrase and not is_trade and not _GRAMMAR.intersection(words):
            return Shape.NAME
        return Shape.HARMLESS if values.is_wordy(value) or len(value) < _SHORTEST_GENERATED else Shape.DOUBTFUL
    if re.search(r"[-_]v\d+$|^[a-z]+(?:[_A-Z][a-z]+)+\d$|\w[+~](?!\d{2,4}$)\w", value):
        return Shape.HARMLESS
    if is_trade:
        is_name = TRADE_WORDS.issuperset(words) and values.is_label(value)
        return Shape.HARMLESS if is_name or values.is_technical(value) or values.is_code(value) else Shape.NAME
    if re.search(_LEET_INSIDE, value) and values.is_wordy(value.rstrip("0123456789").translate(_LEET)):
        return Shape.RANDOM
    if re.fullmatch(_LONG_WITH_A_NUMBER, value):
        return Shape.RANDOM
    return Shape.DOUBTFUL if digits > 1 or len(words) > 1 else Shape.NAME
