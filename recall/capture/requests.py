"""Finds what a person's own prompt asks to be remembered."""

import re
from collections.abc import Iterator

_MIN_BYTES = 8
_MAX_CHARS = 50_000  # Every prompt is searched for a cue, and a longer one is a pasted document.

# Words that may stand before the request, as in "oh, and please remember".
_LEAD = r"""(?:(?:ok(?:ay)?|oh|ah|and|also|so|but|now|just|hey|btw|by\ the\ way|one\ more\ thing|please|pls|thanks
    |yes|no|always|you\ (?:should|must|need\ to)|i(?:\ want|\ need|'d\ like|\ would\ like)\ you\ to
    |claude|codex|gemini|copilot|for\ (?:the\ )?future(?:\ reference)?|for\ next\ time|going\ forward|from\ now\ on
    |und|bitte|übrigens|außerdem|ach\ ja|et|aussi|au\ fait|stp|svp|s'il\ (?:te|vous)\ plaît
    |y|también|además|por\ favor|por\ cierto|e|também|aliás|и|а|ещ[её]|также|кстати|пожалуйста|да)[\s,!:-]+
    |(?:请你|请|請|麻烦你?|你要|你得|一定要|帮我|幫我|给我|另外|还有|对了|以后|好的|あと|それと|それから|ちなみに
    |그리고|참고로|꼭|앞으로|이거|이것만)[\s,，、]*){0,5}"""
# The imperative of each language, which is followed by punctuation or by one of `_THAT`.
_VERB = r"""(?:remember|memori[sz]e|(?:don'?t|do\ not|never)\ forget|(?:keep|bear)\ in\ mind|make\ a\ note
    |(?:save|add|commit)(?:\ this)?\ to\ (?:your\ )?memory
    |merke?\ (?:dir|euch)|merken\ sie\ sich|denke?\ (?:da|d)ran|vergiss\ nicht
    |retiens|retenez|mémorise|(?:souviens|rappelle)[-\ ]toi|(?:souvenez|rappelez)[-\ ]vous|n'oubliez?\ pas
    |recuerd[ae]|recordá|memoriza|acu[eé]rdate|no\ (?:te\ )?olvides|ten\ en\ cuenta
    |lembr[ea](?:-[st]e)?|não\ (?:se\ |te\ )?esqueças?|tenha\ em\ mente
    |запомни(?:те)?|помни(?:те)?|не\ забывай(?:те)?|не\ забудь(?:те)?|имей(?:те)?\ в\ виду)
    (?:,?\ (?:please|bitte|bien|пожалуйста|for\ (?:the\ future|later|next\ time)|für\ die\ zukunft|pour\ la\ suite
    |para\ (?:el|o)\ futuro|на\ будущее))?"""
_THIS = r"(?:\ (?:this|that|it|these|the\ following|das|dies|folgendes|ceci|ça|cela|esto|eso|isto|isso|disso|это))?"
_THAT = r"(?:that\ |dass\ |(?:de\ )?que\ |qu'|что\ )"
# English drops its "that", and "to always" starts a standing wish, where "to" alone starts an errand.
_STATEMENT = r"""(?:(?=(?:we|i|our|my)\b)
    |(?=(?:the|this)\ (?:(?!(?:i|we|you|that|wh\w+)\b)\S+\ ){1,4}(?:is|are|uses|runs|lives|needs|must)\b)
    |to\ (?=(?:always|never)\b))"""
_EAST = r"""(?:[记記][住着著下]来?|[记記]一下|牢记|别忘了|不要忘记
    |(?:[覚憶]|おぼ)えて(?:おいて|といて|いて)?(?:ください|下さい|ほしい|ね)?
    |忘れないで(?:ください|ね)?|記憶して(?:おいて)?(?:ください)?
    |기억\ ?(?:해\ ?(?:둬|줘|주세요|두세요|놔|라)?요?|하세요)|잊지\ ?마(?:세요)?)"""

# These two are slow to compile, and are left to `re` until some prompt has a cue.
_BEFORE = rf"""(?isx){_LEAD}(?:(?P<polite>(?:can|could|will|would)\ you\ (?:please\ )?)?{_VERB}
            (?:,?\ {_THAT}|{_THIS}(?:\ for\ (?:later|next\ time))?\s*(?:[:,]|\s[-–—]\s)|\ {_STATEMENT})
        |{_EAST}(?:这一?点|这个|一下)?\s*[:：,，、]|[记記]住(?![了的吗没密])
        )\s*(?P<fact>.*)"""
# "The port is 81, remember that", and the usual order of Japanese and Korean.
_AFTER = rf"""(?isx)(?P<fact>.*?)(?:(?:^|[,;]\ |\ [-–—]\ ){_LEAD}(?:{_VERB}{_THIS}|retiens-le|souviens-t'en|recuérdalo)
        |(?:^|[,，、]\s*|(?:という)?ことを?、?|って|と、?|から、?|ので、?
            |(?<=[걸거을를것니까고])\ (?:꼭\ )?){_LEAD}(?:これを?|それを?)?
        {_EAST}(?:这一?点|这个)?)[\s.!。！]*"""
# "Remember that bug from Friday": here "that" points at something, and introduces no statement.
_POINTING = re.compile(
    r"\bthat (?:\w+ ){0,2}(?:time|bug|thing|issue|problem|error|script|test|file|function) "
    r"(?:when|where|we|i|you|from|with|about)\b",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_CUE = re.compile(rf"{_VERB}|{_EAST}|retiens-le|souviens-t'en|recuérdalo", re.IGNORECASE | re.VERBOSE)


def has_cue(prompt: str) -> bool:
    """Return whether the prompt speaks of remembering at all. It is quick, and most prompts do not."""
    return bool(_CUE.search(prompt[:_MAX_CHARS].replace("’", "'")))


def asked_to_remember(prompt: str) -> list[str]:
    """Return each thing that the prompt asks to be remembered, in the person's words and without the request.

    What is saved this way needs no review, so a doubtful request is passed over.
    """
    if not has_cue(prompt):
        return []
    from recall.capture.prose import QUOTATION, typed_sentences

    facts, previous = list[str](), ""
    for sentence, below in typed_sentences(prompt.replace("’", "'"), re.compile(_BEFORE).match):
        if _CUE.search(QUOTATION.sub("", sentence)):
            facts += (fact.strip(" ,，、;\0") for fact in _requested(sentence, previous, below))
        previous = sentence
    return list(dict.fromkeys(fact for fact in facts if _says_something(fact)))


def _says_something(fact: str) -> bool:
    return len(re.sub(r"\[(?:PRIVATE|REDACTED)[^\]]*\]", "", fact).encode("utf-8", "replace")) >= _MIN_BYTES


def _requested(sentence: str, previous: str, below: list[str]) -> Iterator[str]:
    is_question = sentence.endswith(("?", "？"))
    if found := re.fullmatch(_BEFORE, sentence):
        if not found["fact"]:
            yield from _listed(below)
        elif (found["polite"] or not is_question) and not _POINTING.search(sentence[: found.start("fact") + 40]):
            yield found["fact"].rstrip("?")
    elif (found := re.fullmatch(_AFTER, sentence)) and not previous.endswith(("?", "？")):
        yield found["fact"] or previous


def _listed(lines: list[str]) -> Iterator[str]:
    """Yield the items of the list that follows "remember:", or else the next line."""
    for number, line in enumerate(lines):
        item = _ITEM.match(line)
        if item or number == 0:
            yield line[item.end() :] if item else line
        if not item:
            return
