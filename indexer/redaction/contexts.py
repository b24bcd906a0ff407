"""Secrets without a shape of their own, in settings, code, headers, URLs and command lines."""

import re
from collections.abc import Iterator

from indexer.redaction import values
from indexer.redaction.names import CREDENTIAL_WORD, NAME, holds, is_secret, name_in
from indexer.redaction.rule import Match, Rule, Span, captured, compiled
from indexer.redaction.shapes import is_plain_password
from indexer.redaction.value_after import QUOTE, value_at

_LINE_END = r"[ \t]*(?:\r?\n|$|#|\\n)"
# After a colon, `two_words` is a YAML string, unless it looks like a type, an attribute or a variable.
_CODE_AFTER_COLON = r"(?i)[.:(\[<]|(?:password|str|string)$"
_BREAK = r"(?:\s|\\+[nrt])"
_TYPE = r"(?:: *&?[A-Za-z][\w.\[\]]*(?: \| \w+)? | [Ss]tring )"
_BLOCK = rf"(?:[|>][+-]?{_BREAK}+)"
_OPERATOR = r"(?::=|=>|[?+|]{0,2}=+|::?|：|%3[Dd])"
_ASSIGNMENT = rf"{NAME}{QUOTE}?[\]*]*(?P<gap>{_TYPE}= *|[ \t]*{_OPERATOR}(?:\*\* )?[ \t]*{_BLOCK}?)"
_ONE_TIME_LINK = "/(?:reset|verify|confirm|invite|magic|token)"
_TYPES_IN = r"\)\.(?:type|fill|send_?[Kk]eys)\("
_READS_PASSWORD = "(?:sudo -S|password-stdin|chpasswd|with-token)"
# What restores an account or a wallet, under a name with no credential word in it.
_SEED = "(?i:(?:t?otp|[2m]fa)[ _-]?seed|(?:recovery|seed)[ _-]?phrase)"
# The rest of a command, which may go on after a backslash.
_ARGUMENTS = r"\b(?:[^\n|;&`]|\\\n)*? "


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


def _named(match: Match) -> Iterator[Span]:
    name = name_in(match)
    if holds(name):
        yield from value_at(match.string, match.end(), lambda value, quoted: is_secret(name, value, literal=quoted))


def _argument(match: Match) -> Iterator[Span]:
    """Like `_named`, where a quoted word is as likely to be another name: `["password", "email"]`."""
    name = name_in(match)
    if holds(name):
        yield from value_at(
            match.string,
            match.end(),
            lambda value, quoted: (
                quoted and is_secret(name, value, literal=False) and ("/" not in value or not values.is_wordy(value))
            ),
        )


def _password(match: Match) -> Iterator[Span]:
    return value_at(match.string, match.end(), lambda value, _: value[:1] != "-" and values.is_literal(value))


def _unworded(match: Match) -> Iterator[Span]:
    return value_at(match.string, match.end(), lambda value, _: values.is_password(value))


def _random(match: Match) -> Iterator[Span]:
    """Where a credential is expected, even what looks like a commit hash or a UUID is one."""
    return value_at(match.string, match.end(), lambda value, _: values.is_random(value))


def _quoted(match: Match) -> Iterator[Span]:
    return value_at(match.string, match.end(), lambda value, quoted: quoted and values.is_literal(value))


def _seed(match: Match) -> Iterator[Span]:
    return value_at(
        match.string, match.end(), lambda value, quoted: values.is_literal(value) if quoted else values.is_random(value)
    )


def _command(programs: str, flag: str) -> Rule:
    """A flag of these programs that takes a password."""
    return Rule("password", programs, rf"\b(?:{programs}){_ARGUMENTS}{flag}", _password)


