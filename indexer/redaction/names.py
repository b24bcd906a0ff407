"""Reads a name such as `DB_PASSWORD` or `nextPageToken` for how surely it holds a secret."""

from functools import lru_cache
from typing import Literal

from indexer.redaction import values
from indexer.redaction.nearby import Shape, shape_of
from indexer.redaction.rule import Match, text_of, word_set
from indexer.redaction.vocabulary import FACTS, FOREIGN, FOREIGN_PASSWORDS, FOREIGN_SECRETS, is_qualified

Holds = Literal["password", "secret", "maybe"]

CREDENTIAL_WORD = (
    "(?:(?i:pass|pw|psk|secret|token|key|cred|auth|session|sig|salt|pepper|cookie|bearer|login|mnemonic|jwt"
    f"|_pat|_pin)|{FOREIGN})"
)
"""Part of every name that rules look at."""
NAME = rf"(?:(?P<before>[A-Za-z]+) )??(?P<name>[\w.-]*{CREDENTIAL_WORD}[\w.-]*)"

_PASSWORD_ENDINGS = word_set(
    "password passwd passphrase passcode requirepass sshpass storepass keypass masterauth mnemonic"
)
_SHORT_PASSWORDS = word_set("pass pwd pw psk pin")
_SECRET_ENDINGS = word_set("secret token apikey accesskey authkey secretkey privatekey sessionid sessid")
_SECRET_WORDS = word_set(
    "credential credentials cred creds auth authorization bearer pat pepper secrets tokens passwords jwt"
)
_MAYBE_WORDS = word_set("key keys session sig sign signature salt cookie login")
_SECRET_KEYS = word_set(
    """api access secret private priv signing encryption master license licence auth client app application
    account shared preshared subscription service admin deploy hmac jwt session consumer write server"""
)
# Shorter words are more likely a switch or a label: in a variable, and under any other name.
_SHORTEST_VARIABLE = 8
_SHORTEST_WORDS = 20
_NAMES_REMEMBERED = 4096


def name_in(match: Match) -> str:
    """Return the name in a match of `NAME`. It keeps the word before it in "API key" and in "boarding pass"."""
    name, before = text_of(match[b"name"][-values.LONGEST_JUDGED :]), text_of(match[b"before"])
    says_more = name.lower() in ("key", "keys") or (name == "pass" and is_qualified(before.lower(), name))
    return f"{before} {name}" if says_more else name


@lru_cache(maxsize=_NAMES_REMEMBERED)
def holds(name: str) -> Holds | None:
    """Return what a value under this name is likely to be."""
    if name.lower().endswith(tuple(FOREIGN_PASSWORDS)):
        return "password"
    if name.lower().endswith(tuple(FOREIGN_SECRETS)):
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
