"""Takes out of a text what nobody reads: encoded data, the padding of tables, and long rules.

Every line keeps its number.
"""

import re

OMITTED = "…"

_DATA_URI = re.compile(r"(?<=data:)([\w.+-]+/[\w.+-]+)(?:;[\w=.-]+){0,3},[^\s)\"'>]{60,}")
_QUERY = re.compile(r"(?<=[\w/][?#])(?=[\w.-]{1,40}=)(?:[\w%&=+.,;:/~*!@$'-]|\([^\s()]*+\)){300,}", re.ASCII)
# Longer than any hash, id or path that a person would search for.
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{200,}={0,2}")
# Base64 as mail and PEM wrap it, with its short last line.
_WRAPPED = re.compile(r"^(?:[ \t]*+[A-Za-z0-9+/]{60,}\r?\n){3,}(?:[ \t]*+[A-Za-z0-9+/]+={0,2}\r?$)?", re.MULTILINE)
_CLASS_CHANGE = re.compile(r"[a-z][A-Z0-9]|[0-9][A-Za-z]|AAAA|0000")
_MIN_CHANGES = 0.1  # For each character. Base64 has about 0.35, and long identifiers or paths far fewer.

_DRAWN_LINE = re.compile(r"^(?:[ \t>]*+\|.*|.*[\u2500-\u257f].*|[ \t>]*+[-=_*+|: ]{8,}+)$", re.MULTILINE)
_RULER = re.compile(r"[ \t>]*\|[-|: \t]+")
_RUN = re.compile(r"([-=_*\u2500-\u257f])\1{3,}")
_PADDING = re.compile(r"(?<=\S)[ \t]{2,}")


def condensed(text: str) -> str:
    return _DRAWN_LINE.sub(_squeezed, without_blobs(text))


def without_blobs(text: str) -> str:
    text = _DATA_URI.sub(rf"\1{OMITTED}", text)
    text = _QUERY.sub(OMITTED, text)
    text = _WRAPPED.sub(lambda match: match[0] if match[0].islower() else _omitted(match), text)  # Or hashes.
    return _ENCODED.sub(_omitted, text)


def _omitted(match: re.Match[str]) -> str:
    sample = match[0][:1000]
    if len(_CLASS_CHANGE.findall(sample)) < _MIN_CHANGES * len(sample):
        return match[0]
    return OMITTED + "\n" * match[0].count("\n")


def _squeezed(match: re.Match[str]) -> str:
    line = match[0]
    if "-" in line and _RULER.fullmatch(line):
        return re.sub(r"(?<=\|)[-: \t]+", "-", line.rstrip())
    return _PADDING.sub(" ", _RUN.sub(r"\1\1\1", line))