CONTEXTS = (
    # URLs and headers
    Rule(
        "url-password",
        r":\\?/\\?/[^\s/]*:",
        r""":\\?/\\?/[^\s/:"'<>]*:([^\s/"'<>`]+|[^\s/"'<>`@\d][^\s"'<>`@]*)@[\w\[$<{\xff]""",
        captured(lambda value: bool(value) and not values.is_stand_in(value)),
    ),
    Rule("url-password", r"://[\w+=-]{16}", r"://([\w+=-]{16,})(?::|:x-oauth-basic)?@", captured(values.is_random)),
    Rule("secret", "[?&]key=", r"[?&]key=", _random),
    Rule("secret", _ONE_TIME_LINK, rf"://[^\s?#]*{_ONE_TIME_LINK}[a-z_-]*/([\w+=-]+)", captured(values.is_random)),
    Rule("password", r"@tcp\(", r"\w:([^\s:]+)@tcp\(", captured(values.is_literal)),
    Rule("bearer-token", "(?i:bearer)", r"(?i:bearer)(?:[ \t]+|%20)", _unworded),
    Rule(
        "authorization",
        "(?i:authorization)",
        rf"(?i:authorization){QUOTE}?\]?[ \t]*[:=,][ \t]*{QUOTE}?[\w-]+ +",
        _unworded,
    ),
    Rule("password", "Authorization: Basic ", r"Authorization: Basic \w+[: ]", _unworded),
    Rule("authorization", "Basic ", r"\bBasic ([A-Za-z0-9+/]{8,}=*)", captured(values.is_encoded_login)),
    # Settings and code
    Rule("secret", CREDENTIAL_WORD, _ASSIGNMENT, _assigned),
    Rule("secret", CREDENTIAL_WORD, rf"<{NAME}(?: [^<>\n]*)?>(?:<!\[CDATA\[)?\s*", _named),
    Rule("secret", 'variable "', rf'variable "{NAME}" *\{{[^{{}}]*?\bdefault *= *', _named),
    Rule("secret", _SEED, rf"{_SEED}{QUOTE}?\**(?: is| *[:=])\** *", _seed),
    Rule("secret", "name=", rf'<\w+ name="{NAME}"[^<>\n]*>', _named),
    Rule("secret", "</(?:name|key)>", rf"{NAME}</(?:name|key)>\s*<(?:value|string)>", _named),
    Rule(
        "secret",
        "(?i:value|content|body)",
        rf"{NAME}{QUOTE}?,?{_BREAK}+{QUOTE}?(?i:value|content|--value|--body){QUOTE}? *[:= ] *",
        _named,
    ),
    Rule(
        "secret",
        CREDENTIAL_WORD,
        rf"{NAME}(?:{QUOTE}(?:, *(?:default=)?|[)\]] *(?:or|\|\||\?\?) *)|\(| (?:\|\||\?\?) )",
        _argument,
    ),
    Rule(
        "password",
        r"(?i:auth|login|credentials?)=?\(",
        rf"(?i:auth|login|credentials?)=?\({QUOTE}[^\s,]+{QUOTE}, *",
        _quoted,
    ),
    Rule("secret", _TYPES_IN, rf"{NAME}[\]\"']*{_TYPES_IN}", _named),
    Rule("password", r"getConnection\(", r'getConnection\([^\s,]+, *"\w+", *', _quoted),
    Rule(
        "password",
        "(?i:identified )",
        r"""(?i:identified (?:with \w+ )?by )(?:'([^'\n]+)'|"([^"\n]+)")""",
        captured(values.is_literal),
    ),
    Rule("password", "(?i:password ')", r"(?:PASSWORD|(?i:(?:with|encrypted|login) password)) ", _quoted),
    # Command lines
    Rule("secret", CREDENTIAL_WORD, rf"(?:^|\s)-{NAME} +", _named),
    Rule(
        "password",
        "-u |--user",
        r"(?:curl|wget)" + _ARGUMENTS + rf"(?:-u|--user) +{QUOTE}?[^\s:]+:",
        _password,
    ),
    Rule("password", " -p ", r" (?:-[uU]|--user(?:name)?) \S+ -p +", _unworded),
    Rule("secret", "login[ =]", r"[ .]login[ =]", _random),
    Rule("password", "AUTH ", r"(?:^|\s)AUTH (?:[a-z]+ )?", _unworded),
    _command("mysql(?:dump|admin)?|mariadb|7z", "-p"),
    _command("sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az|oc|registry) login", "-p *"),
    _command("sqlcmd|bcp|mosquitto_[ps]ub|unzip|zip", "-P +"),
    _command("smbclient|rpcclient", rf"-U *{QUOTE}?[^\s%]+%"),
    Rule("password", "ConvertTo-SecureString", "ConvertTo-SecureString (?:-String )?", _quoted),
    Rule("password", ":5432:", r":5432:[\w*-]+:[\w*-]+:", _password),
    Rule("password", "net user|add_user", r"\b(?:net user|add_user) +[\w.-]+ +", _unworded),
    Rule("password", "community ", r"(?:snmp-server |\br[ow])community +", _unworded),
    Rule("password", "sqlplus", r"sqlplus +\w+/([^\s@]+)", captured(values.is_literal)),
    _command("redis-cli", "-a +"),
    _command("ldap(?:search|add|modify)", "-w +"),
    _command("openssl", "(?:pass:|-k +)"),
    _command("htpasswd", r"-\w*b\w* +\S+ +\S+ +"),
    Rule(
        "password",
        _READS_PASSWORD,
        rf"""\b(?:echo|printf) +(?:-n +)?["']?(?:\w+:)?([^\s"'|]+)["']? *\|[^\n|]*?{_READS_PASSWORD}""",
        captured(values.is_literal),
    ),
)
