"""Finds the periods of time that a text names, in the nine languages of `data/dates.toml`.

The words around each word for time become tokens, whose kinds are letters. Rules, which are regular expressions over
those letters, then join the tokens into periods. All arithmetic goes by the wall clock, so days begin at midnight.
"""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple


class Period(NamedTuple):
    """From `start` up to, but without, `end`. None is an open end."""

    start: datetime | None
    end: datetime | None


class Dates(NamedTuple):
    periods: list[Period]
    rest: str
    """The text without the words that named the periods."""


def find_dates(text: str, now: datetime) -> Dates:
    """Return the periods that a question names, in its order. Days begin at midnight in the time zone of `now`."""
    dates = _read(text, now, is_memory=False)
    if not dates:
        return Dates([], text)
    starts, ends = [0, *(date.end for date in dates)], [*(date.start for date in dates), len(text)]
    rest = " ".join(filter(None, (text[start:end].strip(" ") for start, end in zip(starts, ends, strict=True))))
    return Dates(list(dict.fromkeys(Period(*date.value) for date in dates)), rest)


def named_periods(text: str, written: datetime) -> list[Period]:
    """Return the periods that a memory names, counted from the day it was written, in the time zone of `written`.

    None has an open end: "due by Friday" names Friday.
    """
    return list(dict.fromkeys(Period(*date.value) for date in _read(text, written, is_memory=True)))


def _read(text: str, now: datetime, is_memory: bool) -> list["_Token"]:
    """Return a token for each period, in the text's order. Of two that overlap, the longer reading wins."""
    folded = text.translate(_FOLDS)
    phrases, dates, taken = _phrases(text, folded), list[_Token](), set[int]()
    found = [date for language, tokens in phrases for date in _join(tokens, _Match(folded, language, now, is_memory))]
    for date in sorted(found, key=lambda date: date.start - date.end):
        if taken.isdisjoint(places := range(date.start, date.end)):
            taken.update(places)
            dates.append(date)
    return sorted(dates, key=lambda date: date.start)


# Words

# Each kind of the data, with its letter and its values. What counts back from today is positive.
_KINDS: dict[str, tuple[str, Sequence[object]]] = {
    "month": ("M", range(1, 13)),
    "short month": ("m", range(1, 13)),
    "weekday": ("W", [(day, 1) for day in range(7)]),  # The first day, and the number of days.
    "weekend": ("w", [(5, 2)]),
    "season": ("s", [(3, 3), (6, 3), (9, 3), (12, 3)]),  # The first month, and the number of months.
    "quarter": ("s", [(1, 3), (4, 3), (7, 3), (10, 3), (1, 6), (7, 6)]),  # And then the two halves of a year.
    "days back": ("R", range(4)),  # Today, yesterday and so on.
    "days ahead": ("R", [-1, -2, -3]),
    "count": ("k", range(1, 13)),
    "few": ("z", [3]),
    "numeral": ("n", range(1, 100)),
    "ordinal": ("o", range(1, 5)),
    "ordinal prefix": ("#", [None]),
    "day": ("d", [1]),
    "unit": ("u", [7, 30, 365]),  # A week, a month and a year, in days.
    "half": ("h", [None]),
    "duration": ("A", [(2, 1), (3, 1), (1, 7), (2, 7), (6, 30)]),  # How many, and of which unit.
    "day mark": ("g", [None]),
    "month mark": ("j", [30]),
    "this, last": ("L", [0, 1, 2]),  # And the one before last.
    "next": ("L", [-1, -2]),
    "last, either side": ("l", [1]),
    "next, either side": ("l", [-1]),
    "past": ("P", [1, 3]),  # How many units it means when no number follows.
    "coming": ("P", [-1, -3]),
    "early, mid, late": ("p", range(3)),
    "ago": ("-", [None]),
    "ago or before": ("v", [None]),
    "hence": ("+", [None]),
    "in": ("i", [False]),
    "in or hence": ("i", [True]),
    "of": ("f", [None]),
    "from": ("F", [None]),
    "between": ("B", [None]),
    "to": ("t", [None]),
    "and": ("&", [None]),
    "before": ("<", [None]),
    "after": (">", [None]),
    "since": ("S", [None]),
    "until": ("U", [None]),
    "by": ("b", [None]),
    "every": ("x", [None]),
    "filler": ("_", [None]),
    "common": ("c", [None]),  # Common words, which tell the language and can follow a date.
    "never": (".", [None]),  # Words that hold a word for time, and have nothing to do with it.
}
_TIME_KINDS = "MmWwsRduAj"  # Every date holds one of these, or a year.
_SCRIPTS = {"cyrillic": ("а", "я"), "han": ("\u3040", "\u9fff"), "hangul": ("\uac00", "\ud7af")}
# A word with whatever makes it a name in code, a quotation, or any other character.
_PIECE = re.compile(r"""([0-9a-zа-я_]+(?:(?:[./:]|-(?=\d)|(?<=\d)-)[0-9a-zа-я_]+)*|`[^`]*`|"[^"]*"|\S)""")
_LONGEST_PHRASE = 4  # In pieces.
_HAN_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_MARKS = {",": ",", "-": "t", "–": "t", "—": "t", "~": "t", "〜": "t"}


