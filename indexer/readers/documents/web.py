"""Web pages, through Beautiful Soup and markdownify, and e-mail, whose body may be one."""

import email
import email.policy
import re
from email.utils import parseaddr

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

from indexer.readers.documents import DAMAGED, Document
from indexer.readers.source_file import SpoiltError, decode
from indexer.redaction.private import hide_private

_NOT_PROSE = """title, script, style, template, noscript, svg, iframe, nav, button, select, dialog, del,
    [hidden]:not([hidden=until-found]), [role=navigation], [role=banner], [role=contentinfo],
    [role=search], [role=menu], [role=dialog], footer:not(article *, section *, blockquote *),
    header:not(article *, section *, main *, :has(h1))"""
_MENU = re.compile(r"nav|menu|sidebar|breadcrumb|footer|cookie", re.IGNORECASE)
_MAX_MENU_CHARS = 80  # Beside its links. What says more is prose, whatever it is called.
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SHOWING = re.compile(r"display\s*:\s*+(?!none)|visibility\s*:\s*visible", re.IGNORECASE)
_TINY = re.compile(r"font-size\s*:\s*0(?![.\d])", re.IGNORECASE)
_NAME = re.compile(r"[.#][\w-]+")
_PLAIN_RULE = re.compile(r"(?:\A|(?<=\}))\s*+([.#][\w-]++)\s*+\{([^{}]*+)\}")
_AT_RULE = re.compile(r"@[^{};]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_DATE = (
    "meta:is([property='article:published_time'], [name=date i], [name^='dcterms.' i][name*=date i], [name=created])"
)
# Escapes would hide secrets from redaction.
_MARKDOWN = MarkdownConverter(
    heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
)


def convert(data: bytes) -> Document:
    return _page(UnicodeDammit(data, is_html=True).unicode_markup or "")


def convert_mail(data: bytes) -> Document:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    if not (message["from"] or message["subject"]):
        raise SpoiltError(DAMAGED)
    text = ""
    if body := message.get_body(("plain", "html")):
        content = body.get_payload(decode=True)
        text = decode(content, body.get_content_charset()) if isinstance(content, bytes) else ""
        text = _page(text).parts[0][1] if body.get_content_subtype() == "html" else text
    attached = ", ".join(filter(None, (part.get_filename() for part in message.walk())))
    facts = {"From": message["from"], "To": message["to"], "Cc": message["cc"], "Attached": attached}
    text = text.strip() + "\n\n" + "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    name, address = parseaddr(message.get("from", ""))
    return Document([("", text)], str(message["subject"] or ""), str(message["date"] or ""), name or address)


def _page(html: str) -> Document:
    page = BeautifulSoup(hide_private(html), "lxml")
    title = page.title.get_text() if page.title else ""
    dated = page.select_one(_DATE) or page.select_one("article time[datetime]")
    date = str(dated.get("content") or dated.get("datetime") or "") if dated else ""
    css = "".join(each.get_text() for each in page.select("style"))
    hiding = {name for name, rule in _PLAIN_RULE.findall(_AT_RULE.sub("", css)) if _HIDING.search(rule)}
    hiding -= {name for rule in css.split("}") if _SHOWING.search(rule) for name in _NAME.findall(rule)}
    for element in page.select("body :is([style], [class], [id])"):
        if _is_hidden_or_menu(element, hiding):
            element.extract()
    for element in page.select(_NOT_PROSE):
        element.extract()
    for element in page.select("img"):
        element.replace_with(str(element.get("alt", "")))
    # A link within a site leads nowhere from here, and a table that holds tables or headings only lays out the page.
    for element in page.select("a:not([href^=http])"):
        element.unwrap()
    for layout in page.select("table:has(table, h1, h2, h3), table[role=presentation]"):
        for element in [layout, *layout.select(":scope > *, :scope > * > :is(tr, td), :scope > * > tr > td")]:
            element.name = "div"
    return Document([("", _MARKDOWN.convert_soup(page.select_one("main, [role=main]") or page))], title, date)


def _is_hidden_or_menu(element: Tag, hiding: set[str]) -> bool:
    names = [f"#{element.get('id')}", *(f".{name}" for name in element.get_attribute_list("class"))]
    style = str(element.get("style"))
    # Newsletters give a frame the size 0, and the text within it another.
    is_tiny = _TINY.search(style) and not element.select_one("[style*=font-size]")
    if is_tiny or _HIDING.search(style) or hiding.intersection(names):
        return True
    if not any(map(_MENU.search, names)):
        return False
    linked = sum(len(link.get_text(strip=True)) for link in element.select("a"))
    return len(element.get_text(strip=True)) - linked <= (_MAX_MENU_CHARS if linked else 0)
