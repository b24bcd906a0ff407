"""Tells the language of a passage, and stems words by it.

They tell a passage's language, and are left out of the index in passages of that language alone: "die" and "war"
stay words in English. Words that also name things ("may", "will", "us", "go") are left to BM25's weights.
"""

import threading
from collections.abc import Sequence
from functools import cache

import Stemmer

# A question uses the plain form ("what did she buy?") and its answer the past ("I bought"), which
# no stemmer connects. Forms that are common words of their own ("left", "bit", "saw") are not listed.
_IRREGULAR = """
become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch caught;
child children; choose chose chosen; come came; deal dealt; draw drew drawn; drink drank drunk; drive drove driven;
eat ate eaten; fall fell fallen; feed fed; feel felt; fight fought; find found; fly flew flown; foot feet;
forget forgot forgotten; freeze froze frozen; get got gotten; give gave given; go went gone goes; grow grew grown;
hang hung; hear heard; hide hid hidden; hold held; index indices; keep kept; know knew known; learn learnt;
lose lost; make made; man men; mean meant; meet met; mouse mice; pay paid; ride rode ridden; run ran; say said;
see seen; seek sought; sell sold; send sent; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken;
spend spent; stand stood; steal stole stolen; swim swam swum; take took taken; teach taught; tell told;
think thought; throw threw thrown; tooth teeth; understand understood; wake woke woken; wear wore worn; win won;
woman women; write wrote written
"""
PLAIN_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(";")) for form in forms[1:]}

