from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from recall.search.dates import find_dates, named_periods
from recall.search.query import tense

NOW = datetime(2026, 9, 10, 12, tzinfo=UTC)  # A Thursday.

# Each line is a period's first and last day, and then ways to say it. A year that is left out is 2026.
SAYINGS = """
09-10 | today | this morning | heute | aujourd’hui | hoy | hoje | сегодня | 今天 | 今日は何をした | 오늘
09-09 | yesterday | last night | was war gestern | qu'ai-je fait hier ? | ayer | ontem
09-09 | вчера | 昨天 | 昨日の会議 | 어제 뭐
09-08 | the day before yesterday | vorgestern | avant-hier | anteayer | позавчера | 前天 | 一昨日 | 그저께 | on Tuesday
09-07 | 3 days ago | vor drei Tagen | il y a 3 jours | hace tres días | há 3 dias
09-07 | 3 дня назад | 三天前 | 3日前 | 3일 전에
09-05 | last Saturday | letzten Samstag | samedi dernier | el sábado pasado | в прошлую субботу | 上周六 | 지난 토요일
09-02 | 上周三 | 上个星期三 | 上週三 | 先週の水曜日 | 지난주 수요일 | Wednesday last week | last week on Wednesday
09-05 09-06 | last weekend | letztes Wochenende | le week-end dernier | el fin de semana pasado
09-05 09-06 | 上周末 | 先週末 | 지난 주말
08-31 09-06 | last week | letzte Woche | la semaine dernière | la semana pasada | na semana passada | на прошлой неделе
08-31 09-06 | 上周修复了什么问题 | 先週 | 지난주에 | 지난 주 회의 | last week's standup
09-07 09-13 | this week | diese Woche | cette semaine | esta semana | на этой неделе | 本周 | 这个星期 | 今週 | 이번 주
08-24 08-30 | two weeks ago | a fortnight ago | 两周前 | 2週間前 | 上上周 | vorletzte Woche
08-31 09-10 | in the past 10 days | in den letzten 10 Tagen | les 10 derniers jours | en los últimos 10 días
08-31 09-10 | за последние 10 дней | 最近十天 | 過去10日間 | 지난 10일 동안 | seit 10 Tagen
08-03 | on 3 August | Aug. 3rd | Monday, August 3 | am 3. August | le 3 août | el 3 de agosto | 3 августа | 3-го августа
08-03 | 2026-08-03 | 2026/8/3 | 3.8.2026 | 8/3/2026 | le 3/8/2026 | 八月三号
08-03 | ８月３日 | 8 月 3 日 | 8월 3일에 | 上个月3号
08-03 | the Monday before August 7 | two days after 1 August | the first Monday of August
2025-03-03 | on 3rd of March, 2025 | 3 mars 2025 | 3 марта 2025 года | 二〇二五年三月三日
2025-03-03 | 去年3月3日 | 3 March last year
2024-02-29 | on 29 February
08-01 08-31 | in August | last month | im August | en août | en aout | em agosto
08-01 08-31 | в августе | 8月份 | 先月 | 지난달 | 2026-08
05-01 05-31 | in May | what happened in may? | last May | in the May release | в мае | 五月
02-01 02-28 | 31 February 2026 | the February outage
2025-12-01 2025-12-31 | in December | Dec 2025 | 去年12月 | 작년 12월 | décembre dernier
2025-09-01 2025-09-30 | last September | Sept 2025
2025-01-01 2025-12-31 | during 2025 | last year | im Jahr 2025 | l'année dernière | в 2025 году
2025-01-01 2025-12-31 | 2025年 | 去年 | 昨年 | 작년
1999-01-01 1999-12-31 | what happened in 1999?
2025-12-01 02-28 | last winter | im Winter | l'hiver dernier | прошлой зимой | 지난 겨울
2025-06-01 2025-08-31 | summer of 2025 | Sommer 2025 | el verano de 2025 | 去年夏天 | 去年の夏 | 작년 여름
03-01 05-31 | in the spring | Spring 2026 | this spring
04-01 06-30 | in Q2 | Q2 2026 | 今年第二季度
08-01 08-10 | early August | Anfang August | début août | a principios de agosto | в начале августа
08-01 08-10 | 8月初 | 8月上旬 | 8월 초
08-11 08-20 | mid-August | Mitte August | à la mi-août | em meados de agosto | 八月中旬 | 8월 중순
08-21 08-31 | at the end of August | late last month | fin août | 8月底 | 上个月底 | 先月末 | 8월 말
08-01 08-07 | the first week of August | 八月第一周 | 8월 첫째 주 | la primera semana de agosto
08-18 08-31 | in the last two weeks of August 2026
08-03 08-05 | between 3 and 5 August | August 3-5 | from Aug 3 to Aug 5 | 3–5 August 2026 | vom 3. bis 5. August
08-03 08-05 | du 3 au 5 août | del 3 al 5 de agosto | entre 3 e 5 de agosto | с 3 по 5 августа
08-03 08-05 | 8月3到5号 | 8月3日至5日 | 8月3日から5日まで | 8월 3일부터 5일까지 | from 2026-08-03 to 2026-08-05
09-08 09-15 | from 8 to 15 September
09-07 09-11 | from Monday to Friday
03-01 05-31 | from March to May | between March and May 2026 | 3月到5月
2025-11-01 02-28 | from November to February | November to February 2026 | 2025年11月到2月
2023-01-01 2024-12-31 | in 2023-2024 | between 2023 and 2024
... 05-31 | before June 2026 | vor Juni | avant juin
... 05-31 | antes de junio | 6月之前 | 6月以前 | 6월 이전 | until May | 5月まで
07-01 ... | after June | nach Juni | après juin | depois de junho | после июня
07-01 ... | 6月以后 | since July | seit Juli | с июля
09-07 ... | since Monday | depuis lundi | desde el lunes | 周一以来 | 月曜日から | 월요일부터
09-10 | tonight | heute Abend | heute Morgen | ce soir | esta noche | esta noite | 今晚 | 今夜 | 오늘 밤
09-11 | What do I have tomorrow? | Was habe ich morgen? | demain | mañana por la mañana | amanhã | завтра
09-11 | 明天 | 明日の予定 | 내일 뭐 해
09-12 | the day after tomorrow | übermorgen | après-demain | pasado mañana | depois de amanhã | послезавтра
09-12 | 后天 | 明後日 | 모레
09-13 | in three days | 3 days from now | in drei Tagen | dans trois jours | dentro de tres días | daqui a 3 dias
09-13 | через три дня | 三天后 | 3日後 | 3일 후에
09-14 09-20 | next week | nächste Woche | la semaine prochaine | la semana que viene | na próxima semana
09-14 09-20 | на следующей неделе | 下周 | 来週 | 다음 주
09-21 09-27 | the week after next | übernächste Woche | 下下周 | 再来週 | 다다음 주
10-01 10-31 | next month | nächsten Monat | le mois prochain | el próximo mes | no mês que vem | в следующем месяце
10-01 10-31 | 下个月 | 来月 | 다음 달 | next October | what is planned in October?
2027-01-01 2027-12-31 | next year | l'an prochain | 明年 | 来年 | 내년
09-11 | next Friday | nächsten Freitag | vendredi prochain | el próximo viernes | na próxima sexta-feira
09-11 | в следующую пятницу | 次の金曜日 | 다음 금요일 | what do I have on Friday? | 周五有什么安排
09-18 | Friday next week | 下周五 | 来週の金曜日 | 다음 주 금요일
09-12 09-13 | this weekend | dieses Wochenende | ce week-end | este fin de semana | neste fim de semana
09-12 09-13 | в эти выходные | 这个周末 | 今週末 | 이번 주말
09-10 09-20 | in the next 10 days | in den nächsten 10 Tagen | les 10 prochains jours | en los próximos 10 días
09-10 09-20 | nos próximos 10 dias | в ближайшие 10 дней | 未来十天 | 今後10日間 | 앞으로 10일
2027-01-03 | What do I have on 3 January? | Was steht am 3. Januar an? | qu'est-ce qui est prévu le 3 janvier ?
2027-01-03 | ¿qué tengo el 3 de enero? | o que tenho em 3 de janeiro? | что будет 3 января
2027-01-03 | 1月3日有什么安排 | 1月3日の予定 | 1월 3일 일정
"""