class _Folds(dict[int, str]):
    """Drops case, accents and width, one character for one, so that places in the text stay as they were."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        plain = unicodedata.normalize("NFKD", letter)[0] if code < 0x500 or code > 0xFF00 else letter
        self[code] = plain.lower()[0]
        return self[code]


_FOLDS = _Folds(str.maketrans({"’": "'", "“": '"', "”": '"'}))


class _Language:
    """A table of the data. Most questions name no time, and need only its `time_words`."""

    def __init__(self, code: str, table: dict[str, str]) -> None:
        self.table, self.script, self.is_english = table, table["script"], code == "en"
        self.year_first = self.script in ("han", "hangul")  # There "before" also follows its date.
        self.ordinals, self.names, self.doubtful = (
            table.get(key, "").translate(_FOLDS).split() for key in ("ordinals", "names", "doubtful")
        )

    def _lines(self) -> Iterator[tuple[str, Sequence[object], str]]:
        """Yield the letter, the values and the phrases of each kind."""
        for line in self.table["words"].replace("\n ", "").splitlines():
            name, _, phrases = line.partition(":")
            yield *_KINDS[name], phrases

    @cached_property
    def time_words(self) -> set[str]:
        """The longest piece of each phrase that a date can be built on."""
        listed = ",".join(phrases for kind, _, phrases in self._lines() if kind in _TIME_KINDS)
        phrases = set(map(str.strip, listed.translate(_FOLDS).replace(";", ",").split(","))) - {""}
        words = set() if self.year_first else set(filter(str.isalpha, phrases))
        return words | {max(reversed(_PIECE.findall(phrase)), key=len) for phrase in phrases - words}

    @cached_property
    def lexicon(self) -> dict[str, tuple[str, object]]:
        """The kind and the value of each phrase."""
        weak = self.names + self.doubtful
        return {
            phrase: (kind.lower() if kind in "MW" and phrase in weak else kind, value)
            for kind, values, phrases in self._lines()
            for value, synonyms in zip(values, phrases.translate(_FOLDS).split(";"), strict=False)
            for phrase in filter(None, map(str.strip, synonyms.split(",")))
        }

    @cached_property
    def pieces(self) -> set[str]:
        """All that can be part of a date, but for digits."""
        phrases = " ".join(phrase for phrase, (kind, _) in self.lexicon.items() if kind != "c")
        return {*_PIECE.findall(phrases), *_MARKS, ".", "〇", "零"}

    @cached_property
    def telling(self) -> set[str]:
        """The words that count towards a text being in this language."""
        return set(filter(str.isalpha, _PIECE.findall(" ".join(self.lexicon)))) - {*self.doubtful}

    @cached_property
    def tenses(self) -> re.Pattern[str]:
        edge = "" if self.year_first else r"\b"
        ahead, behind = (self.table[key].translate(_FOLDS) for key in ("ahead", "behind"))
        return re.compile(f"{edge}(?:({ahead})|({behind})){edge}")


@cache
def _languages() -> dict[str, list[_Language]]:
    """Return the languages of each script."""
    by_script: dict[str, list[_Language]] = {}
    for code, table in tomllib.loads((Path(__file__).parents[1] / "data/dates.toml").read_text("utf-8")).items():
        by_script.setdefault(table["script"], []).append(_Language(code, table))
    return by_script


# Tokens


class _Token(NamedTuple):
    kind: str
    """A letter of `_KINDS`; n, o, y or N for a number, an ordinal, a year or a date in digits; or ? for a word."""
    value: Any
    start: int
    end: int
    ends_phrase: bool = True
    """No word follows that this one might describe, as "2000" does in "2000 steps"."""


def _phrases(text: str, folded: str) -> Iterator[tuple[_Language, list[_Token]]]:
    """Yield the tokens around each word for time, in each language that the text may be in."""
    parts = _PIECE.split(folded)
    pieces = parts[1::2]
    distinct = set(pieces)
    years = {piece for piece in distinct if "0" <= piece < ":" and (_is_year(piece[:4]) or _is_year(piece[-4:]))}
    for language in _likely_languages(folded, distinct, years):
        edges = list(accumulate(map(len, parts)))
        wanted, known, end = years | (language.time_words & distinct), language.pieces, 0
        for at in [at for at, piece in enumerate(pieces) if piece in wanted]:
            if at < end:
                continue
            start, end = at, at + 1
            while start and (pieces[start - 1] in known or pieces[start - 1][0].isdigit()):
                start -= 1
            while end < len(pieces) and (pieces[end] in known or pieces[end][0].isdigit()):
                end += 1
            # One piece more tells whether the last word ends its phrase.
            spans = [(edges[2 * each], edges[2 * each + 1]) for each in range(start, min(end + 1, len(pieces)))]
            tokens = list(_scan(folded, spans, language))
            if any(token.kind in _TIME_KINDS or token.kind in "yN" for token in tokens):
                yield language, list(_in_context(tokens, text, folded, language))


def _likely_languages(folded: str, pieces: set[str], years: set[str]) -> Iterator[_Language]:
    """Yield English, and the language of each script that knows most of the text, if they find a word for time."""
    letters = set() if folded.isascii() else set(folded)
    others = [script for script, (low, high) in _SCRIPTS.items() if any(low <= each <= high for each in letters)]
    for script in ("latin", *others):
        languages = _languages()[script]
        if timed := [each for each in languages if years or not each.time_words.isdisjoint(pieces)]:
            known = {each: sum(map(len, each.telling & pieces)) for each in languages}
            yield from (each for each in timed if each.is_english or known[each] == max(known.values()))


def _scan(folded: str, pieces: list[tuple[int, int]], language: _Language) -> Iterator[_Token]:
    """Take the longest known phrase at each place."""
    lexicon, taken = language.lexicon, 0
    for at, (start, end) in enumerate(pieces):
        if start < taken:
            continue
        piece = folded[start:end]
        if language.year_first and piece > "~" and _is_year(year := folded[start : start + 4].translate(_HAN_DIGITS)):
            yield _Token("y", int(year), start, taken := start + 4)
            continue
        for _, last in reversed(pieces[at : at + _LONGEST_PHRASE]):
            if known := lexicon.get(folded[start:last].replace("\n", " ")):
                yield _Token(*known, start, taken := last)
                break
        else:
            if "0" <= piece[0] <= "9":
                dotted = "." in language.ordinals and len(piece) <= 2 and folded[end : end + 1] == "."
                yield from _numbers(piece, start, taken := end + dotted, language)
            else:
                yield _Token("?" if piece[0].isalpha() else _MARKS.get(piece, "."), None, start, end)


def _is_year(digits: str) -> bool:
    return len(digits) == 4 and digits.isascii() and digits.isdigit() and digits[:2] in ("19", "20")


def _numbers(piece: str, start: int, end: int, language: _Language) -> list[_Token]:
    digits = piece[: len(piece) - len(piece.lstrip("0123456789"))]
    ending = piece[len(digits) :]
    if _is_year(piece):
        return [_Token("y", int(piece), start, end)]
    if len(digits) <= 3 and (not ending or ending in language.ordinals):
        return [_Token("o" if ending else "n", int(digits), start, end)]
    other = ending[1:]
    if ending[:1] == "-" and other.isdigit() and (len(digits) == len(other) or len(digits + other) == 3):
        dash = start + len(digits)  # "3-5 August", "2023-2024".
        last = _numbers(other, dash + 1, end, language)
        return [*_numbers(digits, start, dash, language), _Token("t", None, dash, dash + 1), *last]
    return [_Token("N" if any(mark in piece for mark in "-./") else "?", piece, start, end)]


def _in_context(tokens: list[_Token], text: str, folded: str, language: _Language) -> Iterator[_Token]:
    """Drop the fillers, and take doubtful words for ordinary ones where what follows them says so."""
    filler: _Token | None = None
    for token, following in zip(tokens, [*tokens[1:], _Token(".", None, len(text), len(text))], strict=True):
        if token.kind == "_":
            filler = filler or token
            continue
        apart = language.script == "hangul" and following.start > token.end
        if following.kind in "?_duk" and not apart:
            token = token._replace(ends_phrase=False)
        if folded[token.start : token.end] in language.doubtful and token.kind != "R":
            # A capital makes "May" a month, and "Spring" a name unless its year follows.
            capital = text[token.start].isupper() and language.is_english
            counts = following.kind in "yf" if token.kind == "s" and capital else token.ends_phrase or capital
            token = token if counts else token._replace(kind="?")
        # An article goes with the word that it belongs to.
        yield token._replace(start=filler.start) if filler else token
        filler = None


# The calendar

_DAY = timedelta(days=1)
_WEEK, _MONTH, _YEAR = 7, 30, 365
_Span = tuple[datetime, datetime]


class _Date(NamedTuple):
    """A day, some months or a year, as far as the text gave it. What it left out is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    months: int = 1

    def in_year(self, year: int) -> "_Date":
        return self._replace(year=self.year or year)

    def span(self, now: datetime) -> _Span:
        """Return the time that it covers; without a year, the latest that has begun."""
        for year in [self.year] if self.year else range(now.year, now.year - 9, -1):
            try:
                start = datetime(year, self.month or 1, self.day or 1, tzinfo=now.tzinfo)
            except ValueError:
                continue  # Not a leap year.
            if self.year or start <= now:
                return start, start + _DAY if self.day else _add_months(start, self.months if self.month else 12)
        raise ValueError(f"There is no such date: {self}")


