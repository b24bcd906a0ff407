"""People's addresses, which are always masked, and a network's, which are masked on the way out."""

from collections.abc import Iterator

from indexer.redaction.rule import Match, Rule, Span, captured, text_of

# ASCII, and two-byte letters such as é and ж. Scripts that are written without spaces end an address.
_LETTER = r"(?:[A-Za-z0-9]|[\xc3-\xd4][\x80-\xbf])"
_LABEL = rf"(?:{_LETTER}|-)+"
_FILE_TYPES = frozenset(
    [
        "png",
        "jpg",
        "jpeg",
        "gif",
        "svg",
        "webp",
        "avif",
        "js",
        "css",
        "json",
        "txt",
        "html",
        "service",
        "socket",
        "timer",
    ]
)
_REMOTE_COMMANDS = (b"://", b"ssh ", b"sftp ", b"ssh-copy-id ")
_LONGEST_COMMAND = max(map(len, _REMOTE_COMMANDS))


def _locate_email(match: Match) -> Iterator[Span]:
    start, end = match.span(1)
    before, after = match.string[max(start - _LONGEST_COMMAND, 0) : start], match.string[end : end + 2]
    address = text_of(match[1]).lower()
    is_remote = address.startswith(("git@", "hg@")) or before.endswith(_REMOTE_COMMANDS)
    if not (is_remote or after in (b":/", b":~") or match[b"path"] or address.split(".")[-1] in _FILE_TYPES):
        yield start, end


EMAIL = Rule(
    "email",
    r"[^\s]@[^\s]|%40",
    rf"(?:\\[nrt])?((?:{_LETTER}|_)(?:{_LETTER}|[._+-]|%2[Bb]|'[A-Za-z])*(?:@|%40)(?:{_LABEL}\.)+[A-Za-z]{{2,}})"
    r"(?P<path>:[\w.-]+(?:/[\w.-]+)*\.git\b)?",
    _locate_email,
)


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
    Rule(
        "internal-ip",
        r"(?i:f[cde]\w\w:)",
        r"\b((?i:f[cde]\w\w:[0-9a-f:]*[0-9a-f]))",
        captured(_is_internal_address),
    ),
    Rule("internal-host", _SUFFIX, rf"(\.?[\w-]+(?:\.[\w-]+)*{_SUFFIX})\b(?P<more>\.\w|[(-])?", _locate_host),
    Rule(
        "internal-host",
        r"\.(?i:internal|corp|intranet)\.",
        r"((?:[\w-]+\.)+(?i:internal|corp|intranet)\.(?:[\w-]+\.)+(?:com|net|org|io|dev))\b",
    ),
    Rule("user", _PERSONAL, rf"""\b{_PERSONAL}(?:\\?": *\\?"([^"\\\n]+)|\\?": *(\d+)|=([\w.:-]+))"""),
)
