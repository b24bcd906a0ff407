"""PDF, through PDFium. A PDF only places letters, so headings, paragraphs and tables are told from their places.

Libraries that give Markdown at once lose or reorder more of the words.
"""

from __future__ import annotations

import ctypes
import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pypdfium2 as pdfium
from pypdfium2 import raw

from indexer.readers.documents import DAMAGED, ENCRYPTED, Document
from indexer.readers.documents.tables import table
from indexer.readers.source_file import SpoiltError
from indexer.text.headings import under

_NO_TEXT = "no text, as in a scan; run OCR on it, for example with ocrmypdf"
_HYPHEN = "\ufffe"  # PDFium's sign for a hyphen at the end of a line.
_LINE = re.compile(rf"[^\s{_HYPHEN}](?:[^\r\n{_HYPHEN}]*[^\s{_HYPHEN}])?{_HYPHEN}?")
_WORD = re.compile(r"\S+")
_BULLET = re.compile(r"^[•◦▪‣●○■\uf0a7\uf0b7] *", re.MULTILINE)
_MARKER = re.compile(r"[^\w#]|\(?\w{1,2}[.)]")

# Distances are in units of the font's size.
_CELL_GAP, _LINE_STEP, _ROW_GAP = 0.9, 1.9, 2.0
_SPARSE_LETTER = 0.65  # A line that takes more room for each letter may have gaps between cells.
_CELL_LINES = 6  # So may this many lines after one that had a gap.
_LARGER = 1.12
_MARGIN, _EDGE = 0.1, 0.04  # Shares of the page's height.
_MAX_HEADING_CHARS, _SHORT_CHARS = 200, 80

# PDFium writes its answers into these.
_ENDS, _COLOUR, _FONT = (raw.FS_RECTF * 2)(), (ctypes.c_uint * 4)(), ctypes.create_string_buffer(128)
_ENDS_LAYOUT = struct.Struct("8f")
_TO_FIRST, _TO_LAST = map(ctypes.byref, _ENDS)
_TO_COLOUR = [ctypes.byref(ctypes.c_uint.from_buffer(_COLOUR, 4 * at)) for at in range(4)]


@dataclass(slots=True)
class _Box:
    """A word, a line, a paragraph or a cell."""

    text: str
    left: float
    right: float
    bottom: float
    top: float
    size: float
    bold: bool = False

    def take(self, other: _Box, between: str) -> None:
        self.text += between + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.bottom, self.top = min(self.bottom, other.bottom), max(self.top, other.top)
        self.bold &= other.bold

    def across(self, other: _Box) -> float:
        """Return the horizontal gap, which is negative for an overlap."""
        return max(self.left - other.right, other.left - self.right) / self.size

    def down(self, other: _Box) -> float:
        return max(self.bottom - other.top, other.bottom - self.top) / self.size


_Row = list[_Box]
_Block = list[_Row]
"""A table, or one row that stands alone. A paragraph is a row of one box."""


def convert(data: bytes) -> Document:
    try:
        document = pdfium.PdfDocument(data)
        pages = [_Page(page) for page in document]
    except pdfium.PdfiumError as error:
        raise SpoiltError(ENCRYPTED if error.err_code == raw.FPDF_ERR_PASSWORD else DAMAGED) from None
    if not any(page.blocks for page in pages):
        raise SpoiltError(f"it has {_NO_TEXT}")
    scans = [str(number) for number, page in enumerate(pages, 1) if page.is_picture]
    warnings = [f"{len(scans)} of its pages, from page {scans[0]} on, have {_NO_TEXT}"] if scans else []
    date = re.match(r"(?:D:)?(\d{8})", document.get_metadata_value("CreationDate"))
    parts = [(f"page {number}", text) for number, text in enumerate(_unhyphenated(list(_markdown(pages))), 1)]
    return Document(parts, document.get_metadata_value("Title"), date[1] if date else "", warnings=warnings)