def _add_months(first: datetime, months: int) -> datetime:
    years, month = divmod(first.month - 1 + months, 12)
    return first.replace(year=first.year + years, month=month + 1)


def _days(start: datetime, count: int) -> _Span:
    return start, start + count * _DAY


def _weekday_from(start: datetime, weekday: int, length: int) -> _Span:
    """Return the first such weekday, or weekend, on or after `start`."""
    return _days(start + (weekday - start.weekday()) % 7 * _DAY, length)


def _weekday_before(end: datetime, weekday: int, length: int) -> _Span:
    """Return the last such weekday, or weekend, that is over by `end`."""
    return _weekday_from(end - (6 + length) * _DAY, weekday, length)


# Rules

# A number near today's year is a year wherever one could stand. "2000" and "2048" are more often amounts.
_YEARS_BACK, _YEARS_AHEAD = 15, 5
# How many days ahead a date without a year may lie: in a sentence about what is coming, and where no word tells.
_REACH_AHEAD, _REACH_OF_MEMORY, _REACH_OF_QUESTION = 300, 182, 31
_SENTENCE_REACH = 120  # In characters, to either side.
_YEAR_FIRST = r"(?P<year>(?:19|20)\d\d)([-/.])(?P<month>\d\d?)(?:\2(?P<day>\d\d?)(?:t\d.*)?)?"
_YEAR_LAST = r"(?P<day>\d\d?)([-/.])(?P<month>\d\d?)\2(?P<year>(?:19|20)\d\d)"


