"""PDF, office files, web pages, e-mail and tables. Each format's module turns a file's bytes into a `Document`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

ENCRYPTED = "it is encrypted; save a copy without a password"
DAMAGED = "it is damaged, or not what its extension says; open it and save it again"


class Document(NamedTuple):
    parts: list[tuple[str, str]]
    """The Markdown of each page, slide or sheet, after its name. A document that has no such parts has one, unnamed."""
    title: str = ""
    date: str = ""
    author: str = ""
    warnings: Sequence[str] = ()
