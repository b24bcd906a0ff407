"""Makes the HTML of the page and of `recall-eval`'s report. Every value is escaped unless it is `Markup`.

A memory's Markdown is other people's text, so it can hold no HTML and load nothing.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime
from importlib.resources import files
from urllib.parse import unquote
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from indexer.memory import Memory
from indexer.text.analysis import count_terms
from indexer.text.plain import plain
from recall.interfaces.excerpts import best_stretch, pieces
from recall.results import ago, counted, day_of

_EXCERPT_CHARS = 260
_COMPARED_CHARS = 600
# Enough for an excerpt of any passage, and little enough to parse for each row of a list.
_READ_CHARS = 2500
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_NOT_A_FILE = re.compile(r"[a-z][a-z0-9+.-]*:|//|#|$", re.IGNORECASE)
_ENTRY = re.compile(r"^- \[id (([^,\]\n]+)[^\]\n]*)\] ?(.*)((?:\n  > .*)*)", re.MULTILINE)
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]+)(?:#[^\[\]|\n]*)?(?:\|([^\[\]\n]+))?\]\]")

_DAYS_AS_AGE = 7
_COLOURS = 8
# The usual categories have a colour each. Others get one by their name.
_CATEGORIES = ("note", "decision", "fact", "learning", "preference", "failure", "rule", "todo")


def rendered(memory: Memory, link_to: Callable[[str], str], query: str, passage: range) -> tuple[Markup, int]:
    """Return a memory as HTML, and the line to open it at. `link_to` gives another memory's address.

    Of the blocks on the `passage`'s lines, the one with the most of the query's words gets the id "here".
    """
    tokens, terms, line = _MARKDOWN.parse(plain(memory.text)), _terms(query), memory.line
    if tokens and tokens[0].tag == "h1" and unformatted(tokens[1].content) == unformatted(memory.title):
        del tokens[:3]
    # A text that is not its file's own lines, as from a PDF, has no line numbers to go by.
    start, stop = (passage.start - line, passage.stop - line) if memory.verbatim else (0, len(memory.text))
    blocks = {at: each.map for at, each in enumerate(tokens) if each.content and each.map}
    within = [at for at, (first, end) in blocks.items() if passage and first < stop and start < end]
    if within and len(blocks) > 1:
        best = max(within, key=lambda at: len(terms & _terms(tokens[at].content)))
        line += max(blocks[best][0], start) if memory.verbatim else 0
        # The paragraph in a tight list's item has no tag of its own.
        next(each for each in tokens[best::-1] if each.type != "inline" and not each.hidden).attrSet("id", "here")
    for token in tokens:
        if alignment := token.attrs.pop("style", None):  # The page's policy allows no inline style.
            token.attrSet("class", str(alignment).removeprefix("text-align:"))
    env = {"terms": terms, "link_to": link_to, "folder": posixpath.dirname(memory.path), "in_link": False}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, env)), line


def entries(told: str) -> list[dict[str, str]]:
    """Return the name, heading and text of each memory in what an agent was told."""
    return [
        {"name": name, "heading": f"{title} · {facts}".strip(" ·"), "text": quoted.replace("\n  > ", "\n")}
        for facts, name, title, quoted in _ENTRY.findall(told)
    ]


def unformatted(text: str) -> str:
    """Return the words of some Markdown on one line, without its marks."""
    return " ".join("".join(_words(_MARKDOWN.parse(plain(text[:_READ_CHARS])))).split()).removesuffix(" ·")


def excerpt(text: str, query: str = "", title: str = "", size: int = _EXCERPT_CHARS) -> Markup:
    """Return the stretch of a text that holds the most of a query's words, without the title that it opens with."""
    words, heading = unformatted(text), unformatted(title)
    if heading and text.startswith("#") and words.startswith(heading):
        words = words.removeprefix(heading).lstrip(" ·")
    return highlighted(best_stretch(words, _terms(query), size), query)


def highlighted(text: str, query: str) -> Markup:
    return _marked(plain(text), _terms(query))


def differing(text: str, other: str) -> Markup:
    """Return how a text begins, with the words marked that another one lacks."""
    words, others = unformatted(text), unformatted(other)
    own = _terms(words) - _terms(others)
    return _marked(words if len(words) <= _COMPARED_CHARS else words[:_COMPARED_CHARS] + "…", own)


def _terms(query: str) -> frozenset[str]:
    return frozenset(count_terms(query))


def _marked(text: str, terms: frozenset[str]) -> Markup:
    marked = (Markup("<mark>{}</mark>").format(part) if is_term else part for part, is_term in pieces(text, terms))
    return Markup().join(marked)


def _words(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words(token.children)
        elif token.type in ("heading_close", "tr_close"):
            yield " · "
        elif token.block or token.type.endswith("break"):
            yield f" {token.content} "
        else:
            yield _WIKILINK.sub(lambda found: found[2] or found[1], token.content)


def _link(target: str, env: EnvType) -> Markup:
    """Return the opening tag for a link: to a site, to the note in another file, or to nowhere."""
    if _OUTSIDE.match(target):
        return Markup('<a href="{}" target="_blank" rel="noopener noreferrer">').format(target)
    if _NOT_A_FILE.match(target):
        return Markup("<a>")
    path = posixpath.normpath(posixpath.join(env["folder"], unquote(target.partition("#")[0])))
    return Markup('<a href="{}">').format(env["link_to"](path))


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        text, parts, done = tokens[idx].content, [], 0
        for found in () if env["in_link"] else _WIKILINK.finditer(text):
            link = Markup('<a href="{}">{}</a>').format(env["link_to"](f"[[{found[1]}]]"), found[2] or found[1])
            parts += [_marked(text[done : found.start()], env["terms"]), link]
            done = found.end()
        return str(Markup().join([*parts, _marked(text[done:], env["terms"])]))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<code>{_marked(tokens[idx].content, env['terms'])}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        code = _marked(tokens[idx].content, env["terms"])
        return f"<pre{self.renderAttrs(tokens[idx])}><code>{code}</code></pre>\n"

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return str(_link(str(tokens[idx].attrs["href"]), env))

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f'<span class="image" title="Images are not loaded">{escape(tokens[idx].content or "image")}</span>'


_MARKDOWN = MarkdownIt("js-default", renderer_cls=_Renderer)


def render(template: str, **values: object) -> str:
    return environment.get_template(template).render(values).encode("utf-8", "replace").decode()


def day(time: date) -> str:
    local = day_of(time) if isinstance(time, datetime) else time
    return f"{local.day} {local:%b} {local.year}"


def age(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    return ago(seconds) if -60 < seconds < _DAYS_AS_AGE * 86_400 else day(time)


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
    """Keep a note's control characters from reordering the text around it."""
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
_OF_TEXTS = (commands, differing, entries, excerpt, highlighted, sentence, unformatted)
environment.filters |= {each.__name__: each for each in (*_OF_TEXTS, age, chance, colour, counted, day, day_of)}
environment.filters |= {"number": "{:,}".format, "percent": "{:.0%}".format}
