"""People's addresses and card numbers, which are always masked, and a network's, which are masked on the way out."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from indexer.memory import digest
from indexer.redaction.rule import Match, Rule, Span, captured, compiled

# ASCII, and two-byte letters such as é and ж. Scripts that are written without spaces end an address.
_LETTER = r"(?:[A-Za-z0-9]|[\xc3-\xd4][\x80-\xbf])"
_LABEL = rf"(?:{_LETTER}|-)+"
# `logo@2x.png`, `getty@tty1.service` and `react@18.0.0-rc.final` are not addresses.
_NOT_A_DOMAIN = r"@(?:[\w-]+\.(?:png|jpe?g|gif|svg|webp|js|css|json|txt|html|plist|service|socket)$|v?\d+\.\d+\.)"
_REMOTE_COMMAND = r"\b(?:ssh|sftp|ssh-copy-id|mosh)(?: +-\S+(?: +[^\s-]\S*)?)* +$"
_LONGEST_COMMAND = 120
_HASH_LENGTH, _HASH_LETTERS = 8, "abcdefghijklmnop"
_AS_LETTERS = str.maketrans("0123456789abcdef", _HASH_LETTERS)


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


EMAIL = Rule(
    "email",
    r"[^\s]@[^\s]|%40",
    r"(?:\\[nrt]|\\u00[0-9a-f]{2}|%[23][0-9A-F]|(?P<url>://(?:[\w.-]*:[^\s/,]*?)?))?"
    rf"((?:{_LETTER}|_)(?:{_LETTER}|[._+-]|%2[Bb]|'[A-Za-z])*(?:@|%40)(?:{_LABEL}\.)+(?:[A-Za-z]{{2,}}|рф))"
    r"(?:(?P<path>:(?:~|/\w|[\w.-]+/[\w.-]|[\w.-]+\.git\b))|(?P<password>:[^\s/@]+@))?",
    _locate_email,
)


def _is_card(text: str) -> bool:
    """Return whether a number passes Luhn's check. Test numbers, such as 4242…, have few distinct digits."""
    digits = [int(each) for each in text if each.isdigit()]
    total = sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return total % 10 == 0 and len(set(digits)) > 3


_GROUPS = r"[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{5}"
CARD = Rule(
    "card",
    rf"{_GROUPS}|[2-6]\d{{14}}",
    rf"(?:^|[^\w-])({_GROUPS})(?:$|[^\w-])"
    r"|(?i:card|visa|amex|karte|carte|tarjeta)[^\d\n]{0,40}\b([2-6]\d{14,15})\b",
    captured(_is_card),
)


def address_hash(address: str) -> str:
    """Return 32 bits that tell addresses apart. They are letters, so that the analyser takes them for one word."""
    return digest("address", unquote(address).casefold())[:_HASH_LENGTH].translate(_AS_LETTERS)


def is_address_hash(text: str) -> bool:
    return len(text) == _HASH_LENGTH and set(text) <= set(_HASH_LETTERS)


def address_terms(hashes: Iterable[str]) -> list[str]:
    """Return the keywords by which a search for an address finds the memories that had it."""
    return [f"address{each}x" for each in hashes]  # The last letter keeps a stemmer off.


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


_SUFFIX = r"\.(?i:internal|local|localdomain|lan|corp|intranet|svc|consul|home\.arpa)"
_PERSONAL = r"(?i:user[_.]?(?:id|name)|ip_address)"

INTERNAL = (
    Rule("internal-ip", r"\d\.\d+\.\d", r"(?:\bv[\d.]+)|(\d+(?:\.\d+){3,})", captured(_is_internal_address)),
    Rule("internal-ip", r"(?i:f[cde]\w\w:)", r"\b((?i:f[cde]\w\w:[0-9a-f:]*[0-9a-f]))", captured(_is_internal_address)),
    Rule("internal-host", _SUFFIX, rf"(\.?[\w-]+(?:\.[\w-]+)*{_SUFFIX})\b(?P<more>\.\w|[(-])?", _locate_host),
    Rule(
        "internal-host",
        r"\.(?i:internal|corp|intranet)\.",
        r"((?:[\w-]+\.)+(?i:internal|corp|intranet)\.(?:[\w-]+\.)+(?:com|net|org|io|dev))\b",
    ),
    Rule("user", _PERSONAL, rf"""\b{_PERSONAL}(?:\\?": *\\?"([^"\\\n]+)|\\?": *(\d+)|=([\w.:-]+))"""),
)