class _Match:
    """The tokens that a rule's pattern matched, and the text and the time that they are read in."""

    def __init__(self, folded: str, language: _Language, now: datetime, is_memory: bool) -> None:
        self.folded, self.language, self.now, self.is_memory = folded, language, now, is_memory
        self.today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        self.tokens: list[_Token] = []
        self.has_since = False  # "Since Monday" looks back, with no verb to say so.

    def all(self, kinds: str) -> list[_Token]:
        return [token for token in self.tokens if token.kind in kinds]

    def value(self, kinds: str, default: Any = None) -> Any:
        """Return the value of the first token of one of these kinds."""
        return next((token.value for token in self.tokens if token.kind in kinds), default)

    def outlook(self) -> int:
        """Return 1 if the sentence is about what is coming, -1 if about what has been, and 0 if it does not tell."""
        at, stop = self.tokens[0].start, r"[.!?]\s|[\n。]"
        before = re.split(stop, self.folded[max(at - _SENTENCE_REACH, 0) : at])[-1]
        after = re.split(stop, self.folded[self.tokens[-1].end :][:_SENTENCE_REACH])[0]
        found = self.language.tenses.findall(f"{before} {after}")
        return any(ahead for ahead, _ in found) - any(behind for _, behind in found) or -self.has_since

    def monday(self, weeks_back: int) -> datetime:
        return self.today - (self.today.weekday() + _WEEK * weeks_back) * _DAY

    def spans(self) -> list[_Span]:
        return [self._place(token.value) if token.kind == "C" else token.value for token in self.all("CD")]

    def _place(self, date: _Date) -> _Span:
        """Return the latest time of that name, or the next if that is over and the sentence may look so far."""
        latest = date.span(self.now)
        if date.year or latest[1] > self.now:
            return latest
        if outlook := self.outlook():
            reach = _REACH_AHEAD if outlook > 0 else 0
        else:
            reach = _REACH_OF_MEMORY if self.is_memory else _REACH_OF_QUESTION if date.day else 0
        return date.span(self.now + reach * _DAY)

    def around(self, day: datetime, direction: int) -> _Span:
        """People round: "three weeks" is good to half a week, and "a few" to one and a half."""
        count, unit = self.value("A") or (self.value("nkz", 1), self.value("du"))
        middle, slack = day + direction * count * unit * _DAY, unit * (3 if self.all("z") else 1) // 2 * _DAY
        return middle - slack, middle + slack + _DAY

    def becomes(self, kind: str, value: object, tokens: Sequence[_Token] = ()) -> list[_Token]:
        """Return one token in place of these, or of all."""
        if isinstance(value, _Date):
            value.span(self.now)  # Raises for 31 February.
        tokens = tokens or self.tokens
        return [_Token(kind, value, tokens[0].start, tokens[-1].end, tokens[-1].ends_phrase)]


