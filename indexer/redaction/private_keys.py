"""Private keys: whole, cut off at either end, indented, quoted or escaped."""

from indexer.redaction.rule import Rule, captured
from indexer.redaction.values import holds_key_material

_LABEL = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?"
_BEGIN = f"-{{3,}} ?BEGIN{_LABEL} ?-{{3,}}"
_END = f"-{{3,}} ?END{_LABEL} ?-{{3,}}"
# What separates a key's lines once it is pasted into JSON, source code, a comment, a quotation or a diff.
_GAP = r"""(?:[\s"'`,+>#*|-]|//|\\+[nr"]?)"""
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Hash|Charset): [^\n\\]*"
_CHAR = r"(?:[A-Za-z0-9+/=]|\\/)"
# Longer than nearly all words, so that the prose after a cut-off key is not taken for more of it.
_LINE = f"{_CHAR}{{20,}}"
_SHORT = f"{_CHAR}+"

PRIVATE_KEYS = (
    Rule(
        "private-key",
        "PRIVATE KEY",
        f"({_BEGIN}(?:{_GAP}|{_HEADER}|{_CHAR}|[.:])*?{_END})",
        captured(holds_key_material),
    ),
    Rule(
        "private-key",
        "PRIVATE KEY",
        rf"({_BEGIN}(?:{_GAP}|{_HEADER})*{_CHAR}{{8,}}(?:{_GAP}+{_LINE})*(?:{_GAP}+[A-Za-z]*[0-9+/=]{_SHORT})?)",
        captured(holds_key_material),
    ),
    Rule("private-key", "PRIVATE KEY", f"((?:{_LINE}{_GAP}+)+(?:{_SHORT}{_GAP}+){{0,2}}{_END})"),
    # The first bytes of an OpenSSH key, an RSA key (PKCS #1 and #8) and any PEM key, each in base64.
    Rule(
        "private-key",
        "b3BlbnNzaC1rZXktdjE|IBAAK[BC]|IBADANBgkq|LS0tLS1CRUdJTi",
        "((?:b3BlbnNzaC1rZXktdjE|MII...IBAAK[BC]|MII...IBADANBgkq"
        f"|LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBS)){_SHORT}(?:{_GAP}+{_LINE})*)",
    ),
    Rule(
        "private-key",
        "Private-Lines",
        rf"Private-Lines: \d+\s+({_LINE}(?:\s+{_LINE})*(?:\s+[A-Za-z]*[0-9+/=]{_SHORT})?)",
    ),
)
