"""Measures what the gate masks of made-up secrets, and what it masks wrongly in look-alikes and real notes.

The secrets are built at run time, in the places where people leave them, and nothing here reads the rule table.
No rule is tuned on `data/blind_secrets.txt`. Before mending a miss there, move its line to tests/redaction/tuned.txt,
and have a new one written without sight of the rules.
"""

import base64
import json
import re
import textwrap
import tomllib
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from indexer.errors import UsageError
from indexer.readers.source_file import decode
from indexer.redaction import Redactor

_DATA = Path(__file__).with_name("data")
_MADE_UP = tomllib.loads((_DATA / "secrets.toml").read_text("utf-8"))
ANYWHERE: list[str] = _MADE_UP["places"]
_WORDS: list[str] = _MADE_UP["words"].split()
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
_USUAL_SHAPES = ("human", "human", "mixed", "symbols", "hex")
# So many characters in a row are a leak. It is the length of the shortest secret.
_LEAK_LENGTH = 8
_PEM_WIDTH = 64

# Masked by design, so they say nothing about false alarms.
_INTENDED = {"email", "private"}
_EXCERPT, _LEAD = 120, 40


class Case(NamedTuple):
    place: str
    secret: str
    text: str

    def leaks(self, output: str) -> bool:
        """Return whether any stretch of the secret is still there."""
        output = re.sub(r"\[REDACTED:[\w-]+\]", "\0", output)
        starts = range(max(len(self.secret) - _LEAK_LENGTH, 0) + 1)
        stretches = (self.secret[start : start + _LEAK_LENGTH] for start in starts)
        return any(stretch in output and stretch not in self.place for stretch in stretches)


def fill(template: str, random: Random) -> str:
    """Replace each `{a36}` with random characters."""
    return re.sub(
        r"\{([a-z])(\d+)\}",
        lambda slot: "".join(random.choices(_MADE_UP["alphabets"][slot[1]], k=int(slot[2]))),
        template,
    )


def jwt(random: Random) -> str:
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": fill("{d9}", random), "jti": fill("{h16}", random)})
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, fill("{u43}", random)])


def pem(random: Random, label: str = "RSA ") -> list[str]:
    """Return the lines of a private key."""
    body = textwrap.wrap(base64.b64encode(random.randbytes(random.randrange(200, 600))).decode(), _PEM_WIDTH)
    return [f"-----BEGIN {label}PRIVATE KEY-----", *body, f"-----END {label}PRIVATE KEY-----"]


PREFIXED: dict[str, Callable[[Random], str]] = {
    name: partial(fill, template) for name, template in _MADE_UP["tokens"].items()
} | {"JWT": jwt}


def with_a_prefix(seed: int) -> Iterator[Case]:
    """Yield each vendor's token in each place, and private keys in each layout."""
    random = Random(seed)
    for make, place in product(PREFIXED.values(), ANYWHERE):
        secret = make(random)
        # Of a webhook's address, only the path is secret.
        hidden = secret.split("/", 5)[-1] if secret.startswith("https://") else secret
        yield Case(place, hidden, place.replace("§", secret))
    for label, (place, lay_out) in product(("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "), _PEM_LAYOUTS.items()):
        lines = pem(random, label)
        yield Case(place, "".join(lines[1:-1]), lay_out(lines))


def _human(random: Random) -> str:
    """Return a password as people make them."""
    one, other = random.choices(_WORDS, k=2)
    return random.choice(
        [
            f"{one.title()}{random.randint(1, 2026)}{random.choice('!#*')}",
            f"{one}{random.randint(10, 999)}",
            f"{one.title()}{other.title()}{random.randint(1, 99)}",
            f"{one}-{other}-{random.randint(10, 99)}",
            f"{one.title().translate(str.maketrans('eao', '340'))}_{random.randint(1, 99)}",
        ]
    )


_SHAPES: dict[str, Callable[[Random], str]] = {
    "human": _human,
    "mixed": lambda random: fill(f"{{a{random.randint(12, 32)}}}", random),
    "symbols": lambda random: fill("{a4}{m1}", random) + fill(f"{{p{random.randint(8, 16)}}}", random),
    "hex": partial(fill, "{h32}"),
    "sha": partial(fill, "{h40}"),
    "sha256": partial(fill, "{h64}"),
    "base64": lambda random: base64.b64encode(random.randbytes(32)).decode(),
    "base32": lambda random: base64.b32encode(random.randbytes(20)).decode(),
    "uuid": lambda random: str(uuid.UUID(int=random.getrandbits(128), version=4)),
    "phrase": lambda random: " ".join(random.sample(_WORDS, 4)),
    "word": lambda random: "".join(random.sample(_WORDS, 2)),
    "pin": lambda random: fill(random.choice(["{d4}", "{d6}"]), random),
    "licence": partial(fill, "{c5}-{c5}-{c5}-{c5}"),
}
_SHAPE = re.compile(rf"\{{({'|'.join(_SHAPES)})\}}")


