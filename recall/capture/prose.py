"""Separates a speaker's own words from what was pasted, quoted or printed by a tool."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from indexer.readers.conversations.parser import spoken

FORGOTTEN = "[FORGOTTEN"
"""How a mask begins in a turn that quotes something forgotten."""
ASSISTANTS = ("assistant", "ai", "claude")
# A turn longer than this is a pasted document, and a hook has no time for the rest.
MAX_TURN_CHARS = 200_000
# Few people type more than this. Of a longer prompt, only the first line is taken as typed.
TYPED_CHARS = 1500

_FENCED = re.compile(r"^[ \t]*(```|~~~|\"\"\").*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
# What `recall search`, `get` and `list` print, JSON, markup, quotations, headings and tables.
_PRINTED = re.compile(
    r"^\d+\. .* \([^()\n]*(?: ago|just now|dated [\d-]+)[^()\n]*\)(?:\n {3}.*)*"
    r"|^.*\b\d{8}-[0-9a-f]{8}\b.*|^[ \t]*(?:[>|{]|<\w|#+ |\"\w+\": ).*",
    re.MULTILINE,
)
# `recall get` prints the text first, so nothing before these lines is known to be the speaker's own.
_FACTS_OF_GET = re.compile(r"^id {4,}\S.*\ncategory {4,}\S.*(?:\n(?:[a-z][a-z ]{11}| {12}) \S.*)*", re.MULTILINE)
_WRAPPED = re.compile(r"(?<=[\w,])\n[ \t]*(?=[a-z])(?!\w+:|remember\b)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bz\.B\.)(?<!^\d\.)\s+|(?<=[。！？])")

# Text whose start and end are marked: an element, a comment, a quotation by lines, or an indented block.
_ENCLOSED = re.compile(
    r"^<([A-Za-z][\w-]*+)[^<>\n]*>.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|/\*\s.*?(?:\*/|\Z)|^(?: {4}|\t| *>)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
QUOTATION = re.compile(
    r"\"[^\"]*\"|“[^”]*”|«[^»]*»|„[^“”]*[“”]|「[^」]*」|`[^`]*`|(?<!\w)'[^']*'(?!\w)|<(\w+)>.*?</\1>"
)
_END_OF_PASTE = "\0"
_HELD_SPACE, _HELD_STOP = "\ue000", "\ue001"
_RELEASE = str.maketrans({_HELD_SPACE: " ", _HELD_STOP: "。"})
# Unmarked text of others follows a colon or a request to work on it, or starts as a document, a mail or a log does.
_INTRODUCTION = re.compile(
    r":(?:\s|$)|：|^(?:[-=_]{3}|#|//|\$ |[\[{|]|\d\d[:/\d-]{3}|(?:hi|hello|dear) \w+,)"
    r"|\b(?:summari[sz]e|translate|proofread|rewrite|reply to|pasted?|the following|below|here(?:'s| is| are)"
    r"|says|said|wrote)\b",
    re.IGNORECASE,
)


def own_words(text: str) -> str:
    """Return a turn without code, quotations, injected context and Recall's own output."""
    text = _FENCED.sub("\n", spoken(text[:MAX_TURN_CHARS]))
    return _WRAPPED.sub(" ", _PRINTED.sub("", _FACTS_OF_GET.split(text)[-1])).replace("**", "")


def split_sentences(text: str) -> list[str]:
    return [sentence for line in text.split("\n") for piece in _SENTENCE_END.split(line) if (sentence := piece.strip())]


def typed_sentences(prompt: str, is_own: Callable[[str], object]) -> Iterator[tuple[str, list[str]]]:
    """Yield the sentences of a prompt that show no sign of having been pasted, each with the lines below it.

    A sentence for which `is_own` holds does not count as the introduction of pasted text.
    """
    text = spoken(prompt[:MAX_TURN_CHARS])
    text = _ENCLOSED.sub(f"\n{_END_OF_PASTE}\n", _FENCED.sub(f"\n{_END_OF_PASTE}\n", text))
    if len(text) > TYPED_CHARS:
        text = text.partition("\n")[0] if 0 <= text.find("\n") <= TYPED_CHARS else ""
    # Line breaks and full stops within a quotation must not start a sentence.
    text = QUOTATION.sub(lambda found: re.sub(r"\s", _HELD_SPACE, found[0]).replace("。", _HELD_STOP), text)
    lines = [line for line in _WRAPPED.sub(" ", text).split("\n") if line.strip()]
    for number, line in enumerate(lines):
        below = [each.translate(_RELEASE) for each in takewhile(_END_OF_PASTE.__ne__, lines[number + 1 :])]
        for sentence in (each.translate(_RELEASE) for each in split_sentences(line)):
            yield sentence, below
            bare = QUOTATION.sub(_END_OF_PASTE, sentence).rstrip(".")
            is_marked = bare.endswith(_END_OF_PASTE) or (line.rstrip().endswith(sentence) and not below)
            if _INTRODUCTION.search(bare) and not is_marked and not is_own(sentence):
                return
