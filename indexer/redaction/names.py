"""Reads a name such as `DB_PASSWORD` or `nextPageToken` for how surely it holds a secret."""

from functools import lru_cache
from typing import Literal

from indexer.redaction import values
from indexer.redaction.rule import Match, text_of

Holds = Literal["password", "secret", "maybe"]

_FOREIGN = (
    "passwort",
    "kennwort",
    "contraseña",
    "senha",
    "пароль",
    "Пароль",
    "密码",
    "パスワード",
    "비밀번호",
)
CREDENTIAL_WORD = (
    "(?i:pass|pw|psk|secret|token|key|cred|auth|session|sig|salt|pepper|cookie|bearer|_pat|_pin|"
    + "|".join(_FOREIGN)
    + ")"
)
"""Part of every name that `holds` accepts."""
NAME = rf"(?:(?P<before>[A-Za-z]+) )??(?P<name>[\w.-]*{CREDENTIAL_WORD}[\w.-]*)"

_PASSWORD_ENDINGS = (
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "requirepass",
    "sshpass",
    "masterauth",
    *_FOREIGN,
)
_SHORT_PASSWORDS = ("pass", "pwd", "pw", "psk", "pin")
_SECRET_ENDINGS = (
    "secret",
    "token",
    "apikey",
    "accesskey",
    "authkey",
    "secretkey",
    "privatekey",
    "sessionid",
    "sessid",
)
_SECRET_WORDS = (
    "credential",
    "credentials",
    "creds",
    "auth",
    "authorization",
    "bearer",
    "pat",
    "pepper",
    "secrets",
    "tokens",
    "passwords",
)
_MAYBE_WORDS = ("key", "keys", "session", "sig", "signature", "salt", "cookie")
_SECRET_KEYS = frozenset(
    [
        "api",
        "access",
        "secret",
        "private",
        "priv",
        "signing",
        "encryption",
        "master",
        "license",
        "licence",
        "auth",
        "client",
        "app",
        "application",
        "account",
        "shared",
        "preshared",
        "subscription",
        "service",
        "admin",
        "deploy",
        "hmac",
        "jwt",
        "session",
        "consumer",
        "write",
        "server",
    ]
)
# Before the credential word, these make it something that may be seen.
_HARMLESS = frozenset(
    [
        "public",
        "pub",
        "publishable",
        "primary",
        "foreign",
        "partition",
        "sort",
        "cache",
        "idempotency",
        "page",
        "next",
        "continuation",
        "max",
        "min",
        "num",
        "total",
        "input",
        "output",
        "eos",
        "bos",
        "pad",
        "first",
        "last",
        "host",
    ]
)
# After the credential word, these make it a fact about the secret.
_ABOUT = frozenset(
    [
        "file",
        "path",
        "dir",
        "url",
        "uri",
        "endpoint",
        "name",
        "names",
        "id",
        "ids",
        "type",
        "length",
        "len",
        "count",
        "limit",
        "size",
        "field",
        "header",
        "env",
        "var",
        "prefix",
        "policy",
        "ref",
        "arn",
        "expiry",
        "expires",
        "ttl",
        "at",
        "version",
        "method",
        "algorithm",
        "fingerprint",
        "commit",
        "sha",
    ]
)
# Below this, a word under `X_TOKEN` is more likely a switch than a secret.
_SHORTEST_SETTING = 8
_NAMES_REMEMBERED = 4096


def name_in(match: Match) -> str:
    """The name in a match of `NAME`. "Key" alone says little, so it keeps the word before it."""
    name = text_of(match[b"name"])
    return f"{text_of(match[b'before'])} {name}" if name.lower() == "key" else name


@lru_cache(maxsize=_NAMES_REMEMBERED)
def holds(name: str) -> Holds | None:
    """What a value under this name is likely to be."""
    if name.endswith(_FOREIGN):
        return "password"
    words = [word.lower() for word in values.pieces(name[-values.LONGEST_JUDGED :]) if word.isalpha()]
    if not words or words[-1] in _ABOUT:
        return "maybe" if words[-2:] == ["session", "id"] else None
    if found := _by_ending(words):
        return found
    # `SECRET_KEY_BASE`, `TOKEN_PROD`, `password_confirmation`
    earlier = {_by_ending(words[:end]) for end in range(max(len(words) - 2, 1), len(words))}
    if "password" in earlier and any(word.endswith(_PASSWORD_ENDINGS) for word in words):
        return "secret"
    return "maybe" if earlier & {"password", "secret"} else None


def _by_ending(words: list[str]) -> Holds | None:
    before, last = ["", *words][-2:]
    if last.endswith(_PASSWORD_ENDINGS):
        return "password"
    if before in _HARMLESS:
        return None
    if last in _SHORT_PASSWORDS:
        return "password" if before or last != "pass" else "secret"
    if last.endswith(_SECRET_ENDINGS) or last in _SECRET_WORDS or (last == "key" and before in _SECRET_KEYS):
        return "secret"
    return (
        "maybe"
        if last in _MAYBE_WORDS or (last.endswith("key") and last not in ("pkey", "fkey", "pubkey"))
        else None
    )


def is_secret(name: str, value: str, *, literal: bool) -> bool:
    """Whether `value` is a secret, given its name. `literal`: the syntax says that it is not code or prose."""
    match holds(name):
        case "password":
            return values.is_literal(value) if literal else values.is_password(value)
        case "secret":
            if literal and name.isupper() and len(value) >= _SHORTEST_SETTING and " " not in value:
                return values.is_literal(value)
            return values.is_mixed(value) and not values.is_label(value)
        case "maybe":
            # In capitals it is an environment variable, and `STRIPE_KEY` is no key of a map.
            return values.is_random(value) and (name.isupper() or not values.is_public_id(value))
    return False
