"""Batches of secrets in their surroundings, and of harmless text that looks like them.

Rules may be tuned on every batch but the blind one: before mending a miss in `batch_blind.txt`, move its lines to
another batch and have new ones written by someone who has not seen the rules. A line is one case, with `\\n` for a
line break and a shape such as `{hex}` for a made-up value. A bare `{}` takes each of five usual shapes in turn.
"""

import base64
import re
import string
import uuid
from collections.abc import Callable
from importlib.resources import files
from itertools import product
from random import Random
from typing import NamedTuple

from eval.redaction.cases import Case

BATCHES = ("tuned", "varied", "blind")
_USUAL_SHAPES = ("human", "human", "mixed", "symbols", "hex")
_WORDS = """amber badger copper dragon falcon garden harbor island jasper kettle lantern meadow nutmeg orchid pepper
quartz river saffron tiger velvet walnut winter""".split()  # noqa: SIM905
_ALPHANUMERIC, _SYMBOLS, _HEX = string.ascii_letters + string.digits, "!#%^*+-_", "0123456789abcdef"


class Batch(NamedTuple):
    secrets: list[Case]
    harmless: list[str]


def _pick(random: Random, letters: str, count: int) -> str:
    return "".join(random.choices(letters, k=count))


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
    "mixed": lambda random: _pick(random, _ALPHANUMERIC, random.randint(12, 32)),
    "symbols": lambda random: (
        _pick(random, _ALPHANUMERIC, 4)
        + _pick(random, _SYMBOLS, 1)
        + _pick(random, _ALPHANUMERIC + _SYMBOLS, random.randint(8, 16))
    ),
    "hex": lambda random: _pick(random, _HEX, 32),
    "sha": lambda random: _pick(random, _HEX, 40),
    "sha256": lambda random: _pick(random, _HEX, 64),
    "base64": lambda random: base64.b64encode(random.randbytes(32)).decode(),
    "base32": lambda random: base64.b32encode(random.randbytes(20)).decode(),
    "uuid": lambda random: str(uuid.UUID(int=random.getrandbits(128), version=4)),
    "phrase": lambda random: " ".join(random.sample(_WORDS, 4)),
    "word": lambda random: "".join(random.sample(_WORDS, 2)),
    "pin": lambda random: _pick(random, string.digits, random.choice([4, 6])),
    "licence": lambda random: "-".join(_pick(random, string.ascii_uppercase + string.digits, 5) for _ in range(4)),
}
_SHAPE = re.compile(rf"\{{({'|'.join(_SHAPES)})\}}")


def batch(name: str, seed: int) -> Batch:
    """Return five secrets in each of a batch's surroundings, and each of its look-alikes once."""
    random = Random(seed)
    text = files(__package__).joinpath(f"batch_{name}.txt").read_text("utf-8")
    places, harmless = (
        [line.replace("\\n", "\n") for line in part.splitlines()]
        for part in text.removeprefix("# secrets\n").split("# harmless\n")
    )
    secrets = []
    for usual, place in product(_USUAL_SHAPES, places):
        before, shape, after = _SHAPE.split(place if _SHAPE.search(place) else place.replace("{}", f"{{{usual}}}", 1))
        secret = _SHAPES[shape](random)
        secrets.append(Case(shape, place, secret, before + secret + after))
    return Batch(secrets, [_SHAPE.sub(lambda shape: _SHAPES[shape[1]](random), line) for line in harmless])