# What a rule puts in place of its match: one period, one date, other tokens, or nothing new.
_Made = _Span | _Date | list[_Token] | None
_Rule = Callable[[_Match], _Made]


def _join(tokens: list[_Token], match: _Match) -> list[_Token]:
    """Apply the rules in turn, and return a token for each period, whose value is its start and its end."""
    kinds = "".join(token.kind for token in tokens)
    present, match.has_since = set(kinds), "S" in kinds
    for needs, pattern, rule in _YEAR_FIRST_RULES if match.language.year_first else _DAY_FIRST_RULES:
        if present.isdisjoint(needs):
            continue  # Compiling a pattern costs more than all else here.
        for found in reversed(list(re.finditer(pattern, kinds))):
            match.tokens = tokens[found.start() : found.end()]
            try:
                made = rule(match)
                if isinstance(made, tuple):
                    made = match.becomes("C" if isinstance(made, _Date) else "D", made)
            except (ValueError, OverflowError):
                continue  # No such date; a later rule may still read a part of it.
            tokens[found.start() : found.end()] = made or match.tokens
            kinds = "".join(token.kind for token in tokens)
            present = set(kinds)
    return [token for token in tokens if token.kind in "DO"]


def _digits(match: _Match) -> _Made:
    """2026-03-02, 2026-03, 2.3.2026, and 3/2/2026, which in English has its month first if it can."""
    text = match.value("N")
    found = re.fullmatch(_YEAR_FIRST, text) or re.fullmatch(_YEAR_LAST, text)
    # Versions are numbered 2024.1 and 2024.1.2.
    if not found or (text[4:5] == "." and len(text) != len("2024.01.02")):
        return None
    year, month, day = (int(found[name] or 0) for name in ("year", "month", "day"))
    if found.start("day") == 0 and found[2] != "." and (month > 12 or (match.language.is_english and day <= 12)):
        month, day = day, month
    return _Date(year, month, day) if month else None


