"""Word, PowerPoint and Excel files, through anydoc.

Its own Markdown is not used: it escapes `_` and `<`, which would hide secrets and `<private>` from redaction.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator

import anydoc
from lxml import etree

from indexer.readers.documents import DAMAGED, ENCRYPTED, Document
from indexer.readers.documents.tables import sheet, table
from indexer.readers.source_file import MEGABYTE, SpoiltError

_MAX_UNPACKED_BYTES = 256 * MEGABYTE
_TOO_LARGE = f"it unpacks to over {_MAX_UNPACKED_BYTES // MEGABYTE} MB, or has millions of cells or elements; split it"
_XML = etree.XMLParser(resolve_entities=False)
_W = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_VANISH = "w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]"

# anydoc does not say where a slide starts, so each gets a text box with this mark before it is read.
_NEW_SLIDE, _HIDDEN = "\ue00c", "\ue00d"
_MARK = """<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{}</t></r></p></txBody></sp>"""


def convert(data: bytes) -> Document:
    try:
        if not data.startswith(b"PK"):
            anydoc.to_document(data)  # An encrypted file is no zip, and anydoc tells it from a damaged one.
        data, about = _visible(data)
        kind, document = anydoc.format_from_bytes(data), anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise SpoiltError(ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise SpoiltError(_TOO_LARGE) from None
    except (anydoc.ConvertError, zipfile.BadZipFile, etree.XMLSyntaxError):
        raise SpoiltError(DAMAGED) from None
    text = _text([*document.blocks, *(block for note in document.notes for block in note.blocks)])
    if kind == "pptx":
        slides = enumerate(text.split(_NEW_SLIDE)[1:], 1)
        parts = [(f"slide {number}", slide) for number, slide in slides if not slide.startswith(_HIDDEN)]
    else:
        parts = list(_sheets(document.blocks, about.get("sheet", ""))) if kind == "xlsx" else [("", text)]
    return Document(parts, about.get("title", ""), about.get("created", ""))


def _visible(data: bytes) -> tuple[bytes, dict[str, str]]:
    """Return the file without pictures and hidden text, and what it says about itself."""
    packed, about = io.BytesIO(), dict[str, str]()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(packed, "w") as target:
        members = {each.filename: each for each in source.infolist() if each.filename.endswith((".xml", ".rels"))}
        if sum(each.file_size for each in members.values()) > _MAX_UNPACKED_BYTES:
            raise SpoiltError(_TOO_LARGE)
        styles = etree.fromstring(source.read("word/styles.xml") if "word/styles.xml" in members else "<a/>", _XML)
        hiding = " ".join(["", *styles.xpath(f"w:style[{_VANISH}]/@w:styleId", namespaces=_W), ""])
        for name in members:
            xml = source.read(name)
            if name == "docProps/core.xml":
                about |= {etree.QName(each).localname: each.text or "" for each in etree.fromstring(xml, _XML)}
            elif name == "xl/workbook.xml":
                shown = etree.fromstring(xml, _XML).xpath("*/*[@sheetId][not(@state) or @state='visible']/@name")
                about["sheet"] = "".join(shown[:1])
            elif re.fullmatch(r"word/(?:document\d*|footnotes|endnotes)\.xml", name):
                xml = _without_hidden_runs(etree.fromstring(xml, _XML), hiding)
            elif re.fullmatch(r"ppt/slides/[^/]+\.xml", name):
                xml = _marked_slide(etree.fromstring(xml, _XML))
            elif b"<filterColumn" in xml:  # Rows that a filter hides are still the sheet's data.
                xml = re.sub(rb'(<row\b[^>]*?) hidden="\w+"', rb"\1", xml)
            target.writestr(name, xml)
    return packed.getvalue(), about


def _without_hidden_runs(root: etree._Element, hiding_styles: str) -> bytes:
    by_style = "(w:rPr/w:rStyle | ../w:pPr/w:pStyle)[contains($styles, concat(' ', @w:val, ' '))]"
    for run in root.xpath(f"//w:r[{_VANISH} or {by_style}]", namespaces=_W, styles=hiding_styles):
        run.clear()
    return etree.tostring(root)


def _marked_slide(root: etree._Element) -> bytes:
    for shapes in root.iter("{*}spTree"):
        for hidden in shapes.xpath(".//*[*/*[@hidden='1' or @hidden='true']]"):
            hidden.clear()
        shapes.insert(0, etree.fromstring(_MARK.format(_NEW_SLIDE + _HIDDEN * (root.get("show") in ("0", "false")))))
    return etree.tostring(root)


def _sheets(blocks: list[anydoc.Block], name: str) -> Iterator[tuple[str, str]]:
    """Yield each sheet. anydoc puts its name above it in a heading, unless it is the only one."""
    for block in blocks:
        if block.table:
            yield f"sheet {name}", sheet(_rows(block.table))
        else:
            name = _words(block.content)


def _text(blocks: Iterable[anydoc.Block], between: str = "\n\n") -> str:
    return between.join(filter(str.strip, map(_block, blocks)))


def _block(block: anydoc.Block) -> str:
    if listed := block.list:
        marks = ("- " if listed.marker == "bullet" else f"{listed.start + at}. " for at in range(len(listed.items)))
        items = zip(marks, (_text(item.blocks, "\n") for item in listed.items), strict=True)
        return "\n".join(mark + text.replace("\n", "\n" + " " * len(mark)) for mark, text in items if text)
    if grid := block.table:
        rows = _rows(grid)
        return table(rows) if grid.kind == "data" else "\n\n".join(cell for row in rows for cell in row if cell)
    if block.kind == "code_block":
        return f"```{block.lang or ''}\n{block.text}\n```"
    words = block.text or _words(block.content) or _text(block.blocks or ())
    if block.level and words.strip():
        return f"{'#' * min(block.level, 6)} {' '.join(words.split())}"
    return words if block.blocks else re.sub(r"(?m)^(?=#+ )", "    ", words)


def _rows(grid: anydoc.Table) -> list[list[str]]:
    """Return the cells' texts. A cell that is merged downwards stands in each of its rows."""
    rows: list[list[str]] = []
    for slots in grid.grid:
        rows.append([_text(slot.cell.blocks) if slot.cell else "" for slot in slots])
        for column, slot in enumerate(slots):
            if slot.origin_col == column:
                rows[-1][column] = rows[slot.origin_row or 0][column]
    return rows


def _words(inlines: list[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or ()))


def _inline(inline: anydoc.Inline) -> str:
    words = inline.text or inline.alt or _words(inline.content)
    if inline.target and inline.target.kind == "external" and inline.target.value != words:
        return f"[{words}]({inline.target.value})"
    if inline.style and (inline.style.strike or inline.style.code) and words.strip():
        return f"~~{words}~~" if inline.style.strike else f"`{words}`"
    return {"line_break": "\n", "checkbox": "[x] " if inline.checked else "[ ] "}.get(inline.kind, words)