STOP_WORDS = {
    "english": """
a about after again all also am an and any are as at be because been before being both but by can could did do
does doing during each for from had has have having he her here hers herself him himself his how i if in into is
it its itself just me more most my myself no nor not of on once only or other our ours ourselves own same she
should so some such than that the their theirs them themselves then there these they this those through to too
until very was we were what when where which while who whom whose why with would you your yours yourself
aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't won't wouldn't""",
    "german": """
aber als am an auch auf aus bei bin bis da das dass dem den der des die diese dieser dieses du durch ein eine einem
einen einer eines er es für habe haben hat hatte ich ihr im in ist kann mein meine mich mir mit nach nicht noch nur
oder sein seit sich sie sind so über um und uns unser unsere vom von vor wann war waren warum was welche welcher
welches wenn wer werden wie wir wird wo wurde wurden zu zum zur""",
    "french": """
à a ai au aux avec avons ce ces cette comment dans de des du elle en est et été était il ils je la le les leur lui
ma mais me mes mon ne nos notre nous on ont ou où par pas pour pourquoi quand que quel quelle quelles quels qui quoi
sa se ses son sont sur tu un une vous y""",
    "spanish": """
a al como cómo con cuál cuáles cuando cuándo cuántas cuántos de del donde dónde el él ella en era es esta está este
esto fue ha han hay la las le lo los más me mi mis muy no nos nuestra nuestro o para pero por porque que qué quién
se ser si sin sobre son su sus también un una y ya yo""",
    "portuguese": """
a à ao aos as com como da das de do dos e é ela ele em era essa esse esta está este eu foi há isso já mais mas me meu
minha muito na não nas no nos nós nossa nosso o onde os ou para pela pelo por porque quais qual quando que quem são
se sem ser seu sua também tem um uma você""",
    "italian": """
a abbiamo ai al alla anche che chi ci come con cosa da dal dalla dei del della delle di dove e è gli ha hanno ho i il
in io la le lo ma mi mia mio nel nella noi non o per perché più quale quando questa questo se si sono su sul sulla un
una uno""",
    "dutch": """
aan als bij dan dat de deze die dit door een en er geen heb hebben heeft het hij hoe ik in is je maar met mijn naar
niet nog of om ons onze ook op over te tot uit van voor waar waarom wanneer was wat we welke werd wie wij wordt ze
zijn""",
    "catalan": """
a al als amb aquest aquesta com de del dels el els en és està hem hi i jo la les més meu no o on per però perquè quan
que què qui quin quina seu seva són també un una va""",
    "romanian": """
a acest această al ale am ar au că când care ce cine cu cum dar de din după este eu fi fost în la mai nu o pe pentru
prin să sau se și şi sunt un unde unei unui""",
    "swedish": """
är att av de den det detta din där efter eller en ett från för ha hade han har hon hur i inte jag kan med men min när
och också om på sig ska som till under vad var varför vi vilken vår""",
    "danish": """
af at blev de den der det du efter eller en er et for fra har havde hun hvad hvilken hvor hvordan hvorfor hvornår i
ikke jeg kan med men mig min noget og også om på sig skal som til var vi vores""",
    "norwegian": """
å at av ble de den det du eller en er et etter for fra hadde har hun hva hvilken hvor hvordan hvorfor i ikke jeg kan
med meg men min når noe og også om på seg skal som til var vår vi""",
    "finnish": """
ei eivät että he hän ja jo joka jos jotka kanssa koska kuin kuka kun me miksi mikä milloin minä missä miten mitä mutta
myös ne niin nyt ole olemme olen oli olivat olla on ovat se sekä sen sitä tai tämä tämän vain""",
    "estonian": """
aga ei et ja ka kas kes kui kuidas kus ma me meie mida miks millal mis nad ning oli olen oma on pärast seda see selle
sest siis ta veel või""",
    "hungarian": """
a aki ami amely az azt be csak de egy el én és ez ezt fel ha hogy hogyan hol is kell ki lesz már meg még mert mi miért
mikor mint nem nincs pedig után vagy van vannak volt""",
    "polish": """
a ale być był była było co czy dla dlaczego do gdzie i jak jaka jaki jakie jest jego już kiedy która które który kto
lub mi na nie o od oraz po przez przy są się tak te tego ten to tym w z za ze że""",
    "czech": """
a aby ale byl byla bylo co do i jak jako jaký je jeho jsem jsme jsou k kde kdo kdy když která které který má na nebo
není o od po podle při pro proč s se si tak také tento to u už v ve z za ze že""",
    "lithuanian": """
apie ar arba aš bei bet buvo dėl į ir iš jei jie jis kad kada kaip kas kodėl kur kuri kuris mes mūsų ne nes nuo o po
prie su šis tai taip tik už yra""",
    "serbian": """
a ali bi bila bilo bio će da do gde gdje i ili iz ja je jer još kad kada kako kao koja koje koji li mi na ne nije od
po sa sam se smo su šta što to u za zašto""",
    "turkish": """
ama bana ben benim bir biz bu bunu çok da daha de değil en gibi hangi her için ile ise kadar ki kim mi mı mu nasıl ne
neden nedir nerede o olan olarak önce sonra şu var ve veya ya yok""",
    "indonesian": """
ada adalah akan anda apa atau bagaimana belum bisa dalam dan dari dengan di ini itu juga kami kapan karena ke kita
mana mengapa oleh pada saya sebagai siapa sudah telah tetapi tidak untuk yang""",
    "basque": """
ala baina bat bere bezala da dago dira ditu du dugu dut edo ere eta ez gu gure hau hori izan ni noiz nola non nor
zen zer zergatik ziren zuen""",
    "irish": """
a ach ag agus an ar as atá bhfuil bhí cad cén chun conas de do faoi go i is le mar mé muid na nach ní níl ó sa sé seo
sí sin tá""",
    "esperanto": """
al ankaŭ aŭ ĉi ĉu da de el en estas estis ili kaj ke kial kiam kie kiel kio kiu kun la li mi ne ni per por pri sed
sur ŝi tio tiu vi""",
    "sesotho": """
ba bona ea eaba empa ha hae hape ho hore joale ka ke kapa le moo mme tsa tse tsena ya yena""",
    "russian": """
а без бы был была были было быть в вы где да для до его ее её если же за и из или их к как когда кто ли мы на не
но о об он она они от по почему при с со так то ты у уже чем что это я""",
    "greek": """
αλλά αν από αυτή αυτό για γιατί δεν είναι ένα η ή ήταν θα και μας με μια μου να ο οι όταν ποια ποιο ποιος πότε που
πού πώς σε στα στη στην στο στον τα τη την της τι τις το τον του τους των""",
    "armenian": """
այդ այն այս բայց է էր եմ են ենք ես եւ թե ինչ ինչու իր կամ համար հետ մենք մի նա որ ու ով""",
    "arabic": """
أن أو أين إلى إن التي الذي بعد بين ثم ذلك على عن في قد كان كانت كل كيف لا لم لماذا ما ماذا متى مع من نحن هذا هذه هل
هو هي و""",
    "persian": """
آن از است اما این با برای به بود تا چرا چگونه چه در را شد شده کجا که ما من می ها های هم و یا یک""",
    "hindi": """
और इस उस एक कब कहाँ का कि की के कैसे को क्या क्यों था थी थे ने नहीं पर भी मैं में यह लिए वह से हम है हैं हो""",
    "nepali": """
अनि कसरी किन के को गरेको छ छन् छैन तथा तर त्यो थियो पनि भएको भने म मा यो र लागि हामी हो""",
    "tamil": """
அது அந்த அல்லது அவர் ஆனால் இது இந்த இல்லை உள்ள எங்கே எப்படி என்ற என்று என்ன ஏன் ஒரு நான் மற்றும்""",
    "yiddish": """
און אויף איז איך אין אַ אַז אַן דאָס דאס די דער האָט האט וואָס וואס זיי זי זיך מיט ניט נישט ער פֿון פון צו""",
}

