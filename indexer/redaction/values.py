"""Tells a secret from a placeholder, a reference or a word.

These judge short strings that a rule has already picked out, so Python's own engine is safe here.
"""

import re

LONGEST_JUDGED = 256
"""A longer value is judged by its start."""

_SHORTEST_PASSWORD = 4
_SHORTEST_MIXED = 6
_SHORTEST_RANDOM = 16
# Words and identifiers have about five characters to a piece; base62 has under two and hex under three.
_LETTERS_PER_WORD = 3.2
_LONGEST_WORD = 18
# Sixteen random hex digits have about ten distinct ones; a repeated filler has fewer than this.
_FEWEST_DISTINCT = 6

_PLACEHOLDER = (
    r"(?i)^(?:<.*>$|<[a-z _-]+$|\[.*\]$|\{.*\}$|\(.*\)$|[$#%]\{|\{\{|\{%|<%|\$\(|%\(|%\w+%$|%[sdv]$|__\w+__$)"
    r"|x{5}|\*{3}|•{3}|^(?:\.{3}|…)|^[\W_]*$|^x+$|^(?:your|insert|replace|enter)[ _-]|[ _-]here$"
    r"|^(?:change|replace)[_-]?(?:me|this|it)$|redacted|placeholder|^(?:op|vault|arn|ref\+\w+):"
)
_REFERENCE = (
    r"^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?:$|[/:.\[])"
    r"|^(?:https?://|~/|\.\.?/)|^(?:/[a-z0-9._-]+){2,}$"
)
_CODE = r"^[@:&*!]?([A-Za-z_][\w.:>?!-]*)(?:[(\[<]|$)"
# What stands where a password would, in examples, schemas and prose.
_STAND_INS = frozenset(
    [
        "password",
        "passwords",
        "passwd",
        "pass",
        "pwd",
        "pw",
        "passphrase",
        "secret",
        "secrets",
        "token",
        "tokens",
        "key",
        "apikey",
        "credentials",
        "string",
        "str",
        "text",
        "varchar",
        "char",
        "bytes",
        "int",
        "integer",
        "number",
        "bool",
        "boolean",
        "any",
        "object",
        "optional",
        "required",
        "none",
        "null",
        "nil",
        "true",
        "false",
        "undefined",
        "empty",
        "blank",
        "unset",
        "yes",
        "no",
        "hidden",
        "masked",
        "filtered",
        "unknown",
        "same",
        "example",
        "sample",
        "dummy",
        "fake",
        "test",
        "testing",
        "foo",
        "bar",
        "baz",
        "foobar",
        "value",
        "todo",
        "tbd",
        "env",
        "await",
        "new",
    ]
)


def pieces(text: str) -> list[str]:
    """The words and numbers of an identifier, in any of the usual styles."""
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text[:LONGEST_JUDGED])


def is_wordy(text: str) -> bool:
    """Whether it reads as words, as `risk-based-access-v2` and `parseConfig` do."""
    parts = pieces(text)
    words = [part for part in parts if part.isalpha()]
    if not words or max(map(len, words)) > _LONGEST_WORD or len(parts) - len(words) > max(len(words) // 2, 1):
        return False
    spoken = sum(len(word) for word in words if re.search("(?i)[aeiouy]", word) and not _is_garbled(word))
    return spoken / len(parts) >= _LETTERS_PER_WORD


def _is_garbled(word: str) -> bool:
    return bool(re.search("(?i)[^aeiouy]{6}|q[^ul]|[jv][^aeiouys]", word))


def is_dummy_token(body: str) -> bool:
    """Whether what follows a token's prefix is `xxxx` or `your-key-here`."""
    body = body[:LONGEST_JUDGED]
    is_phrase = re.fullmatch(r"(?:(?:[a-z]{1,14}\d?|[A-Z]{1,14}|\d{1,4})(?:[_-]|$)){2,}", body)
    return bool(
        re.fullmatch(r"(?:api\d\d-)?[xX_./-]+", body)
        or (is_phrase and re.search("[_-]", body) and is_wordy(body))
    )


def is_stand_in(value: str) -> bool:
    """Whether it is a placeholder, or says where the secret is kept."""
    value = value[:LONGEST_JUDGED]
    if re.search(_PLACEHOLDER, value) or re.search(_REFERENCE, value):
        return True
    # `my_password`, `API_KEY` and `string` name a secret. `password123` is one.
    words = pieces(value)
    return bool(words and re.fullmatch(r"[A-Za-z_ .:@-]+", value)) and words[-1].lower() in _STAND_INS


def is_code(value: str) -> bool:
    """Whether an unquoted value is an expression, such as `env.API_KEY` or `load_v2(path)`."""
    found = re.match(_CODE, value[:LONGEST_JUDGED])
    if not found:
        return False
    if found.end(1) < len(value):
        return bool(re.fullmatch(r"[a-z_.]+", found[1])) or (
            is_wordy(found[1]) and not re.search(r"\d$", found[1])
        )
    return (
        bool(re.search(r"[_.:][A-Za-z]|[a-z][A-Z]", found[1]))
        and not re.search(r"\d\d|!", value)
        and is_wordy(value)
    )


def is_literal(value: str) -> bool:
    """The test where only a password can stand: anything that is not a stand-in."""
    return len(value) >= _SHORTEST_PASSWORD and not is_stand_in(value)


def is_mixed(value: str) -> bool:
    """The test where a word could stand too: something that no word is, such as `hunter2`."""
    if len(value) < _SHORTEST_MIXED or is_stand_in(value) or is_code(value) or re.search(r"\s", value):
        return False
    if re.fullmatch(
        r"v?\d+(?:[.:/-]\d+)+\S*|(?i:(?:sha|aes|md|utf|base|argon|pbkdf|oauth|scram|[hre]s)[a-z-]*\d+[a-z-]*)|\d+-?[a-z]+",
        value[:LONGEST_JUDGED],
    ):
        return is_random(value)
    return bool(re.search(r"\d|[!@#$%^&*+=?~]\w", value)) or is_random(value)


def is_random(value: str) -> bool:
    """The strictest test: long, varied and not made of words."""
    value = value[:LONGEST_JUDGED]
    return (
        len(value) >= _SHORTEST_RANDOM
        and len(set(value)) >= _FEWEST_DISTINCT
        and bool(re.fullmatch(r"[\w+/=.~:|!@#$%^&*-]+", value, re.ASCII) and re.search("[A-Za-z]", value))
        and not is_stand_in(value)
        and not is_wordy(value)
    )


def is_public_id(value: str) -> bool:
    """Whether it has the shape of a commit hash, a digest or a UUID."""
    return bool(
        re.fullmatch(
            r"(?i)[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:sha|md)\d+[:-].*",
            value,
        )
    )


def holds_key_material(block: str) -> bool:
    """Whether a PEM block holds more than its armour and a remark."""
    return any(
        not is_wordy(run[0]) and not is_stand_in(run[0]) for run in re.finditer(r"[A-Za-z0-9+/]{8,}", block)
    )


def is_label(value: str) -> bool:
    """Whether it is a number, or a name such as `prod-db-2` that a secret is filed under."""
    value = value[:LONGEST_JUDGED]
    if value.isdigit():
        return len(value) < _SHORTEST_RANDOM
    return bool(re.fullmatch(r"(?i)[a-z]+\d?(?:[/_.-](?:[a-z]+\d?|\d\d?))+", value)) and is_wordy(value)
