"""Joins tokens into periods, by rules that each replace a run of tokens.

A rule's pattern is a regular expression over the tokens' kinds: the letters of `languages.KINDS`, and those that
earlier rules made. C is a `Date` of the calendar, D a `TimeSpan`, A a number of units, and O a period with an open end.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from recall.search.dates import calendar
from recall.search.dates.calendar import DAY, Date, TimeSpan
from recall.search.dates.languages import ENGLISH, Language
from recall.search.dates.tokens import Token

_WEEK, _MONTH, _YEAR = 7, 30, 365
# A number near today's year is a year wherever one could stand. "2000" and "2048" are more often amounts.
_YEARS_BACK, _YEARS_AHEAD = 15, 5
_YEAR_FIRST = r"(?P<year>(?:19|20)\d\d)([-/.])(?P<month>\d\d?)(?:\2(?P<day>\d\d?)(?:t\d.*)?)?"
_YEAR_LAST = r"(?P<day>\d\d?)([-/.])(?P<month>\d\d?)\2(?P<year>(?:19|20)\d\d)"


class RuleMatch:
    """The tokens that a rule's pattern matched."""

    def __init__(self, tokens: list[Token], language: Language, now: datetime) -> None:
        self.tokens, self.language, self.now = tokens, language, now

    def all(self, kinds: str) -> list[Token]:
        return [token for token in self.tokens if token.kind in kinds]

    def value(self, kinds: str, default: Any = None) -> Any:
        """Return the value of the first token of one of these kinds."""
        return next((token.value for token in self.all(kinds)), default)

    def spans(self) -> list[TimeSpan]:
        return [token.value.span(self.now) if token.kind == "C" else token.value for token in self.all("CD")]

    def becomes(self, kind: str, value: object) -> list[Token]:
        if isinstance(value, Date):
            value.span(self.now)  # Raises for 31 February.
        return [Token(kind, value, self.tokens[0].start, self.tokens[-1].end, self.tokens[-1].ends_phrase)]


Rule = Callable[[RuleMatch], list[Token] | None]


def parse(tokens: list[Token], language: Language, now: datetime) -> list[Token]:
    """Return a token for each period, whose value is its start and its end."""
    for needs, pattern, rule in _YEAR_FIRST_RULES if language.year_first else _DAY_FIRST_RULES:
        kinds = "".join(token.kind for token in tokens)
        if set(needs).isdisjoint(kinds):
            continue  # Compiling a pattern costs more than all else here.
        for found in reversed(list(re.finditer(pattern, kinds))):
            start, end = found.span()
            try:
                tokens[start:end] = rule(RuleMatch(tokens[start:end], language, now)) or tokens[start:end]
            except (ValueError, OverflowError):
                continue  # No such date; a later rule may still read a part of it.
    return [token for token in tokens if token.kind in "DO"]


def _digits(match: RuleMatch) -> list[Token] | None:
    """2026-03-02, 2026-03, 2.3.2026, and 3/2/2026, which in English has its month first if it can."""
    text = match.value("N")
    found = re.fullmatch(_YEAR_FIRST, text) or re.fullmatch(_YEAR_LAST, text)
    # Versions are numbered 2024.1 and 2024.1.2.
    if not found or (text[4:5] == "." and len(text) != len("2024.01.02")):
        return None
    year, month, day = (int(found[name] or 0) for name in ("year", "month", "day"))
    if found.start("day") == 0 and found[2] != "." and (month > 12 or (match.language is ENGLISH and day <= 12)):
        month, day = day, month
    return match.becomes("C", Date(year, month, day)) if month else None


def _day_of_month(match: RuleMatch) -> list[Token] | None:
    """3 August, August 3rd."""
    day = match.value("no")
    return match.becomes("C", Date(0, match.value("Mm"), day)) if day else None


def _month_then_day(match: RuleMatch) -> list[Token] | None:
    return _day_of_month(match) if match.language is ENGLISH else None


def _numbered_month(match: RuleMatch) -> list[Token] | None:
    """8月."""
    return match.becomes("C", Date(0, match.value("n"))) if match.value("n") else None