# Letters that few languages have. One of them in a passage counts as one more of its language's words.
LETTERS = {
    "german": "äöüß",
    "french": "èêç",
    "spanish": "ñ¿",
    "portuguese": "ãõ",
    "romanian": "ăț",
    "swedish": "åäö",
    "danish": "æø",
    "norwegian": "æø",
    "finnish": "äö",
    "estonian": "õ",
    "hungarian": "őű",
    "polish": "łęż",
    "czech": "řěů",
    "lithuanian": "ėųū",
    "serbian": "ćđ",
    "turkish": "ığ",
    "persian": "پچگ",
}

# A word is first stemmed by its script, which needs no guess. Each entry has the script's first and last letter.
_BY_SCRIPT = {
    "greek": ("α", "ω"),
    "russian": ("а", "я"),
    "armenian": ("ա", "ֆ"),
    "arabic": ("\u0621", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
_FIRST = ("english", *_BY_SCRIPT)
# The others share a script with one of those, or with Hebrew, which has no stemmer.
GUESSED = tuple(language for language in STOP_WORDS if language not in _FIRST)
ALWAYS_STOPPED = " ".join(STOP_WORDS[language] for language in _FIRST).split()
# Prose has far more function words than this. Code and English have a few by chance: "de", "os", "du".
_MIN_CLUES, _MIN_SHARE = 2, 0.08
_STEMMING = threading.Lock()


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(STOP_WORDS[language].split())


# A single letter is as likely to be a variable.
_CLUES = frozenset(" ".join(STOP_WORDS[language] for language in GUESSED).split()).difference(
    ALWAYS_STOPPED, "abcdefghijklmnopqrstuvwxyz"
)


def guess_language(text: str) -> str | None:
    """Return the language of `text`, if it is clearly one of those that their script does not give away."""
    lower = text.lower()
    if len(_CLUES.intersection(lower.split())) + (not text.isascii()) < _MIN_CLUES:
        return None
    words = [word.lower() for word in text.split() if not word.isupper()]
    distinct = set(words)
    accents = {language for language, letters in LETTERS.items() if any(map(lower.__contains__, letters))}
    best = max(STOP_WORDS, key=lambda each: (len(stop_words(each) & distinct) + (each in accents), each in _FIRST))
    clues = _CLUES & stop_words(best) & distinct
    english = stop_words("english") & distinct - stop_words(best)
    is_clear = len(clues) + (best in accents) >= _MIN_CLUES + len(english)
    is_prose = sum(map(clues.__contains__, words)) >= _MIN_SHARE * len(words)
    return best if is_clear and is_prose and best in GUESSED else None


def is_stop_word(word: str) -> bool:
    """Return whether a lower-case word is a stop word in any language."""
    return word in _CLUES or word in ALWAYS_STOPPED


def language_by_script(word: str) -> str:
    if word.isascii():
        return "english"
    return next((language for language, (low, high) in _BY_SCRIPT.items() if low <= word[0] <= high), "english")


def stem(words: Sequence[str], language: str) -> list[str]:
    with _STEMMING:
        stems: list[str] = _stemmer(language).stemWords(words)
    return stems


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
