"""The templates of the page and of `recall-eval`'s report. Every value is escaped unless it is `Markup`."""

from datetime import UTC, date, datetime
from importlib.resources import files
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from indexer.text.plain import plain
from recall.interfaces.page import prose
from recall.results import day_of

_AGES = (("day", 86_400), ("hour", 3600), ("minute", 60))
_DAYS_AS_AGE = 7
_COLOURS = 8
# The usual categories have a colour each. Others get one by their name.
_CATEGORIES = ("note", "decision", "fact", "learning", "preference", "failure", "rule", "todo")


def render(template: str, **values: object) -> str:
    return environment.get_template(template).render(values).encode("utf-8", "replace").decode()


def day(time: date) -> str:
    local = day_of(time) if isinstance(time, datetime) else time
    return f"{local.day} {local:%b} {local.year}"


def age(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    if not -60 < seconds < _DAYS_AS_AGE * 86_400:
        return day(time)
    return next((f"{counted(int(seconds // size), unit)} ago" for unit, size in _AGES if seconds >= size), "just now")


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun == "memory" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def chance(probability: float) -> str:
    return "<1%" if probability < 0.01 else f"{min(probability, 0.99):.0%}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def commands(message: str) -> Markup:
    """Return one of Recall's own messages with what it has in backticks set as code."""
    parts = enumerate(plain(message).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)


def colour(category: str) -> int:
    return _CATEGORIES.index(category) if category in _CATEGORIES else 1 + crc32(category.encode()) % (_COLOURS - 1)


def asset(name: str) -> Markup:
    """Return one of the page's own files, for a document that must hold all that it needs."""
    return Markup(files("recall.interfaces.page").joinpath("static", name).read_text("utf-8"))


def _shown(value: object) -> object:
    """Keeps a note's control characters from reordering the text around it."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


environment = Environment(
    loader=PackageLoader("recall.interfaces.page"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.globals["asset"] = asset
environment.filters.update(
    age=age,
    chance=chance,
    colour=colour,
    commands=commands,
    counted=counted,
    day=day,
    day_of=day_of,
    differing=prose.differing,
    entries=prose.entries,
    excerpt=prose.excerpt,
    highlighted=prose.highlighted,
    number="{:,}".format,
    percent="{:.0%}".format,
    sentence=sentence,
    unformatted=prose.unformatted,
)
