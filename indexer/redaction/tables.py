"""Secrets in a column of a Markdown, CSV or tab-separated table."""

import re
from collections.abc import Iterator

from indexer.redaction.names import CREDENTIAL_WORD, holds, is_secret
from indexer.redaction.rule import Match, Rule, Span, text_of

_PADDING = b' *`"\r'
_RULED = rb"[ +=-]{3,}\r?"
_TITLE = r"[\w-]+(?: \w+){0,2}"


def _in_columns(match: Match) -> Iterator[Span]:
    """The cells below each heading that names a credential."""
    data, header, end = match.string, match[0], match.end()
    bar = max((b"|", b"\t", b","), key=header.count)
    # A line that ends in a comma is an item of a list in code.
    if bar == b"," and header.rstrip().endswith(bar):
        return
    # Jira and Confluence double the bars of a heading.
    header = header.replace(b"||", b"|") if header.startswith(b"||") else header
    titles = [text_of(cell.strip(_PADDING)) for cell in header.split(bar)]
    columns = {index: title for index, title in enumerate(titles) if re.fullmatch(_TITLE, title) and holds(title)}
    while columns and end < len(data):
        start, end = end + 1, _line_end(data, end + 1)
        cells = data[start:end].split(bar)
        if len(cells) != len(titles) and not re.fullmatch(_RULED, data[start:end]):
            return
        # An empty span moves the search on, so that each row is read a bounded number of times.
        yield start, start
        for index, cell in enumerate(cells):
            value = cell.strip(_PADDING)
            if index in columns and is_secret(columns[index], text_of(value), literal=False):
                begin = start + cell.index(value)
                yield begin, begin + len(value)
            start += len(cell) + 1


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start)
    return end if end >= 0 else len(data)


TABLE = Rule(
    "secret",
    CREDENTIAL_WORD,
    rf"(?m)^[^\n]*(?:[|,\t][^\n]*{CREDENTIAL_WORD}|{CREDENTIAL_WORD}[^\n]*[|,\t])[^\n]*$",
    _in_columns,
)
