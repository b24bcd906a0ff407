"""Finds what an agent needs at the moment that it calls a tool, touches a file or meets a failure.

Nobody asked, and tools are used far more often than prompts are typed. So a memory must name the very file or
quote the very error: being about something similar is not enough.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from difflib import SequenceMatcher

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.memory import RULE, Memory, is_shareable
from indexer.text.headings import section_at
from recall.capture.failures import CUES, failing_lines, is_explained, key_of, stable, telling_words
from recall.context.items import Item, mark_of, passage_item, to_item
from recall.context.listings import Listings
from recall.context.pack import Reader, search_for_agent
from recall.conversations.actions import Action, covers
from recall.memories.forgetting import words_of
from recall.search.passages import Passage
from recall.search.query import Request
from recall.stores.workspace import OpenStore, Workspace, on_snapshot

_CANDIDATES = 20
_MOST_ABOUT_A_FILE, _MOST_ABOUT_A_FAILURE = 5, 2
# Tools such as pip and npm wrap the one line that matters in several of their own.
_LINES_TRIED = 8
# Many folders have a file of such a name, so the name alone does not say which is meant.
_COMMON_NAME = re.compile(r"(?:__init__|index|main|mod|lib|page|route|layout|readme|types|utils?)\.\w+", re.IGNORECASE)
# How a rule's text names a place: "src/generated", "`vendor`", "the migrations folder", "files in dist".
_PLACE = re.compile(
    r"([\w.*-]+/[\w.*/-]*)|`([\w.*-]+)`|([\w.-]+) (?:folder|director)|\b(?:in|under|inside) ([\w.-]+)(?![\w./-]*/)",
)
_QUOTATION = re.compile(r"`([^`\n]+)`|[\"“]([^\"”\n]+)[\"”]")
_FAILURE_CATEGORIES = ("failure", "gotcha", "lesson", "learning")
_LEAST_QUOTED_WORDS = 3
_LEAST_EXPLAINING_WORDS = 3


def stopping(workspace: Workspace, action: Action, told: set[str]) -> list[Item]:
    """Return the approved rules that an action matches, unless they have stopped the same before."""
    items, before = [], frozenset(told)
    for open_store, rule in _listed(workspace, Filter(categories=(RULE,), valid_at=datetime.now(UTC))):
        trust, layout = open_store.store.trust, open_store.store.layout
        hits = action.matches(trust.patterns.get(rule.id, {}), layout) if trust.approves(rule) else []
        if marks := {mark_of(f"stopped {rule.id} {hit}") for hit in hits} - before:
            item = to_item(open_store, rule, "rule")
            items.append(item if is_shareable(rule) else replace(item, text="This rule is private. Ask the user."))
            told.update(marks)
    return items


def about_files(workspace: Workspace, paths: Sequence[str], reader: Reader, now: datetime) -> list[Item]:
    """Return the rules on these files, once more even if the orientation had them, and then what else is known."""
    where = Filter(categories=(RULE, "preference"), valid_at=now, shareable=True, outside_files=reader.loaded)
    governing = (pair for pair in _listed(workspace, where) if any(_governs(pair[1], path) for path in paths))
    rules = [to_item(open_store, rule, "file") for open_store, rule in governing]
    for rule in rules:
        if (touched := mark_of(f"touched {rule.id}")) not in reader.told:
            reader.told.difference_update([rule.mark, f"listed {rule.mark}"])
            reader.told.add(touched)
    return rules + [item for path in paths for item in _about_file(workspace, path, reader, now)]


@on_snapshot
def _listed(stores: list[OpenStore], *filters: Filter) -> list[tuple[OpenStore, Memory]]:
    return [(each, it.memory) for where in filters for each in stores for it in lookup.listing(each.catalog, where)]


def _governs(rule: Memory, path: str) -> bool:
    """Return whether a rule's patterns cover a file, or its text names a folder that the file is in."""
    places = ("".join(groups).removeprefix("./").rstrip(".") for groups in _PLACE.findall(rule.text))
    return any(covers(glob, path) for glob in (*rule.files, *(f"**/{place}" for place in places if place)))