class _Page:
    def __init__(self, page: pdfium.PdfPage) -> None:
        letters = page.get_textpage()
        self._page, self._letters, self._sizes = page, letters.raw, dict[tuple[int, int], float]()
        _, self.bottom, _, self.top = page.get_bbox()
        text, count = letters.get_text_range(), letters.count_chars()
        if len(text) != count:
            text = "".join(chr(raw.FPDFText_GetUnicode(letters, at)) for at in range(count)).replace("\2", _HYPHEN)
        self.blocks = _blocks(_paragraphs(list(self._lines(text))))
        self.is_picture = not self.blocks and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        vars(self).pop("_picture", None)
        page.close()

    def _lines(self, text: str) -> Iterator[_Box]:
        """Yield the visible lines, cut at the gaps between cells. Only a doubtful line is taken word by word."""
        in_table = 0
        for line in _LINE.finditer(text):
            box, start, end, in_table = self._box(line), line.start(), line.end() - 1, in_table - 1
            may_be_heading = end - start < _SHORT_CHARS and text[end] not in ".,;" and not text[start].islower()
            box.bold = may_be_heading and self._is_bold(start) and self._is_bold(end)
            mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._letters, start))
            is_undrawn = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
            is_faint = is_undrawn or self._is_white(start) or self._is_white(end)
            if not (is_faint or in_table > 0 or box.right - box.left > _SPARSE_LETTER * box.size * len(box.text)):
                yield box
                continue
            cells: list[_Box] = []
            for match in _WORD.finditer(text, start, end + 1):
                word = self._box(match)
                word.bold = box.bold
                if is_faint and (is_undrawn or self._is_white(match.start())) and not self._shows(word):
                    continue
                is_attached = word.text in ("#", "//") or (len(cells) == 1 and _MARKER.fullmatch(cells[0].text))
                if cells and (is_attached or cells[-1].across(word) < _CELL_GAP):
                    cells[-1].take(word, " ")
                else:
                    cells.append(word)
            in_table = _CELL_LINES if len(cells) > 1 else in_table
            yield from cells

    def _box(self, match: re.Match[str]) -> _Box:
        start, end = match.span()
        raw.FPDFText_GetLooseCharBox(self._letters, start, _TO_FIRST)
        raw.FPDFText_GetLooseCharBox(self._letters, end - 1, _TO_LAST)
        left, top, right, bottom, last_left, last_top, last_right, last_bottom = _ENDS_LAYOUT.unpack(_ENDS)
        # Letters of one height have one size, which spares most calls.
        heights = int(20 * (top - bottom)), int(20 * (last_top - last_bottom))
        size = self._sizes.get(heights) or self._sizes.setdefault(heights, max(map(self._size, (start, end - 1))))
        if last_left < left:
            left, last_right = last_left, right
        return _Box(match[0], left, last_right, last_bottom, top, size)

    def _size(self, at: int) -> float:
        raw.FPDFText_GetMatrix(self._letters, at, matrix := raw.FS_MATRIX())
        return max(1.0, round(math.hypot(matrix.c, matrix.d) * raw.FPDFText_GetFontSize(self._letters, at), 1))

    def _is_bold(self, at: int) -> bool:
        return bool(raw.FPDFText_GetFontInfo(self._letters, at, _FONT, len(_FONT), None)) and b"Bold" in _FONT.value

    def _is_white(self, at: int) -> bool:
        is_known = raw.FPDFText_GetFillColor(self._letters, at, *_TO_COLOUR)
        return bool(is_known) and (not _COLOUR[3] or (_COLOUR[0] > 245 and min(_COLOUR[:3]) > 245))

    def _shows(self, word: _Box) -> bool:
        """Return whether anything is to be seen in a word's place: white on a colour, or a scan under its OCR."""
        picture, place = self._picture, self._picture.get_posconv(self._page)
        steps = (word.left + (word.right - word.left) * step / 20 for step in range(2, 19))
        points = (place.to_bitmap(x, (word.bottom + word.top) / 2) for x in steps)
        inside = ((x, y) for x, y in points if 0 <= x < picture.width and 0 <= y < picture.height)
        return len({picture.buffer[y * picture.stride + x] for x, y in inside}) > 1 or len(word.text) < 2

    @cached_property
    def _picture(self) -> pdfium.PdfBitmap:
        return self._page.render(scale=1000 / max(self._page.get_size()), grayscale=True)


def _paragraphs(lines: list[_Box]) -> list[_Box]:
    """Join each line to the one above it, if it is close and in the same type."""
    found: list[_Box] = []
    for line, after in zip(lines, [*lines[1:], None], strict=False):
        starts_table = found and after and line.down(after) < 0 < line.across(after) and found[-1].across(after) < 0
        if found and _goes_on(found[-1], line) and not starts_table:
            found[-1].take(line, "" if found[-1].text.endswith(_HYPHEN) else "\n")
        else:
            found.append(line)
    return found


def _goes_on(above: _Box, line: _Box) -> bool:
    """Return whether a line continues a paragraph. In mid-sentence it may be further down, or smaller, as code is."""
    small, large = sorted((above.size, line.size))
    step, first = (above.bottom - line.bottom) / large, line.text[0]
    if above.across(line) >= 0 or not -1 < step < _LINE_STEP + first.islower():
        return False
    is_cut = above.text[-1] in (",", _HYPHEN)
    if is_cut or not (first.isupper() or first.isdigit()):
        may_be_heading = not is_cut and above.size > line.size and len(above.text) < _SHORT_CHARS
        return large < small * (_LARGER if may_be_heading else _LARGER**2)
    return large < small * _LARGER and above.bold <= line.bold


def _blocks(paragraphs: list[_Box]) -> list[_Block]:
    """Gather boxes that stand side by side into rows, and rows that follow each other into tables."""
    rows: list[_Row] = []
    for box in paragraphs:
        if rows and all(cell.across(box) > 0 for cell in rows[-1]) and any(cell.down(box) < 0 for cell in rows[-1]):
            rows[-1].append(box)
        else:
            rows.append([box])
    blocks: list[_Block] = []
    for row in rows:
        above = blocks[-1][-1] if blocks else []
        if len(row) > 1 and len(above) > 1 and min(a.down(b) for a in above for b in row) < _ROW_GAP:
            blocks[-1].append(row)
        else:
            blocks.append([row])
    # What is drawn last may stand anywhere, so a block goes before the first one that lies below it.
    ordered: list[_Block] = []
    for block in blocks:
        box = block[0][0]
        below = (at for at, each in enumerate(ordered) if each[0][0].top < box.bottom and each[0][0].across(box) < 0)
        ordered.insert(next(below, len(ordered)), block)
    return ordered


