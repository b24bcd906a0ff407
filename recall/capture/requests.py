"""Finds what a person's own prompt asks to be remembered or forgotten, and the rules that it states."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.text import lazy_regex

_WORDING: dict[str, str] = tomllib.loads((Path(__file__).parents[1] / "data/requests.toml").read_text("utf-8"))
_MIN_BYTES = 8
_MAX_CHARS = 50_000  # Every prompt is searched for a cue, and a longer one is a pasted document.
_ITEM = lazy_regex(r"\s*(?:[-*•]|\d+[.)])\s+")


class Request(NamedTuple):
    text: str
    """In the person's words, without those that ask for it."""
    kind: Literal["remember", "rule", "forget", "no longer"]
    """A "rule" was only stated. Nobody asked for it to be remembered."""


@cache
def wording(name: str) -> re.Pattern[str]:
    """Return a pattern of `data/requests.toml`. Some are slow to compile, so each waits until it is needed."""

    def expanded(name: str) -> str:
        return re.sub(r"\{([a-z]+)\}", lambda other: expanded(other[1]), re.sub(r"\n *", "", _WORDING[name]))

    return re.compile(expanded(name), re.IGNORECASE | re.DOTALL)


def has_cue(prompt: str) -> bool:
    """Return whether the prompt may hold a request or a reply at all. It is quick, and most prompts do not."""
    return bool(wording("cue").search(prompt[:_MAX_CHARS].replace("’", "'")))


def states_a_rule(sentence: str) -> bool:
    """Return whether a sentence says how things are always or never to be done."""
    return not sentence.endswith(("?", "？", ":")) and bool(wording("rule").match(sentence.replace("’", "'")))


def asked_to_remember(prompt: str) -> list[str]:
    return [each.text for each in requests_in(prompt) if each.kind == "remember"]


def requests_in(prompt: str) -> list[Request]:
    """Return each request with the sentences that go on from it. A doubtful one is passed over."""
    if not has_cue(prompt):
        return []
    from recall.capture.prose import QUOTATION, typed_sentences

    def is_own(sentence: str) -> bool:
        return any(wording(name).match(sentence) for name in ("before", "heading", "rule"))

    typed, found, previous = list(typed_sentences(prompt.replace("’", "'"), is_own)), list[Request](), ""
    for at, (sentence, below) in enumerate(typed):
        rest = [each for each, lines in typed[at + 1 :] if lines is below]
        is_cued = wording("remembering").search(QUOTATION.sub("", sentence))
        facts = [fact.strip(" ,，、;\0") for fact in _asked(sentence, previous, rest, below)] if is_cued else []
        found += [ending for each in facts or [sentence] for ending in _endings(each)]
        found += [Request(fact, "remember") for fact in facts]
        if not facts and states_a_rule(bare := _without_bullet(sentence)):
            found.append(Request(_continued(bare, rest), "rule"))
        previous = sentence
    found = [each for each in dict.fromkeys(found) if _says_something(each.text)]
    return [each for each in found if not any(_holds(other, each) for other in found)]


def _endings(sentence: str) -> Iterator[Request]:
    if (found := wording("forget").fullmatch(sentence)) and not wording("pointing").search(sentence):
        yield Request(found["fact"], "forget")
    elif found := wording("no_longer").fullmatch(sentence):
        yield Request("".join(filter(None, found.groups())), "no longer")


def _holds(whole: Request, part: Request) -> bool:
    """Return whether one thing to keep has another in it, as a sentence that goes on from it."""
    is_more = (whole.kind == "remember", len(whole.text)) > (part.kind == "remember", len(part.text))
    return {whole.kind, part.kind} <= {"remember", "rule"} and part.text in whole.text and is_more


def _says_something(fact: str) -> bool:
    return len(re.sub(r"\[(?:PRIVATE|REDACTED)[^\]]*\]", "", fact).encode("utf-8", "replace")) >= _MIN_BYTES


def _asked(sentence: str, previous: str, rest: list[str], below: list[str]) -> list[str]:
    """`rest` holds the later sentences of the same line, and `below` the later lines."""

    def passage(*start: str) -> list[str]:
        text = " ".join([*start, *takewhile(lambda each: not wording("turns").match(each), rest)]).strip()
        return [text] if text else _listed(below)

    is_question = sentence.endswith(("?", "？"))
    if found := wording("before").fullmatch(sentence):
        if not (fact := found["fact"].rstrip("?")):
            return _listed(below)
        opening = sentence[: found.start("fact") + 40]
        if (found["polite"] or not is_question) and not wording("pointing").search(opening):
            return passage(fact) if found["this"] else [_continued(fact, rest)]
    elif (found := wording("after").fullmatch(sentence)) and not previous.endswith(("?", "？")):
        return [fact] if (fact := found["fact"] or previous) else passage()
    elif (found := wording("heading").fullmatch(sentence)) and not is_question and (parts := passage(found["fact"])):
        return [f"{found['subject'][0].upper()}{found['subject'][1:]}: {'; '.join(parts)}"]
    return []


def _continued(first: str, rest: Sequence[str]) -> str:
    """Add the sentences that stay on its subject."""
    words = set(re.findall(r"\w{5,}", first.casefold()))

    def goes_on(sentence: str) -> bool:
        shares_a_word = not words.isdisjoint(re.findall(r"\w{5,}", sentence.casefold()))
        if states_a_rule(sentence):
            return states_a_rule(first) or shares_a_word
        is_linked = wording("goes_on").match(sentence) or (wording("describes").match(sentence) and shares_a_word)
        return bool(is_linked) and not wording("turns").match(sentence)

    return " ".join([first, *takewhile(goes_on, rest)])


def _listed(lines: list[str]) -> list[str]:
    """Return the items of the list that follows "remember:", or else the next line. Numbered steps are one thing."""
    items = list(takewhile(_ITEM.match, lines))
    if items and items[0].lstrip()[0].isdigit():
        return ["\n".join(items)]
    return list(map(_without_bullet, items)) or lines[:1]


def _without_bullet(line: str) -> str:
    return line[found.end() :] if (found := _ITEM.match(line)) else line