def day(text):
    return None if text == "..." else datetime.fromisoformat(text if len(text) > 5 else f"2026-{text}").date()


def days(text, now=NOW):
    moment = timedelta(seconds=1)
    return [(start and start.date(), end and (end - moment).date()) for start, end in find_dates(text, now).periods]


@pytest.mark.parametrize("line", SAYINGS.strip().splitlines(), ids=lambda line: line.split(" | ")[1])
def test_a_period_is_read_in_each_language(line):
    period, *sayings = line.split(" | ")
    expected = [(day(period.split()[0]), day(period.split()[-1]))]
    assert {saying: days(saying) for saying in sayings if days(saying) != expected} == {}


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "pt", "ru", "zh", "ja", "ko"])
def test_dates_are_read_as_cldr_writes_them(language):
    for month in range(1, 13):
        written = date(2025, month, month + 12)
        for style in ("long", "full"):
            text = format_date(written, style, language)
            assert days(text) == [(written, written)], text


NOT_DATES = """
How are retries configured in Spring Boot? | beans in Spring | how do i do this in spring boot | this spring boot app
batch size of 2000 | it fails after 2000 steps | in 2048 dimensions | from 2000 to 4000 rows | Visual Studio 2022
may I march on port 2024? | this may be wrong | 2 may be too few | what did April say? | when do we fall back
CVE-2021-12-3 and DEC-0054 | upgrade to 3.11.2 | IntelliJ 2024.1 | since 2024.1.2 | 10.1.20.24 | 3/4 of them | 2026-13
on Saturday mornings | every Monday | my Sunday rides | the last day of the trip | 3 out of 5
what does `last week` parse to | datetime.today() | the last_week column | how many days ago was it? | a week of work
Was steht hier? | voo para o Rio de Janeiro | o que disse o Marco | il a été corrigé | в среду разработки | los lunes
以上周期 | 目前天气 | 每周三 | 3号线 | 版本月报 | 用了三个月 | 毎週月曜日 | 이번 주문 | 지난 해결 방법
we built it in three days | for three days | how many commits in a day | the next day | the next step | Next.js
Guten Morgen | jeden Morgen | por la mañana | 看一下周报 | 내 주문
"""


