"""Writes rows of cells as a Markdown table, and reads CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from indexer.readers.documents import Document
from indexer.readers.source_file import BINARY, MAX_FILE_BYTES, UnreadableError, decode, is_binary

_SAMPLE_ROWS = 50
_NO_ROW = re.compile(r'^(?:"?sep=.*|```\w*)$', re.MULTILINE)  # Excel's hint, and a code fence.


def convert(data: bytes) -> Document:
    text = _NO_ROW.sub("", decode(data))
    if is_binary(text):
        raise UnreadableError(BINARY)
    csv.field_size_limit(MAX_FILE_BYTES)

    def rows(delimiter: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)

    def agreement(delimiter: str) -> int:
        """Count the rows that split into the commonest number of cells. `csv.Sniffer` fails on a title row."""
        widths = Counter(len(row) for row in islice(rows(delimiter), _SAMPLE_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    # A comma comes after the others, as it also stands in decimals.
    return Document([("", sheet(rows(max("\t;,|", key=agreement))))])


def sheet(cells: Iterable[Sequence[str]]) -> str:
    """Return a table without its empty rows and columns. Lone cells above the header are its title and notes."""
    rows = [row for row in cells if any(map(str.strip, row))]
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell.strip()})
    filled = [[" ".join(cell.split()) for cell in row if cell.strip()] for row in rows[:_SAMPLE_ROWS]]
    ends = [max(at for at, cell in enumerate(row) if cell.strip()) for row in rows[:_SAMPLE_ROWS]]
    widest, usual_end = max(map(len, filled), default=0), max(ends[::-1], key=ends.count, default=0)
    header = next((at for at, row in enumerate(filled) if 2 * len(row) > widest and ends[at] >= usual_end), 0)
    above = [f"{'' if at else '# '}{' '.join(row).lstrip('# ')}" for at, row in enumerate(filled[:header])]
    return "\n\n".join([*above, table([row[at] if at < len(row) else "" for at in used] for row in rows[header:])])


def table(rows: Iterable[Sequence[str]]) -> str:
    """Return the rows as Markdown, with the first for a header."""
    lines = []
    for row in rows:
        lines.append("| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |")
        if len(lines) == 1:
            lines.append("|-" * len(row) + "|")
    return "\n".join(lines)
