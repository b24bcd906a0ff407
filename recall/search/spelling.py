"""Finds a question's words in the forms that the stores have: inflected, rightly spelt, or under another name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse, islice

from indexer.catalog import bm25, lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.text import analysis
from indexer.text.analysis import STEM_MARK, fold, split, stems, words
from recall.examples import key_words, substance
from recall.search.legs import Bm25, Depth, keyword_index
from recall.search.passages import Pool
from recall.search.query import Question
from recall.stores.workspace import OpenStore

# Where a word is in the store as it was typed, its other forms count for less.
_OTHER_FORM_WEIGHT = 0.5
# Short words lie close together: "pasta" is a slip away from "paste", and "Marta" from "Maria".
_MIN_LETTERS, _MIN_NAME_LETTERS, _MAX_LETTERS = 6, 8, 24
# In a sentence, whose other words can find the answer, it takes this many before more than a stumble is assumed.
_MIN_SENTENCE_LETTERS = 9
# People cut words short in a few keywords. In a sentence, "cook" is a whole word and no start of "cookie".
_MIN_PREFIX_LETTERS, _MAX_KEYWORDS = 4, 3
# More unknown words than this, and the question is about something else, or in another language.
_MAX_UNKNOWN = 3
_MAX_COMPLETIONS, _MAX_PASSAGES = 20, 30
_KEYBOARDS = (("qwertyuiop", "asdfghjkl", "zxcvbnm"), ("йцукенгшщзх", "фывапролджэ", "ячсмитьбю"))
_SOUND_ALIKE = ("aeiouy", "csz", "ck", "аоеия")

_MOST_MISSING = 4
_MAX_NAME_WORDS = 4
_WORD = re.compile(r"[^\s,;:?!\"()]+")
_POSSESSIVE = re.compile(r"(?:['’]s)?\.?$")


def with_spellings(question: Question, open_stores: list[OpenStore], where: Filter) -> tuple[Question, dict[str, str]]:
    """Return the question with the stores' forms of its words, and for each slip the word as a memory has it.

    A correction comes only from a memory that `where` admits, so it shows nothing that the search could not.
    """
    catalogs = [open_store.catalog for open_store in open_stores]
    written = split(question.text)
    own_terms = {
        word: analysed.whole[0]
        for word, analysed in zip(written, words(question.text), strict=True)
        if len(analysed.whole) == 1 and analysed.whole[0] in question.terms
    }
    languages = sorted({language for each in open_stores for language in keyword_index(each).languages})
    if question.is_long and not languages:
        return question, {}
    forms = {word: [term for language in languages for term in stems(word, language)] for word in own_terms}
    wanted = {*own_terms.values(), *(term for each in forms.values() for term in each)}
    held = {term for catalog in catalogs for term in bm25.held_terms(catalog, wanted)}
    terms, unknown, other_forms = dict(question.terms), [], set[str]()
    for word, term in own_terms.items():
        # The examples are too short to tell their language, so they know the word and not its stems.
        weight = question.terms[term] * substance(term) * (_OTHER_FORM_WEIGHT if term in held else 1)
        found = dict.fromkeys(filter(held.__contains__, forms[word]), weight)
        terms |= found
        if term in held:
            other_forms.update(found)
        elif found:
            terms.pop(term, None)
            other_forms.update(list(found)[1:])
        elif word.isalpha() and not analysis.is_stop_word(word.lower()):
            unknown.append(word)
    corrections = {}
    for word in unknown if len(unknown) <= _MAX_UNKNOWN and not question.is_long else ():
        if meant := _meant(word, catalogs, where, is_keywords=len(written) <= _MAX_KEYWORDS):
            terms.pop(own_terms[word], None)
            terms.setdefault(_term(meant), question.terms[own_terms[word]])
            corrections[word] = meant
    return replace(question, terms=terms, other_forms=frozenset(other_forms)), corrections


def _meant(word: str, catalogs: list[Database], where: Filter, *, is_keywords: bool) -> str | None:
    """Return the commonest word of the stores that is one slip from `word`, or else that begins with it."""
    typed = fold(word)
    if not word[1:].islower() or len(typed) > _MAX_LETTERS:
        return None  # An acronym, an identifier, or a script without letters to mistype.
    if len(typed) >= (_MIN_LETTERS if word.islower() or is_keywords else _MIN_NAME_LETTERS):
        slips = set(_stumbles(typed))
        if is_keywords or len(typed) >= _MIN_SENTENCE_LETTERS:
            slips.update(_slips(typed))
        guesses = set(analysis.stem(list(slips), analysis.language_by_script(typed)))
        known = (term for catalog in catalogs for term in bm25.held_terms(catalog, guesses, are_guesses=True))
        for term in _commonest(catalogs, known):
            # A stem is no word, and so a guess stands only if some memory spells it out.
            if meant := next((each for each in _spellings(term, catalogs, where) if fold(each) in slips), None):
                return meant
    if is_keywords and len(typed) >= _MIN_PREFIX_LETTERS:
        longer = (term for catalog in catalogs for term in bm25.terms_from(catalog, typed, _MAX_COMPLETIONS))
        for term in _commonest(catalogs, filter(str.isalpha, longer))[:1]:
            return next(_spellings(term, catalogs, where), None)
    return None


def _stumbles(word: str) -> Iterator[str]:
    """Yield `word` with two letters swapped, or with one doubled or undoubled. These seldom make another word."""
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        yield before + after[:1] + letter + after[1:]
        yield before + after if before.endswith(letter) else before + letter * 2 + after


def _slips(word: str) -> Iterator[str]:
    """Yield the words that a slip of the finger or the ear turns into `word`. Its first letter is taken as right."""
    alphabet = next((letters for rows in _KEYBOARDS if word[0] in (letters := "".join(rows))), "")
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        yield from (before + dropped + letter + after for dropped in alphabet)
        yield from (before + meant + after for meant in _mistaken_for(letter))
        if any(letter in beside + _mistaken_for(beside) for beside in before[-1] + after[:1]):
            yield before + after
    yield from (word + dropped for dropped in alphabet)


def _mistaken_for(letter: str) -> str:
    """Return the letters beside this one on a keyboard, and those that sound like it."""
    beside = (row[max(0, at - 1) : at + 2] for rows in _KEYBOARDS for row in rows if (at := row.find(letter)) >= 0)
    return "".join([*beside, *(group for group in _SOUND_ALIKE if letter in group)])


def _spellings(term: str, catalogs: list[Database], where: Filter) -> Iterator[str]:
    """Yield the words for a term in the newest passages that hold it."""
    for catalog in catalogs:
        numbers = bm25.read_postings(catalog, term).chunks[-_MAX_PASSAGES:].tolist()
        owners = bm25.memories_of(catalog, numbers)
        admitted = {facts.number for facts in lookup.admitted(catalog, where, set(owners.values()))}
        for chunk in lookup.chunks(catalog, [each for each in owners if owners[each] in admitted]).values():
            written = dict.fromkeys(split(f"{chunk.heading} {chunk.text}"))
            yield from (word for word in written if word.isalpha() and _term(word) == term)


def _term(word: str) -> str:
    return "".join(term for each in words(word) for term in each.whole)


def _commonest(catalogs: list[Database], terms: Iterable[str]) -> list[str]:
    wanted, holders = set(terms), Counter[str]()
    for catalog in catalogs if wanted else ():
        holders.update(bm25.count_postings(catalog, wanted))
    return sorted(holders, key=lambda term: (-holders[term], term))


def missing_words(open_stores: list[OpenStore], pool: Pool, where: Filter) -> list[str]:
    """Return the request's key words that no memory which passes the filter has, in any form."""
    question, known, *_ = pool.wordings[0]
    in_pool = {term for term, counts in zip(known.terms, known.passage, strict=True) if counts.any()}
    languages = {term[1:].partition(":")[0] for term in question.terms if term.startswith(STEM_MARK)}

    def is_held(word: str) -> bool:
        own = {term for each in words(word) for term in each.whole}
        forms = own.union(*(stems(word, language) for language in languages)) & question.terms.keys()
        # A word that is not among the question's terms was a slip, or a stop word of its language.
        if not forms or not forms.isdisjoint(in_pool | question.date_terms):
            return True
        terms = dict.fromkeys(forms.difference(known.unknown), 1.0)
        keywords = Bm25(open_stores, Question(text=word, now=question.now, terms=terms)) if terms else None
        return any(keywords and keywords.scan(at, terms).best(where, Depth(1)) for at in range(len(open_stores)))

    candidates = [] if question.is_long else key_words(question.text)
    return list(islice(filterfalse(is_held, candidates), _MOST_MISSING))


def with_aliases(question: Question, open_stores: list[OpenStore], where: Filter) -> Question:
    """Return the question with the other names of the people and things that it names."""
    if question.is_long:
        return question
    words = [_POSSESSIVE.sub("", word) for word in _WORD.findall(question.text.casefold())]
    names = {" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _MAX_NAME_WORDS + 1)}
    terms: dict[str, float] = {}
    for open_store in open_stores:
        for entity in (stored.memory for stored in lookup.by_label(open_store.catalog, "alias", names)):
            if entity.status in (where.statuses or (entity.status,)):
                terms |= dict.fromkeys(analysis.count_terms(" ".join((entity.title, *entity.aliases))), 1.0)
    return replace(question, terms=terms | question.terms) if terms else question
