"""A question that uses one name of an entity also looks for its other names."""

import re
from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.text.analysis import count_terms
from recall.search.query import Question
from recall.stores.workspace import OpenStore

_MAX_NAME_WORDS = 4
_WORD = re.compile(r"[^\s,;:?!\"()]+")
_POSSESSIVE = re.compile(r"(?:['’]s)?\.?$")


def with_aliases(question: Question, open_stores: list[OpenStore], where: Filter) -> Question:
    if question.is_long:
        return question
    words = [_POSSESSIVE.sub("", word) for word in _WORD.findall(question.text.casefold())]
    names = {" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _MAX_NAME_WORDS + 1)}
    terms: dict[str, float] = {}
    for open_store in open_stores:
        for entity in (stored.memory for stored in lookup.by_label(open_store.catalog, "alias", names)):
            if entity.status in (where.statuses or (entity.status,)):
                terms |= dict.fromkeys(count_terms(" ".join((entity.title, *entity.aliases))), 1.0)
    return replace(question, terms=terms | question.terms) if terms else question