def batch(text: str, seed: int) -> tuple[list[Case], list[str]]:
    """Return five secrets in each of a batch's surroundings, and each of its harmless look-alikes once.

    A line is one case, with `\\n` for a line break and a shape such as `{hex}` for a made-up value. A bare `{}` takes
    each of five usual shapes in turn.
    """
    random = Random(seed)
    places, harmless = (
        [line.replace("\\n", "\n") for line in part.splitlines()]
        for part in text.removeprefix("# secrets\n").split("# harmless\n")
    )
    secrets = []
    for usual, place in product(_USUAL_SHAPES, places):
        before, shape, after = _SHAPE.split(place if _SHAPE.search(place) else place.replace("{}", f"{{{usual}}}", 1))
        secret = _SHAPES[shape](random)
        secrets.append(Case(place, secret, before + secret + after))
    return (secrets, [_SHAPE.sub(lambda shape: _SHAPES[shape[1]](random), line) for line in harmless])


def measure(notes: Path | None, seed: int) -> dict[str, Any]:
    """Return the whole report, as JSON values."""
    gate = Redactor()
    secrets, harmless = batch((_DATA / "blind_secrets.txt").read_text("utf-8"), seed)
    groups = {"with a prefix": list(with_a_prefix(seed)), "without a prefix, blind batch": secrets}
    damaged = [text for text in harmless if gate.scan(text).masked.keys() - _INTENDED]
    return {
        "stamp": gate.stamp,
        "seed": seed,
        "notes": _on_notes(notes, gate) if notes else None,
        "recall": {name: _recall(cases, gate) for name, cases in groups.items()},
        "look_alikes": {"blind batch": {"cases": len(harmless), "damaged": damaged}},
    }


def _recall(cases: Sequence[Case], gate: Redactor) -> dict[str, Any]:
    missed = Counter(case.place for case in cases if case.leaks(gate.text(case.text)))
    return {"cases": len(cases), "masked": len(cases) - missed.total(), "missed": dict(missed)}


def _on_notes(folder: Path, gate: Redactor) -> dict[str, Any]:
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in (".md", ".txt") and path.is_file()]
    if not paths:
        raise UsageError(f"No notes under {folder}. Give --notes a folder of Markdown or text files.")
    texts = {gate.text(path.relative_to(folder).as_posix()): decode(path.read_bytes()) for path in sorted(paths)}
    scans = {name: gate.scan(text) for name, text in texts.items()}
    return {
        "files": len(texts),
        "lines": sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values()),
        "spans": sum(count for scan in scans.values() for kind, count in scan.masked.items() if kind not in _INTENDED),
        "masked_lines": [f"{name}:{line}" for name in texts for line in _masked_lines(texts[name], scans[name].text)],
    }


def _masked_lines(text: str, masked: str) -> Iterator[str]:
    """Yield the lines to read, shown masked so that the report itself holds no secret."""
    for number, (before, after) in enumerate(zip(text.split("\n"), masked.split("\n"), strict=True), start=1):
        if before != after and "[REDACTED:" in after.replace("[REDACTED:email]", ""):
            start = max(after.index("[REDACTED:") - _LEAD, 0)
            yield f"{number}: {after[start : start + _EXCERPT].strip()}"


def lines(report: dict[str, Any]) -> Iterator[str]:
    for name, row in report["recall"].items():
        yield f"Secrets {name}: {row['masked'] / row['cases']:.1%} of {row['cases']:,} are masked."
    for name, row in report["look_alikes"].items():
        yield f"Harmless look-alikes, {name}: {len(row['damaged'])} of {row['cases']:,} are damaged."
    if not (notes := report["notes"]):
        yield "Add --notes FOLDER to measure false alarms on real notes."
        return
    yield f"Notes: {notes['spans']} spans are masked in {notes['lines']:,} lines of {notes['files']:,} files,"
    yield "e-mail addresses and private text aside. Read them to tell secrets from false alarms:"
    yield from (f"  {line}" for line in notes["masked_lines"])
