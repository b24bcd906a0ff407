"""Puts made-up secrets in their surroundings."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from eval.redaction import sampled, surroundings
from eval.redaction.secrets import KEYS, PASSWORDS, PREFIXED, pem

# So many characters in a row are a leak. It is the length of the shortest secret.
_LEAK_LENGTH = 8
_PEM_LAYOUTS: dict[str, Callable[[list[str]], str]] = {
    "whole": "\n".join,
    "without its end": lambda lines: "\n".join(lines[:4]),
    "without its start": lambda lines: "\n".join(lines[2:]),
    "in JSON": lambda lines: json.dumps({"pem": "\n".join(lines)}),
    "in YAML": lambda lines: "pem: |\n  " + "\r\n  ".join(lines),
    "quoted": lambda lines: "> " + "\n> ".join(lines),
    "on one line": " ".join,
    "in source code": lambda lines: " +\n".join(f'"{line}\\n"' for line in lines),
}


class Case(NamedTuple):
    shape: str
    place: str
    secret: str
    text: str

    def leaks(self, output: str) -> bool:
        """Return whether any stretch of the secret is still there."""
        output = re.sub(r"\[REDACTED:[\w-]+\]", "\0", output)
        starts = range(max(len(self.secret) - _LEAK_LENGTH, 0) + 1)
        stretches = (self.secret[start : start + _LEAK_LENGTH] for start in starts)
        return any(stretch in output and stretch not in self.place for stretch in stretches)


def crossed(makers: Mapping[str, Callable[[Random], str]], places: Sequence[str], random: Random) -> Iterator[Case]:
    """A new secret of each shape in each place."""
    for shape, make in makers.items():
        for place in places:
            secret = make(random)
            # Of a webhook's address, only the path is secret.
            hidden = secret.split("/", 5)[-1] if secret.startswith("https://") else secret
            yield Case(shape, place, hidden, place.replace("§", secret))


def private_keys(random: Random) -> Iterator[Case]:
    for label in ("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "):
        for place, lay_out in _PEM_LAYOUTS.items():
            lines = pem(random, label)
            yield Case(f"{label}private key", place, "".join(lines[1:-1]), lay_out(lines))


def groups(seed: int) -> dict[str, list[Case]]:
    """Every case, by the group that it is reported in."""
    random = Random(seed)
    return {
        "with a prefix": [*crossed(PREFIXED, surroundings.ANYWHERE, random), *private_keys(random)],
        "without a prefix": [
            *crossed(KEYS, surroundings.FOR_KEYS, random),
            *crossed(PASSWORDS, surroundings.FOR_PASSWORDS, random),
        ],
        "without a prefix, further places": [
            *crossed(KEYS, surroundings.MORE_FOR_KEYS, random),
            *crossed(PASSWORDS, surroundings.MORE_FOR_PASSWORDS, random),
        ],
        "without a prefix, sampled places": [
            *crossed(KEYS, sampled.FOR_KEYS, random),
            *crossed(PASSWORDS, sampled.FOR_PASSWORDS, random),
        ],
    }