def _day_of_month(match: _Match) -> _Made:
    """3 August, and in English August 3rd."""
    in_order = match.language.is_english or match.tokens[0].kind in "no"
    return _Date(0, match.value("Mm"), match.value("no")) if in_order and match.value("no") else None


def _numbered_day(match: _Match) -> _Made:
    """8月3日, and the 18 of 6月18到20号."""
    date, day = match.value("C"), match.value("n")
    return _Date(date.year, date.month, day) if day and date.month and not date.day else None


def _named(token: _Token) -> _Date:
    if token.kind == "s":
        return _Date(month=token.value[0], months=token.value[1])
    return _Date(year=token.value) if token.kind == "y" else _Date(month=token.value)


def _with_year(match: _Match) -> _Made:
    """August 2025, summer of last year, 2025年8月: a date that lacks its year, beside a year."""
    dates: list[_Date] = [token.value if token.kind == "C" else _named(token) for token in match.all("CMmsy")]
    year, date = dates if match.language.year_first else reversed(dates)
    return None if year.month or date.year else date.in_year(year.year)


def _alone(match: _Match) -> _Made:
    """A month, a season or a year by itself, where the pattern found a reason to take it for one."""
    (token,) = match.all("Mmsy")
    if token.kind == "y":
        age = match.now.year - token.value
        if age < -_YEARS_AHEAD or (age > _YEARS_BACK and not token.ends_phrase):
            return None
    return [each._replace(kind="C", value=_named(each)) if each is token else each for each in match.tokens]


def _relative(match: _Match) -> _Made:
    """This week, next month, 去年, la semaine dernière, the week after next."""
    back, unit = match.value("Ll") * (2 if match.all("<>") else 1), match.value("uj")
    if match.all("<>") and not back:
        return None
    if unit == _WEEK:
        return _days(match.monday(back), _WEEK)
    month = _add_months(match.now.replace(day=1), -back)
    return _Date(month.year, month.month) if unit == _MONTH else _Date(match.now.year - back)


def _relative_named(match: _Match) -> _Made:
    """Last August is over, and next August has not begun; this winter is the nearest."""
    date, back, now = _named(match.all("Mms")[0]), match.value("LlP"), match.now
    start, end = date.span(now)
    if back:
        return date.in_year(start.year - back + (back > 0 and end <= now))
    is_winter_past = date.month == 12 and match.outlook() <= 0
    return date.in_year(start.year if end > now or is_winter_past else now.year)


def _other_day(match: _Match) -> _Made:
    """The bare number in "3 to 5 August" and in "August 3 to 5"."""
    date, (number,), tokens = match.value("C"), match.all("no"), match.tokens
    earlier = tokens[0] is number
    if not date.day or not number.value or (number.value < date.day) != earlier:
        return None
    if not (earlier or number.ends_phrase or match.all("todg")):
        return None  # "August 3 and 5 people".
    day = match.becomes("C", date._replace(day=number.value), [number] if earlier else tokens[2:])
    return day + tokens[1:] if earlier else tokens[:2] + day


def _share_year(match: _Match) -> _Made:
    """March and April 2025, 2025年9月和10月. A range may run into the next year."""
    first, last = (token.value for token in match.all("C"))
    if bool(first.year) == bool(last.year):
        return None
    wraps = first.month > last.month > 0 and not match.all("&")
    year = first.year + wraps if first.year else last.year - wraps
    return [each._replace(value=each.value.in_year(year)) if each.kind == "C" else each for each in match.tokens]