def _about_file(workspace: Workspace, path: str, reader: Reader, now: datetime) -> list[Item]:
    """Return the memories that list the file or a folder above it, and then those that name it."""
    reader = replace(reader, loaded=(*reader.loaded, path))  # The agent has just read what the file itself says.
    name = posixpath.basename(path)
    listed = workspace.read("all", lambda stores: Listings(stores, now, reader.loaded, reader.only).about(path))
    items = [item for item in listed if posixpath.basename(item.path) != name]
    items += [passage_item(each, "file") for each in _search(workspace, name, reader, now) if _names(each.text, path)]
    return items[:_MOST_ABOUT_A_FILE]


def about_failure(workspace: Workspace, output: str, reader: Reader, now: datetime) -> list[Item]:
    """Return the recorded failure with its cause or fix, or else the notes that quote the error and say more."""
    lines = failing_lines(workspace.nearest_store.redactor.text(output), _LINES_TRIED)
    filters = [Filter(key=key_of(line), valid_at=now, shareable=True) for line in lines]
    recorded = _listed(workspace, *filters) if filters else []
    items = [to_item(open_store, memory, "failure") for open_store, memory in recorded if is_explained(memory)]
    for line in lines:
        items = items or _quoting(workspace, words_of(CUES["incidental"].sub(" ", stable(line))), reader, now)
    return items[:_MOST_ABOUT_A_FAILURE]


def _names(text: str, path: str) -> bool:
    """Return whether the text has the path or an end of it, and not the same name in another folder."""
    name = posixpath.basename(path)
    if name.isalnum():  # A bare word, such as "build", is seldom meant as a file.
        return "/" in path and path in text
    written = re.findall(rf"(?<![\w./\\-])(?:[\w.-]*[/\\])*{re.escape(name)}(?![\w-]|\.\w)", text)
    ends = (each.replace("\\", "/").lstrip("./") if each != name else name for each in written)
    return any(
        f"/{end}".endswith(f"/{path}") or (f"/{path}".endswith(f"/{end}") and not _COMMON_NAME.fullmatch(end))
        for end in ends
    )


def _quoting(workspace: Workspace, error: Sequence[str], reader: Reader, now: datetime) -> list[Item]:
    """Return the sections that have every telling word of an error, or give a part of it in quotation marks."""
    if not (telling := telling_words(error)):
        return []

    def explains(found: Passage, section: str) -> bool:
        words = words_of(found.text)
        quoted = SequenceMatcher(None, error, words, autojunk=False).find_longest_match().size
        is_of_a_failure = len(telling) > 1 and found.memory.category in _FAILURE_CATEGORIES
        is_about_it = is_of_a_failure or quoted >= min(_LEAST_QUOTED_WORDS, len(error))
        says_more = len(set(words_of(section)).difference(error)) >= _LEAST_EXPLAINING_WORDS
        return says_more and ((telling.issubset(words) and is_about_it) or _cites(found, error))

    items = []
    for each in _search(workspace, " ".join(error), reader, now):
        item, section = passage_item(each, "failure"), section_at(each.memory, each.line)
        if explains(each, section.text):
            # The fix may stand in the passage after the error. Of a long section, the start would be shown.
            is_whole = item.section == "rule" or len(section.text) > 3 * len(item.text)
            items.append(item if is_whole else replace(item, text=section.text, line=section.line))
    return items


def _cites(found: Passage, error: Sequence[str]) -> bool:
    """Return whether a note on some trouble quotes a run of the error's words. Other notes quote commands."""
    if found.memory.category not in _FAILURE_CATEGORIES and not CUES["trouble"].search(found.text):
        return False
    quotations = (words_of(code or speech) for code, speech in _QUOTATION.findall(found.text))
    telling = (words for words in quotations if len(telling_words(words)) >= _LEAST_QUOTED_WORDS)
    return any(f" {' '.join(words)} " in f" {' '.join(error)} " for words in telling)


def _search(workspace: Workspace, query: str, reader: Reader, now: datetime) -> list[Passage]:
    """Search by keyword. A conversation's turns are left out, as they name files and errors only in passing."""
    where = Filter(valid_at=now, outside_files=reader.loaded)
    found = search_for_agent(workspace, Request(query=query, where=where, limit=_CANDIDATES, mode="keyword", now=now))
    return [each for each in found if each.memory.category != "message"]
