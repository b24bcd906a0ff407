"""The words with which each language speaks of time. The names of months and weekdays are in `names`.

A table maps a kind of token to its phrases, with commas between them. Where the kind has values, semicolons separate
the phrases of each value, in the order that `KINDS` gives. Case and accents do not matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

# Each kind's letter, by which the grammar's patterns know it, and its values.
KINDS: dict[str, tuple[str, Sequence[object]]] = {
    "month": ("M", range(1, 13)),
    "short month": ("m", range(1, 13)),
    "weekday": ("W", [(day, 1) for day in range(7)]),  # The first day, and the number of days.
    "weekend": ("w", [(5, 2)]),
    "season": ("s", [(3, 3), (6, 3), (9, 3), (12, 3)]),  # The first month, and the number of months.
    "quarter": ("s", [(1, 3), (4, 3), (7, 3), (10, 3), (1, 6), (7, 6)]),  # And then the two halves of a year.
    "days back": ("R", range(4)),  # Today, yesterday and so on.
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
    "last, either side": ("l", [1]),
    "past": ("P", [1, 3]),  # How many units it means when no number follows.
    "early, mid, late": ("p", range(3)),
    "ago": ("-", [None]),
    "ago or before": ("v", [None]),
    "in": ("i", [None]),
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
    "every, next": ("x", [None]),  # No memory was written on every Monday, or next May.
    "filler": ("_", [None]),
    "common": ("c", [None]),  # Common words, which tell the language and can follow a date.
    "never": (".", [None]),  # Words that hold a word for time, and have nothing to do with it.
}


class Language(NamedTuple):
    code: str
    script: str
    phrases: dict[str, str]
    ordinal_endings: str = ""
    names: str = ""
    """Months and weekdays that also name people or things, and are dates only with a number or a word such as "in"."""
    doubtful: str = ""
    """Words that usually mean something else, and count only at the end of a phrase: "in spring", not "spring boot"."""

    @property
    def year_first(self) -> bool:
        """Whether dates run from the year to the day, and "before" follows its date."""
        return self.script in ("han", "hangul")


_DIGITS = ["", *"一二三四五六七八九"]
_HAN_NUMERALS = ";".join(
    [*_DIGITS[1:], *(f"{tens}十{ones}" for tens in ["", *_DIGITS[2:]] for ones in _DIGITS)]
).replace("二;", "二,两,兩;", 1)

ENGLISH = Language(
    "en",
    "latin",
    {
        "short month": ";;;;;;;;sept,sept.",
        "weekend": "weekend",
        "season": "spring;summer;autumn,fall;winter",
        "quarter": "q1;q2;q3;q4",
        "days back": "today,this morning,this afternoon;yesterday,last night",
        "count": "a,an,one;two,a couple,couple,a couple of,couple of;three;four;five;six;seven;eight;nine;ten;"
        "eleven;twelve",
        "few": "a few,few,several,some",
        "ordinal": "first;second;third;fourth",
        "day": "day,days",
        "unit": "week,weeks;month,months;year,years",
        "half": "half",
        "duration": ";;;fortnight,a fortnight;half a year",
        "this, last": "this;last",
        "past": "past,the last,this past",
        "early, mid, late": "early,beginning,start;mid,mid-,middle;late,end",
        "ago": "ago",
        "in": "in,on,during,throughout,around,as of,most of,month of,back in,for",
        "of": "of",
        "from": "from",
        "between": "between",
        "to": "to,through,thru",
        "and": "and,or",
        "before": "before,prior to,earlier than",
        "after": "after,later than",
        "since": "since",
        "until": "until,till,up to,up until",
        "by": "by",
        "every, next": "every,each,next,coming,mornings,afternoons,evenings,nights",
        "filler": "the",
        "common": "i,we,you,he,she,they,it,my,our,what,when,where,which,who,why,how,did,was,were,is,that,with,at,about",
    },
    ordinal_endings="st nd rd th",
    names="april june august monday tuesday wednesday thursday friday saturday sunday",
    doubtful="may march mar spring fall",
)

GERMAN = Language(
    "de",
    "latin",
    {
        "month": "jänner;;maerz",
        "weekday": ";;;;;sonnabend",
        "weekend": "wochenende",
        "season": "frühling,frühjahr;sommer;herbst;winter",
        "quarter": "q1;q2;q3;q4",
        "days back": "heute;gestern,letzte nacht;vorgestern",
        "count": "ein,eine,einem,einer,einen;zwei;drei;vier;fünf;sechs;sieben;acht;neun;zehn;elf;zwölf",
        "few": "ein paar,paar,einigen,wenigen",
        "ordinal": "erste,ersten;zweite,zweiten;dritte,dritten;vierte,vierten",
        "day": "tag,tage,tagen",
        "unit": "woche,wochen;monat,monats,monate,monaten;jahr,jahres,jahre,jahren",
        "half": "hälfte",
        "this, last": "diese,diesen,dieser,dieses,diesem;letzte,letzten,letzter,letztes,letztem,vorige,vorigen,"
        "voriger,voriges,vergangene,vergangenen,vergangener,vergangenes;vorletzte,vorletzten,vorletzter,vorletztes",
        "past": ";in den letzten,in den vergangenen,die letzten",
        "early, mid, late": "anfang;mitte;ende",
        "ago or before": "vor",
        "in": "im,in,am,an,während,im jahr,im jahre",
        "of": "des",
        "from": "von,vom,aus",
        "between": "zwischen",
        "and": "und,oder",
        "after": "nach",
        "since": "seit,ab",
        "until": "bis",
        "every, next": "jeden,jedes,jedem,nächsten,nächste,nächstes,kommenden",
        "filler": "der,dem,den,zum",
        "common": "ich,wir,du,er,sie,es,was,wie,wo,wer,wann,warum,welche,ist,sind,war,hat,habe,haben,wurde,das,die,"
        "mit,nicht,auf,für,zu,steht,gibt,kann,bitte,noch,auch,mir",
    },
    ordinal_endings=".",
    names="april juni juli august mai",
)

FRENCH = Language(
    "fr",
    "latin",
    {
        "weekend": "week-end,weekend",
        "season": "printemps;été;automne;hiver",
        "days back": "aujourd'hui,ce matin;hier,la nuit dernière;avant-hier,avant hier",
        "count": "un,une;deux;trois;quatre;cinq;six;sept;huit;neuf;dix;onze;douze",
        "few": "quelques",
        "ordinal": "premier,première;deuxième;troisième;quatrième",
        "day": "jour,jours",
        "unit": "semaine,semaines;mois,mois-ci;an,ans,année,années",
        "half": "moitié",
        "duration": ";;;quinze jours",
        "this, last": "ce,cet,cette",
        "last, either side": "dernier,dernière,passé,passée",
        "past": ";derniers,dernières",
        "early, mid, late": "début;mi,mi-,milieu;fin",
        "ago": "il y a",
        "in": "en,au,pendant,durant,dans,au mois de,au mois d',au cours",
        "of": "de,d',des",
        "from": "du",
        "between": "entre",
        "to": "à",
        "and": "et,ou",
        "before": "avant",
        "after": "après",
        "since": "depuis,dès,à partir de,à partir du",
        "until": "jusqu'à,jusqu'au,jusqu'en",
        "every, next": "chaque,tous les,prochain",
        "filler": "le,la,l',les,ces",
        "common": "je,j',nous,on,il,elle,tu,vous,que,qu',qui,quoi,quel,quelle,quand,comment,pourquoi,est,était,ai,"
        "avons,fait,avec,pour,sur,pas,mon,ma",
    },
    ordinal_endings="er re e ème",
    names="mars avril mai",
    doubtful="hier",
)

SPANISH = Language(
    "es",
    "latin",
    {
        "month": ";;;;;;;;setiembre",
        "weekend": "fin de semana,finde",
        "season": "primavera;verano;otoño;invierno",
        "days back": "hoy,esta mañana,esta tarde;ayer,anoche;anteayer,antier",
        "count": "un,una;dos,un par de;tres;cuatro;cinco;seis;siete;ocho;nueve;diez;once;doce",
        "few": "unos,unas,algunos,algunas,unos pocos,varios,varias",
        "ordinal": "primer,primero,primera;segundo,segunda;tercer,tercera;cuarta",
        "day": "día,días",
        "unit": "semana,semanas;mes,meses;año,años",
        "half": "mitad",
        "this, last": "este,esta;;antepasado,antepasada",
        "last, either side": "pasado,pasada",
        "past": "último,última;últimos,últimas,estos",
        "early, mid, late": "a principios,principios,a comienzos,a inicios;a mediados,mediados;a finales,finales,"
        "a fines",
        "ago": "hace",
        "in": "en,durante,mes de",
        "of": "de,del",
        "between": "entre",
        "to": "a,al",
        "and": "y,o",
        "before": "antes de,antes del",
        "after": "después de,después del",
        "since": "desde,a partir de,a partir del",
        "until": "hasta",
        "every, next": "cada,los,próximo",
        "filler": "el,la,las,el día",
        "common": "yo,qué,cuál,cuándo,cómo,dónde,quién,por,para,con,es,fue,era,se,mi,lo,hice,hicimos,pasó",
        "never": "ago,ago.",
    },
    ordinal_endings="o",
    names="abril mayo julio domingo",
    doubtful="mar may",
)

PORTUGUESE = Language(
    "pt",
    "latin",
    {
        "weekday": "segunda feira;terça,terça feira;quarta feira;quinta feira;sexta,sexta feira",
        "weekend": "fim de semana,final de semana",
        "season": "primavera;verão;outono;inverno",
        "days back": "hoje,esta manhã;ontem;anteontem",
        "count": "um,uma;dois,duas;três;quatro;cinco;seis;sete;oito;nove;dez;onze;doze",
        "few": "uns,umas,alguns,algumas,poucos",
        "ordinal": "primeiro,primeira;segundo,segunda;terceira;quarta",
        "day": "dia,dias",
        "unit": "semana,semanas;mês,meses;ano,anos",
        "half": "metade",
        "this, last": "este,esta,neste,nesta,deste,desta,esse,essa,nesse,nessa",
        "last, either side": "passado,passada",
        "past": "último,última;últimos,últimas",
        "early, mid, late": "início,começo;meados;fim,final",
        "ago": "há,faz,atrás",
        "in": "em,no,na,nos,nas,durante,no dia,mês de",
        "of": "de,do,da",
        "between": "entre",
        "to": "a,ao",
        "and": "e,ou",
        "before": "antes de,antes do,antes da",
        "after": "depois de,depois do,depois da,após",
        "since": "desde,a partir de,a partir do",
        "until": "até",
        "every, next": "cada,todo,toda,próximo,próxima",
        "filler": "o,os,as",
        "common": "eu,que,qual,quando,como,onde,quem,por,para,com,foi,era,se,meu,minha,não,fiz,fizemos,você",
        "never": "rio de janeiro,set,out,ago",
    },
    ordinal_endings="o",
    names="março abril maio domingo",
    doubtful="mar",
)

RUSSIAN = Language(
    "ru",
    "cyrillic",
    {
        "month": "январе;феврале;марте;апреле;мае;июне;июле;августе;сентябре;октябре;ноябре;декабре",
        "weekday": "понедельника;вторника;среду,среды;четверга;пятницу,пятницы;субботу,субботы;воскресенья",
        "weekend": "выходные,выходных",
        "season": "весна,весны,весной;лето,лета,летом;осень,осени,осенью;зима,зимы,зимой",
        "days back": "сегодня;вчера;позавчера",
        "count": "один,одну;два,две,пару,двух;три,трёх;четыре;пять;шесть;семь;восемь;девять;десять",
        "few": "несколько",
        "ordinal": "первой,первую,первого;второй,вторую;третьей,третью",
        "day": "день,дня,дней,суток",
        "unit": "неделя,недели,неделю,неделе,недель;месяц,месяца,месяце,месяцев;год,года,году,лет,г,г.",
        "half": "половине",
        "duration": ";;;;полгода",
        "this, last": "этот,этом,этой,эту,этого,этим,эти,этих;прошлый,прошлом,прошлой,прошлую,прошлого,прошлое,"
        "прошлым,прошлые,прошлых;позапрошлый,позапрошлом,позапрошлой,позапрошлую,позапрошлого",
        "past": "последний,последнюю,последней;последние,последних",
        "early, mid, late": "начале,начала;середине,середины;конце,конца",
        "ago": "назад,тому назад",
        "in": "в,во,на,за,в течение",
        "from": "от",
        "between": "между",
        "to": "по",
        "and": "и,или",
        "before": "перед,раньше",
        "after": "после,позже",
        "since": "с,со,начиная с",
        "until": "до",
        "every, next": "каждый,каждую,каждое,следующий,следующую,следующем,сколько",
        "common": "я,мы,ты,вы,он,она,они,что,как,где,кто,когда,был,была,было,были,у",
    },
    ordinal_endings="-го -е го",
    names="марта август мая",
    doubtful="среда среду среды",  # Also "environment".
)

CHINESE = Language(
    "zh",
    "han",
    {
        "weekday": "周一,礼拜一,禮拜一;周二,礼拜二,禮拜二;周三,礼拜三,禮拜三;周四,礼拜四,禮拜四;"
        "周五,礼拜五,禮拜五;周六,礼拜六,禮拜六;周日,周天,星期天,礼拜天,礼拜日,禮拜天",
        "weekend": "周末,週末",
        "season": "春天,春季;夏天,夏季;秋天,秋季;冬天,冬季",
        "quarter": "q1,第一季度,一季度;q2,第二季度,二季度;q3,第三季度,三季度;q4,第四季度,四季度;上半年;下半年",
        "days back": "今天,今日,今早;昨天,昨日,昨晚;前天;大前天",
        "numeral": _HAN_NUMERALS,
        "few": "几,幾",
        "ordinal prefix": "第",
        "day": "天,日",
        "unit": "周,週,星期,礼拜,禮拜;个月,個月;年",
        "duration": ";;;半个月;半年",
        "day mark": "号,號",
        "month mark": "月,月份",
        "this, last": "这,這,本,今,这一,這一;上,去,上一;上上",
        "past": "最近,过去,過去,近,最后,最後;前几,前幾,前两,前兩",
        "early, mid, late": "初,上旬;中旬;底,末,下旬",
        "ago or before": "前,之前,以前",
        "in": "在,于,於,期间,期間",
        "from": "从,從,自,自从",
        "between": "之间,之間",
        "to": "到,至",
        "and": "和,与,與,及,或,、",
        "after": "后,後,之后,之後,以后,以後",
        "since": "以来,以來,起,至今",
        "until": "为止,為止",
        "every, next": "每,下",
        "filler": "的,个,個",
        "common": "了,我,吗,嗎,什么,什麼,哪,是,们,們",
        "never": "周期,週期,目前,当前,當前,提前,以上,线上,線上,晚上,早上,加上,马上,版本,成本,基本,日本,脚本,如今,"
        "统一,唯一,同一,一起,日志,日誌,天气,初步,初始,底层,后端,前端,前往,后台,一下,周围,周边,年级,年龄,月亮",
    },
)

JAPANESE = Language(
    "ja",
    "han",
    {
        "weekday": "月曜;火曜;水曜;木曜;金曜;土曜;日曜",
        "weekend": "週末",
        "season": "春;夏;秋;冬",
        "quarter": "q1;q2;q3;q4",
        "days back": "今日,本日,今朝;昨日,きのう,昨夜,昨晩;一昨日,おととい",
        "numeral": _HAN_NUMERALS,
        "few": "数",
        "ordinal prefix": "第",
        "day": "日,日間",
        "unit": "週,週間;ヶ月,か月,カ月,ヵ月,ケ月,ヶ月間,か月間;年,年間",
        "duration": ";;;;半年",
        "month mark": "月",
        "this, last": "今,この;先,昨,去;先々,一昨",
        "past": "過去,最近,直近,ここ,最後",
        "early, mid, late": "上旬,初旬,初め,頭;中旬,半ば;下旬,末,終わり",
        "ago or before": "前,以前,より前",
        "in": "に,中,頃,ごろ",
        "between": "間",
        "and": "と,や",
        "after": "後,より後",
        "since": "から,以降,以来,以後",
        "until": "まで",
        "every, next": "毎,毎週,毎年,来,来週,来年,来月,次",
        "filler": "の",
        "common": "は,を,が,で,た,か,す,何",
        "never": "日本,名前,日記,年齢,統一",
    },
)

KOREAN = Language(
    "ko",
    "hangul",
    {
        "weekend": "주말",
        "season": "봄;여름;가을;겨울",
        "quarter": "q1,1분기;q2,2분기;q3,3분기;q4,4분기;상반기;하반기",
        "days back": "오늘;어제,어젯밤;그저께,그제,엊그제",
        "count": "한;두;세;네;다섯;여섯",
        "few": "몇",
        "ordinal": "첫,첫째;둘째;셋째;넷째",
        "day": "일,일간",
        "unit": "주,주일,주간;달,개월,개월간;년,해,년도,년간",
        "duration": "이틀;사흘,며칠;일주일;보름;반년",
        "month mark": "월,월달",
        "this, last": "이번,올,금;지난,저번,작;지지난,재작",
        "past": "최근,마지막",
        "early, mid, late": "초,초순,초반;중순,중반;말,하순,후반",
        "ago or before": "전,이전",
        "in": "에,에는,동안,쯤",
        "between": "사이",
        "to": "에서",
        "and": "과,와,이나",
        "after": "후",
        "since": "부터,이후,이래",
        "until": "까지",
        "every, next": "매주,매년,다음,내년",
        "filler": "의",
        "common": "은,는,이,가,을,를,도,엔,만",
    },
    # A syllable that begins a longer word is not that word: 주 is a week, and 주문 an order.
    doubtful="주 달 해 일 봄 초 말 전 후",
)

LANGUAGES = (ENGLISH, GERMAN, FRENCH, SPANISH, PORTUGUESE, RUSSIAN, CHINESE, JAPANESE, KOREAN)