def _nth(match: _Match) -> _Made:
    """The first week of August, the last two days of May, the second half of 2025, 三月第一周."""
    ((start, end),), nth = match.spans(), match.value("o")
    if match.value("LlP", 0) < 0:
        return None
    if weekday := match.value("Ww"):
        return _weekday_from(start + (nth - 1) * _WEEK * _DAY, *weekday) if nth else _weekday_before(end, *weekday)
    length = match.value("nkz", 1) * match.value("du", (end - start).days // 2)
    first = start + (nth - 1) * length * _DAY if nth else end - length * _DAY
    return _days(first, length) if start <= first < end else None


def _third(match: _Match) -> _Made:
    """Early August, 8月底. A month's parts begin on its 1st, 11th and 21st."""
    ((start, end),), which = match.spans(), match.value("p")
    length = (end - start).days
    if length < 3:
        return start, end  # "Late yesterday."
    step = (10 if 28 <= length <= 31 else length // 3) * _DAY
    return start + which * step, end if which == 2 else start + (which + 1) * step


def _stretch(match: _Match) -> _Made:
    """The past 10 days, the next two weeks, ces derniers jours, seit drei Wochen."""
    back = match.value("LlP", 1)
    count, unit = match.value("A") or (match.value("nkz") or abs(match.value("P", 0)), match.value("du"))
    if count * unit <= 1 and not match.all("nk"):
        return None  # "The last day" is seldom today.
    return _days(match.today, count * unit + 1) if back < 0 else (match.today - count * unit * _DAY, match.now)


def _ago(match: _Match) -> _Made:
    if match.language.is_english and not match.all("nkzA"):
        return None  # "How many weeks ago?"
    return match.around(match.today, -1)


def _hence(match: _Match) -> _Made:
    """In three days, через неделю, 三天后. Not "we built it in three days", nor "how many commits in a day"."""
    if match.all("+"):
        return match.around(match.today, 1) if match.all("nkzA") or not match.language.is_english else None
    if match.value("i") is False:
        return None  # "For three days".
    is_rate = match.value("k") == 1 and not match.is_memory
    return match.around(match.today, 1) if match.outlook() >= is_rate else None


def _offset(match: _Match) -> _Made:
    """The Monday before 24 July, the week after 3 May, the day after tomorrow."""
    ((start, end),), after = match.spans(), bool(match.all(">"))
    if weekday := match.value("Ww"):
        return _weekday_from(end, *weekday) if after else _weekday_before(start, *weekday)
    if match.all("nkzA"):
        return match.around(end - _DAY, 1) if after else match.around(start, -1)
    return _days(end if after else start - match.value("du") * _DAY, match.value("du"))


def _weekday_of(match: _Match) -> _Made:
    """Tuesday last week, 先週の火曜日; and "Monday, 3 August", where it adds nothing."""
    ((start, end),) = match.spans()
    if end - start == _WEEK * _DAY:
        return _weekday_from(start, *match.value("Ww"))
    return (start, end) if end - start == _DAY else None


def _weekday(match: _Match) -> _Made:
    """On Monday, last Saturday, next Friday, this weekend, 上周三."""
    (day, length), back, today = match.value("Ww"), match.value("LlP"), match.today
    # The 周 of 周三 is the week itself, so 上周三 is in last week even when this week's Wednesday is over.
    if back and match.all("L") and match.language.script == "han":
        return _weekday_from(match.monday(back), day, length)
    if back and back > 0:
        return _weekday_before(today - (back - 1) * _WEEK * _DAY, day, length)
    if back:
        return _weekday_from(today + _DAY - (back + 1) * _WEEK * _DAY, day, length)
    # Where no word tells, a question asks what was, and a memory notes what will be.
    if (match.outlook() or match.is_memory) > 0:
        return _weekday_from(today - (length - 1) * _DAY, day, length)
    return _weekday_from(match.monday(0), day, length) if back == 0 else _weekday_before(today, day, length)


def _range(match: _Match) -> _Made:
    (start, first_end), (last_start, end) = match.spans()
    first, last = (token.value if token.kind == "C" and not token.value.year else None for token in match.all("CD"))
    # Each end was placed by itself, and the two may have fallen into different years or weeks.
    if start >= end and first and last and first <= last:
        end = last.in_year(start.year).span(match.now)[1]
    elif start >= end and first:
        start = first.span(last_start)[0]
    elif start >= end and first_end - start == _DAY:
        end += _WEEK * _DAY
    return (start, end) if start < end else None


def _open(match: _Match) -> _Made:
    """Before and after leave the date out; since, until and by take it in."""
    ((start, end),) = match.spans()
    if match.is_memory:
        return start, end
    if match.all("<vUb"):
        return match.becomes("O", (None, end if match.all("Ub") else start))
    return match.becomes("O", (start if match.all("S") else end, None))


def _day(match: _Match) -> _Made:
    """Today, yesterday, tomorrow."""
    return _days(match.today - match.value("R") * _DAY, 1)


def _year(match: _Match) -> _Made:
    """2025年, 2025 году."""
    return _Date(match.value("y")) if match.value("u") == _YEAR else None


# Each rule has the kinds of which its pattern needs one, the pattern, and what to make of a match. Order matters.
# Rules make three more kinds: C is a `_Date`, D a `_Span`, and O a period with an open end.
_DAY_FIRST_RULES: list[tuple[str, str, _Rule]] = [
    ("x", "x[MmWwsdu]|[MWw]x", lambda match: match.becomes("?", None)),
    ("N", "N", _digits),
    ("R", "R", _day),
    ("Mm", "[no]f?[Mm]", _day_of_month),
    ("Mm", "[Mm][no](?![duWwh])", _day_of_month),
    ("no", "[no][tU&i]C|C[tU&][no](?![du])", _other_day),
    ("y", "yu", _year),
    ("Ll", "(?<![nkz])(?:[Ll]u(?!f|i?[MmsC])|ul|u[<>]L(?![?nkzduMmWws]))", _relative),
    ("yC", "[CMms][,f]?[yC]", _with_year),
    ("Mms", "[LlP][Mms]|[Mms]l", _relative_named),
    ("Mmsy", "(?:[iFB<>vSU]|[puhdWw]f|p)[msy](?![du]|t[n?])|M", _alone),
    ("msy", "[msy][tU&]C", _alone),
    ("msy", "C[t&][msy]", _alone),
    ("C", "C[tU&]C", _share_year),
    ("oLlP", "i?[oLlP][nkz]?[duhWw][fi]?C", _nth),
    ("p", "i?p[fFi]?[CD]", _third),
    ("-v", "(?:[nkz]?[du]|A)-|[-v](?:[nkz][du]|A)-?", _ago),
    ("<>v", "i?(?:[nkz]?[du]|[AWw])[<>v][CD]", _offset),
    ("LlPS", "(?:[nk]?P[nkz]?[du]|[LlS][nkz][du]|[PS]A)(?!f)", _stretch),
    ("duA", r"i?(?:[nkz][du]|A)\+|\+(?:[nkz]?[du]|A)|i(?:[nkz][du]|A)(?!f)", _hence),
    ("Ww", "[Ww][,fi]?[CD]|Di?[Ww]", _weekday_of),
    ("Ww", "[LlP][Ww](?!f)|[Ww]l|W|(?<=[iFB<>vSUb])w(?!f)", _weekday),
    ("w", "(?<=D[t&])w", _weekday),
    ("tUi&", "[FSf]?[CD][tU][CD]|[FS][CD]i[CD]|B[CD]&[CD]", _range),
    ("<>vSUb", "[<>vSUb][CD]", _open),
    ("CD", "[iFf]?[CD]", lambda match: match.spans()[0]),
]
_YEAR_FIRST_RULES: list[tuple[str, str, _Rule]] = [
    ("N", "N", _digits),
    ("R", "R", _day),
    ("#", "#n", lambda match: match.becomes("o", match.value("n"))),
    ("y", "yu", _year),
    ("j", "nj", lambda match: _Date(0, match.value("n")) if match.value("n") else None),
    ("x", "x[CWws]", lambda match: match.becomes("?", None)),
    ("L", "L[uj]", _relative),
    ("C", "C[Cs]", _with_year),
    ("s", "[LP]s", _relative_named),
    ("s", "is|si", _alone),
    ("n", "Cn(?:[dg]|(?=[t&]n[dg]))", _numbered_day),
    ("n", "C[tS&]n[dg]", _other_day),
    ("C", "C[tS&]C", _share_year),
    ("oP", "C[oP][nk]?[uWw]", _nth),
    ("p", "[CD]p", _third),
    ("v", "(?:[nkz][du]|A)v", _ago),
    (">", "(?:[nkz][du]|A)>", _hence),
    ("LP", "[LP](?:[nkz][du]|A)|P[du]", _stretch),
    ("Ww", "[CD][Ww]", _weekday_of),
    ("Ww", "[LP][Ww]|W", _weekday),
    ("tS&", "F?[CD][tS][CD][UB]?|[CD]&[CD]B", _range),
    ("v>SU", "[iF]?[CD][v>SU]i?", _open),
    ("CD", "[iF]?[CD]i?", lambda match: match.spans()[0]),
]