@pytest.mark.parametrize("line", NOT_DATES.strip().splitlines(), ids=lambda line: line.split(" | ")[0])
def test_words_that_only_look_like_dates(line):
    assert {text: days(text) for text in line.split(" | ") if find_dates(text, NOW) != ([], text)} == {}


@pytest.mark.parametrize("text", ["March and May 2025", "2025年3月和5月", "in May 2025 or in March 2025"])
def test_two_dates_are_two_periods(text):
    assert sorted(days(text)) == [(date(2025, 3, 1), date(2025, 3, 31)), (date(2025, 5, 1), date(2025, 5, 31))]


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("what did I do on the 3rd of August with Ana?", "what did I do with Ana?"),
        ("job queue before June 2026", "job queue"),
        ("上周修复了什么问题", "修复了什么问题"),
        ("yesterday", ""),
    ],
)
def test_the_rest_is_the_text_without_its_dates(text, rest):
    assert find_dates(text, NOW).rest == rest


@pytest.mark.parametrize(("zone", "hour"), [("Asia/Tokyo", 0), ("America/Los_Angeles", 17)])
def test_yesterday_is_the_askers(zone, hour):
    zone = ZoneInfo(zone)
    (period,) = find_dates("yesterday", datetime(2026, 3, 9, hour, 4, tzinfo=zone)).periods
    # California's clocks went forward on the 8th.
    assert period == (datetime(2026, 3, 8, tzinfo=zone), datetime(2026, 3, 9, tzinfo=zone))


@pytest.mark.parametrize(
    ("text", "year"),
    [("on 3 January", 2027), ("what happened on 3 January?", 2026), ("since 3 January", 2026), ("on 3 March", 2026)],
)
def test_a_day_that_is_near_is_the_coming_one_unless_the_question_looks_back(text, year):
    (period,) = find_dates(text, datetime(2026, 12, 20, tzinfo=UTC)).periods
    assert period.start.year == year


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dentist tomorrow", "09-11"),
        ("Release: 2026-09-16", "09-16"),
        ("Der Termin ist am 16. September.", "09-16"),
        ("Zahnarzt am 16. November", "11-16"),
        ("We moved on 16 November.", "2025-11-16"),
        ("Party on 3 August", "08-03"),
        ("We talked on Monday. Dentist on Tuesday.", "09-07 09-15"),
        ("Down since Monday", "09-07"),
        ("The report is due by Friday", "09-11"),
        ("Write the summary, and then 明天开会", "09-11"),
        ("Spring Boot 3.2 may need 2048 MB a day", ""),
    ],
)
def test_a_memory_names_days_from_when_it_was_written(text, expected):
    found = [(start.date(), end - start) for start, end in named_periods(text, NOW)]
    assert found == [(day(each), timedelta(days=1)) for each in expected.split()]


WORDS = sorted({*SAYINGS.split(), "0", "999", "٣", "²", "1-²", "İ", "第", "月"})


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=8), st.sampled_from(["", " "]))
def test_any_text_gives_periods_that_run_forwards(words, space):
    periods = find_dates(space.join(words), NOW).periods
    assert all(start is None or end is None or start <= end for start, end in periods)
    assert all(start <= end for start, end in named_periods(space.join(words), NOW))


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ("current", "latest limit|das aktuelle Limit|la limite actuelle|qué usamos ahora|o limite atual|текущий лимит"),
        ("current", "目前的限制|最新のバージョン|현재 제한은"),
        (
            "past",
            "why did we drop it?|das ursprüngliche Limit|à l’origine|el límite anterior|изначально|最初的|원래 제한",
        ),
        ("present", "what's the limit?|Was ist das Limit?|quelle est la limite ?"),
        ("any", "the actual error|did we say that it is three?|first and latest|qu'est-ce qui a changé|know snow"),
    ],
)
def test_tense(expected, texts):
    assert {text: tense(text) for text in texts.split("|") if tense(text) != expected} == {}