def _markdown(pages: list[_Page]) -> Iterator[str]:
    """Yield each page, under the headings and the table header that go on from the page before."""
    sizes: Counter[float] = Counter()
    for box in (box for page in pages for block in page.blocks for row in block for box in row):
        sizes[box.size] += len(box.text)
    body = max(sizes, key=sizes.__getitem__)
    _drop_running_lines(pages, body)
    larger = sorted((size for size in sizes if size >= _LARGER * body), reverse=True)
    headings: dict[int, str] = {}
    for page, after in zip(pages, [*pages[1:], None], strict=True):
        if page.blocks and after and after.blocks:
            _mend_break(page.blocks[-1], after.blocks[0])
        written: list[str] = []
        for block in page.blocks:
            text, first = "\n".join(box.text for box in block[0]), block[0][0]
            is_bold_line = first.bold and len(block[0]) == 1 and "\n" not in text and text[-1:].isalnum()
            is_heading = len(block) == 1 and len(text) <= _MAX_HEADING_CHARS and (first.size in larger or is_bold_line)
            level = min(6, 1 + sum(size > first.size for size in larger)) if is_heading else 7
            written = written or [line for above, line in headings.items() if above < level] or [""]
            if is_heading:
                headings = under(headings, level, f"{'#' * level} {' '.join(text.split())}")
                written.append(headings[level])
            elif len(block) > 1:
                written.append(table(_aligned(block)))
            else:
                written.append(_BULLET.sub("- ", re.sub(r"(?m)^(?=#+ )", "    ", text)))
        yield "\n\n".join(written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _drop_running_lines(pages: list[_Page], body: float) -> None:
    """Drop the small print in the margins that recurs on other pages, as it is or with the page's number."""
    marginal = []
    for number, page in enumerate(pages):
        for block in page.blocks:
            box = block[0][0]
            depth = min(page.top - box.bottom, box.top - page.bottom) / (page.top - page.bottom)
            if len(block) == 1 and depth < _MARGIN * (1 + box.text.isdigit()) and box.size < _LARGER * body:
                text = " ".join(each.text for each in block[0])
                digits = re.finditer(r"\d{1,5}", text)
                counted = (f"{text[: n.start()]}\0{int(n[0]) - number}{text[n.end() :]}" for n in digits)
                forms = {(round(depth, 2), form) for form in (text, *counted)}
                marginal.append((page, block, forms, depth < _EDGE and box.size < body))
    seen = Counter(form for _, _, forms, _ in marginal for form in forms)
    for page, block, forms, is_at_edge in marginal:
        if is_at_edge or max(map(seen.__getitem__, forms)) >= max(2, min(3, len(pages) - 1)):
            page.blocks.remove(block)


def _mend_break(last: _Block, first: _Block) -> None:
    """Give a table that goes on over the page its header again, and a sentence its end."""
    if len(last) > 1 and len(last[0]) == len(first[0]):
        if [box.text for box in last[0]] != [box.text for box in first[0]]:
            first.insert(0, last[0])
    elif len(last[0]) == len(first[0]) == 1 and first[0][0].text[:1].islower() and last[0][0].text[-1:] not in ".!?:":
        end, *rest = re.split(r"(?<=[.!?])\s", first[0][0].text, maxsplit=1)
        last[0][0].text += "\n" + end
        first[0][0].text = "".join(rest)


def _aligned(rows: _Block) -> Iterator[list[str]]:
    """Yield the rows, each with its cells under the nearest columns of the fullest row."""
    columns = max(rows, key=len)
    for row in rows:
        cells = [box.text for box in row] if len(row) == len(columns) else [""] * len(columns)
        for box in row if len(row) < len(columns) else ():
            cells[min(range(len(columns)), key=lambda at: box.across(columns[at]))] += f" {box.text}"
        yield cells


def _unhyphenated(pages: list[str]) -> list[str]:
    """Join the words that the end of a line has cut. The hyphen stays after a word that also stands alone."""
    whole = set(" ".join(pages).split()) if any(_HYPHEN in page for page in pages) else ()
    words = set(re.findall(r"\w+", " ".join(word for word in whole if _HYPHEN not in word).lower()))

    def joined(match: re.Match[str]) -> str:
        head, tail = re.split(r"\W", match.string[max(0, match.start() - 40) : match.start()])[-1], match[1]
        is_compound = head.lower() in words or not (head[1:] + tail).islower()
        return "-" * (is_compound and (head + tail).lower() not in words) + tail

    return [re.sub(rf"{_HYPHEN}\s*(\w*)", joined, page) for page in pages]
