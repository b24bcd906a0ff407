"""Throughput, in CPU time so that other work on the machine does not count."""

import time
from collections.abc import Callable, Sequence

_MEGABYTE = 1_000_000
# Linear work grows by this factor between the two sizes, and quadratic work by its square.
GROWTH = 4
_HOSTILE_SIZE = 50_000

# A start, and a unit that is repeated after it.
HOSTILE = {
    "one letter": ("", "A"),
    "a private key without an end": ("-----BEGIN " + "PRIVATE KEY-----\n", "QUJD" * 16 + "\n"),
    "private key headers": ("", "-----BEGIN " + "PRIVATE KEY-----"),
    "a URL of colons": ("postgres://", "seg:"),
    "URL schemes": ("", "a://b:"),
    "assignments": ("", "token="),
    "assignments with values": ("", "a_token=x1y2z3&"),
    "open quotes": ("", 'password="a\\'),
    "credential words": ("", "key "),
    "token prefixes": ("", "sk-eyJ"),
    "at signs": ("", "a.b@"),
    "addresses": ("", "a@b.cc "),
    "dotted numbers": ("", "10."),
    "table rows": ("", "| key | token |\n"),
    "commands": ("", "mysql curl -u "),
    "questions": ("", "password?\nab: "),
    "names beside credential words": ("", "pw ab12cd "),
    "names far from a credential word": ("", "ab12cd " * 40 + "password. "),
    "fields of one word": ("password ", "ab12cd,"),
    "private tags": ("", "<private a "),
    "masks": ("", "[REDACTED:"),
}


def hostile(name: str, size: int) -> str:
    start, unit = HOSTILE[name]
    return start + unit * (size // len(unit))


def megabytes_per_second(work: Callable[[str], object], texts: Sequence[str]) -> float:
    start = time.process_time()
    for text in texts:
        work(text)
    seconds = max(time.process_time() - start, time.get_clock_info("process_time").resolution)
    return sum(len(text.encode("utf-8")) for text in texts) / _MEGABYTE / seconds


def on_hostile_input(work: Callable[[str], object]) -> dict[str, dict[str, float]]:
    """For each input, the throughput and how the time grows with `GROWTH` times the text."""
    results = {}
    for name in HOSTILE:
        work(hostile(name, _HOSTILE_SIZE // GROWTH))  # Compiles the rules.
        small, large = (megabytes_per_second(work, [hostile(name, _HOSTILE_SIZE * n)]) for n in (1, GROWTH))
        results[name] = {"mb_per_s": round(large, 2), "growth": round(GROWTH * small / large, 1)}
    return results