def _numbered_day(match: RuleMatch) -> list[Token] | None:
    """8月3日, and the 18 of 6月18到20号."""
    date, day = match.value("C"), match.value("n")
    return match.becomes("C", date._replace(day=day)) if day and date.month and not date.day else None


def _named(token: Token) -> Date:
    if token.kind == "s":
        return Date(month=token.value[0], months=token.value[1])
    return Date(year=token.value) if token.kind == "y" else Date(month=token.value)


def _with_year(match: RuleMatch) -> list[Token] | None:
    """August 2025, summer of last year, 2025年8月: a date that lacks its year, beside a year."""
    dates = [token.value if token.kind == "C" else _named(token) for token in match.all("CMmsy")]
    year, date = dates if match.language.year_first else reversed(dates)
    return None if year.month or date.year else match.becomes("C", date.within(year))


def _year(match: RuleMatch) -> list[Token] | None:
    """2025年, 2025 году."""
    return match.becomes("C", Date(match.value("y"))) if match.value("u") == _YEAR else None


def _alone(match: RuleMatch) -> list[Token] | None:
    """A month, a season or a year by itself, where the pattern found a reason to take it for one."""
    (token,) = match.all("Mmsy")
    if token.kind == "y":
        age = match.now.year - token.value
        if age < -_YEARS_AHEAD or (age > _YEARS_BACK and not token.ends_phrase):
            return None
    return [each._replace(kind="C", value=_named(each)) if each is token else each for each in match.tokens]


def _this_or_last(match: RuleMatch) -> list[Token] | None:
    """This week, last month, 去年, la semaine dernière."""
    back, unit, now = match.value("Ll"), match.value("uj"), match.now
    if unit == _WEEK:
        return match.becomes("D", calendar.week(now, back))
    month = calendar.add_months(now.replace(day=1), -back)
    return match.becomes("C", Date(month.year, month.month) if unit == _MONTH else Date(now.year - back))


def _this_or_last_named(match: RuleMatch) -> list[Token] | None:
    """Last August is over; this winter is the nearest, though it may not have begun."""
    date, now = _named(match.all("Mms")[0]), match.now
    latest = date.span(now)
    if back := match.value("LlP"):
        year = latest.start.year - (back - 1) - (latest.end > now)
    else:
        year = latest.start.year if latest.end > now or date.month == 12 else now.year
    return match.becomes("C", date._replace(year=year))


def _other_day(match: RuleMatch) -> list[Token] | None:
    """The bare number in "3 to 5 August" and in "August 3 to 5"."""
    date, (number,) = match.value("C"), match.all("no")
    earlier = match.tokens[0] is number
    if not date.day or not number.value or (number.value < date.day) != earlier:
        return None
    if not (earlier or number.ends_phrase or match.all("todg")):
        return None  # "August 3 and 5 people".
    other = RuleMatch([number] if earlier else match.tokens[2:], match.language, match.now)
    day = other.becomes("C", date._replace(day=number.value))
    return day + match.tokens[1:] if earlier else match.tokens[:2] + day


def _share_year(match: RuleMatch) -> list[Token] | None:
    """March and April 2025, 2025年9月和10月. A range may run into the next year."""
    first, last = match.all("C")
    if bool(first.value.year) == bool(last.value.year):
        return None
    wraps = first.value.month > last.value.month > 0 and not match.all("&")
    year = first.value.year + wraps if first.value.year else last.value.year - wraps
    return [each._replace(value=each.value.within(Date(year))) if each.kind == "C" else each for each in match.tokens]


def _ordinal(match: RuleMatch) -> list[Token]:
    """第一."""
    return match.becomes("o", match.value("n"))


def _days_back(match: RuleMatch) -> list[Token]:
    """Today, yesterday."""
    return match.becomes("D", calendar.days(calendar.midnight(match.now) - match.value("R") * DAY, 1))


def _nth(match: RuleMatch) -> list[Token] | None:
    """The first week of August, the last two days of May, the second half of 2025, 三月第一周."""
    (whole,), nth = match.spans(), match.value("o")
    if match.all("Ww"):
        if not nth:
            return match.becomes("D", calendar.weekday_before(whole.end, *match.value("Ww")))
        return match.becomes("D", calendar.weekday_from(whole.start + (nth - 1) * _WEEK * DAY, *match.value("Ww")))
    length = match.value("nkz", 1) * match.value("du", (whole.end - whole.start).days // 2)
    part = calendar.days(whole.start + (nth - 1) * length * DAY if nth else whole.end - length * DAY, length)
    return match.becomes("D", part) if whole.start <= part.start < whole.end else None


def _third(match: RuleMatch) -> list[Token]:
    """Early August, 8月底."""
    return match.becomes("D", calendar.third(match.spans()[0], match.value("p")))


def _trailing(match: RuleMatch) -> list[Token] | None:
    """The past 10 days, ces derniers jours, seit drei Wochen."""
    count, unit = match.value("A") or (match.value("nkz") or match.value("P"), match.value("du"))
    if count * unit == 1 and not match.all("nk"):
        return None  # "The last day" is seldom today.
    return match.becomes("D", TimeSpan(calendar.midnight(match.now) - count * unit * DAY, match.now))


def _around(day: datetime, match: RuleMatch, direction: int) -> TimeSpan:
    """People round: "three weeks" is good to half a week, and "a few" to one and a half."""
    count, unit = match.value("A") or (match.value("nkz", 1), match.value("du"))
    middle, slack = day + direction * count * unit * DAY, unit * (3 if match.all("z") else 1) // 2 * DAY
    return TimeSpan(middle - slack, middle + slack + DAY)


def _ago(match: RuleMatch) -> list[Token] | None:
    if match.language is ENGLISH and not match.all("nkzA"):
        return None  # "How many weeks ago?"
    return match.becomes("D", _around(calendar.midnight(match.now), match, -1))


def _offset(match: RuleMatch) -> list[Token]:
    """The Monday before 24 July, the week after 3 May, two days before that."""
    (span,), after = match.spans(), bool(match.all(">"))
    if weekday := match.value("Ww"):
        found = calendar.weekday_from(span.end, *weekday) if after else calendar.weekday_before(span.start, *weekday)
    elif match.all("nkzA"):
        found = _around(span.end - DAY, match, 1) if after else _around(span.start, match, -1)
    else:
        found = calendar.days(span.end if after else span.start - match.value("du") * DAY, match.value("du"))
    return match.becomes("D", found)


def _weekday_of(match: RuleMatch) -> list[Token] | None:
    """Tuesday last week, 先週の火曜日; and "Monday, 3 August", where it adds nothing."""
    (span,) = match.spans()
    if span.end - span.start == _WEEK * DAY:
        return match.becomes("D", calendar.weekday_from(span.start, *match.value("Ww")))
    return match.becomes("D", span) if span.end - span.start == DAY else None


def _weekday(match: RuleMatch) -> list[Token]:
    """On Monday, last Saturday, this weekend, 上周三."""
    weekday, back = match.value("Ww"), match.value("LlP")
    # The 周 of 周三 is the week itself, so 上周三 is in last week even when this week's Wednesday is over.
    if back == 0 or (back and match.language.script == "han"):
        return match.becomes("D", calendar.weekday_from(calendar.week(match.now, back).start, *weekday))
    today = calendar.midnight(match.now)
    return match.becomes("D", calendar.weekday_before(today - ((back or 1) - 1) * _WEEK * DAY, *weekday))


def _range(match: RuleMatch) -> list[Token] | None:
    first, last = match.spans()
    start, end = match.all("CD")
    # Each end was read as the latest of its name, and the two may have fallen into different years or weeks.
    if first.start >= last.end and start.kind == "C" and not start.value.year:
        if end.kind == "C" and not end.value.year and start.value <= end.value:
            last = end.value._replace(year=first.start.year).span(match.now)
        else:
            first = start.value.span(last.start)
    elif first.start >= last.end and first.end - first.start == DAY:
        last = TimeSpan(last.start, last.end + _WEEK * DAY)
    return match.becomes("D", TimeSpan(first.start, last.end)) if first.start < last.end else None


def _open(match: RuleMatch) -> list[Token]:
    """Before and after leave the date out; since, until and by take it in."""
    (span,) = match.spans()
    if match.all("<vUb"):
        return match.becomes("O", (None, span.end if match.all("Ub") else span.start))
    return match.becomes("O", (span.start if match.all("S") else span.end, None))


def _closed(match: RuleMatch) -> list[Token]:
    return match.becomes("D", match.spans()[0])


def _no_date(match: RuleMatch) -> list[Token]:
    return match.becomes("?", None)


# Each rule has the kinds of which its pattern needs one, the pattern, and what to make of a match. Order matters.
_DAY_FIRST_RULES: list[tuple[str, str, Rule]] = [
    ("x", "x[MmWwsdu]|[MWw]x", _no_date),
    ("N", "N", _digits),
    ("R", "R", _days_back),
    ("Mm", "[no]f?[Mm]", _day_of_month),
    ("Mm", "[Mm][no](?![duWwh])", _month_then_day),
    ("no", "[no][tU&i]C|C[tU&][no](?![du])", _other_day),
    ("y", "yu", _year),
    ("Ll", "(?<![nkz])[Ll]u(?!f|i?[MmsC])|(?<![nkz])ul", _this_or_last),
    ("yC", "[CMms][,f]?[yC]", _with_year),
    ("Mms", "[LlP][Mms]|[Mms]l", _this_or_last_named),
    ("Mmsy", "(?:[iFB<>vSU]|[puhdWw]f|p)[msy](?![du]|t[n?])|M", _alone),
    ("msy", "[msy][tU&]C", _alone),
    ("msy", "C[t&][msy]", _alone),
    ("C", "C[tU&]C", _share_year),
    ("oLlP", "i?[oLlP][nkz]?[duhWw][fi]?C", _nth),
    ("p", "i?p[fFi]?[CD]", _third),
    ("-v", "(?:[nkz]?[du]|A)-|[-v](?:[nkz][du]|A)-?", _ago),
    ("<>v", "i?(?:[nkz]?[du]|[AWw])[<>v][CD]", _offset),
    ("LlPS", "(?:[nk]?P[nkz]?[du]|[LlS][nkz][du]|[PS]A)(?!f)", _trailing),
    ("Ww", "[Ww][,fi]?[CD]|Di?[Ww]", _weekday_of),
    ("Ww", "[LlP][Ww](?!f)|[Ww]l|W|(?<=[iFB<>vSU])w(?!f)", _weekday),
    ("w", "(?<=D[t&])w", _weekday),
    ("CD", "[FSf]?[CD][tU][CD]|[FS][CD]i[CD]|B[CD]&[CD]", _range),
    ("<>vSUb", "[<>vSUb][CD]", _open),
    ("CD", "[iFf]?[CD]", _closed),
]
_YEAR_FIRST_RULES: list[tuple[str, str, Rule]] = [
    ("N", "N", _digits),
    ("R", "R", _days_back),
    ("#", "#n", _ordinal),
    ("y", "yu", _year),
    ("j", "nj", _numbered_month),
    ("x", "x[CWws]", _no_date),
    ("L", "L[uj]", _this_or_last),
    ("C", "C[Cs]", _with_year),
    ("s", "[LP]s", _this_or_last_named),
    ("s", "is|si", _alone),
    ("n", "Cn(?:[dg]|(?=[t&]n[dg]))", _numbered_day),
    ("n", "C[tS&]n[dg]", _other_day),
    ("C", "C[tS&]C", _share_year),
    ("oP", "C[oP][nk]?[uWw]", _nth),
    ("p", "[CD]p", _third),
    ("v", "(?:[nkz][du]|A)v", _ago),
    ("LP", "[LP](?:[nkz][du]|A)|P[du]", _trailing),
    ("Ww", "[CD][Ww]", _weekday_of),
    ("Ww", "L[Ww]|W", _weekday),
    ("tS&", "F?[CD][tS][CD][UB]?|[CD]&[CD]B", _range),
    ("v>SU", "[iF]?[CD][v>SU]i?", _open),
    ("CD", "[iF]?[CD]i?", _closed),
]
