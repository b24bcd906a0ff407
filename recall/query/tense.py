"""Tells whether a question asks for the newest value of something, or for an earlier one."""

import re
from typing import Literal

Tense = Literal["current", "present", "past", "any"]

# English, German, French, Spanish, Portuguese, Russian, Chinese, Japanese and Korean. A star stands for any ending.
# A word that means something else in English, such as "actual" and "premier", is listed only within a phrase.
_CURRENT = """
current, currently, latest, newest, now, nowadays, recent, recently, these days, still, so far,
aktuell*, derzeit*, momentan*, neueste*, jetzt, zurzeit, inzwischen, immer noch,
actuel*, maintenant, récent*, récemment, désormais, en ce moment,
actualmente, ahora, reciente*, todavía, el actual, la actual, versión actual, valor actual, estado actual,
atual, atuais, atualmente, agora, recente*, ainda,
текущ*, сейчас, теперь, актуальн*, нынешн*, новейш*, недавно, до сих пор,
现在, 現在, 目前, 当前, 當前, 最新, 最近, 如今, 现状, 現状, 今の, 今は, 현재, 지금, 최신, 최근, 요즘
"""
_PAST = """
first, earliest, original, originally, initial, initially, previous, previously, former, formerly, used to,
why did, why was, why were,
zuerst, erste, ersten, erster, erstes, erstmals, ursprünglich*, anfangs, früher*, vorher*, damals,
le premier, la première, à l'origine, au départ, au début, initiale*, précédent*, précédemment, auparavant, ancien*,
primer, primero, primera, originalmente, inicial*, al principio, anterior*, primeiro, primeira, antigamente,
первый, первая, первое, первую, первого, впервые, изначальн*, первоначальн*, сначала, раньше, прежн*, предыдущ*,
最初, 最早, 原来, 原來, 原先, 起初, 当初, 當初, 以前, 曾经, 曾經, 第一次, 首次, 初めて, 元々, もともと, 前回,
처음, 최초, 원래, 예전, 이전
"""
# The first of these in a question tells "what is the limit?" from "what was the limit?".
_PRESENT_VERBS = {"is", "are", "am", "do", "does", "have", "has", "what's", "where's", "who's"}
_PRESENT_VERBS |= {"ist", "sind", "est", "sont", "está", "están", "é", "são"}
_PAST_VERBS = {"did", "was", "were", "war", "waren", "était", "étaient", "era", "fue", "foi"}
# The German "was" is "what", and "est-ce" only marks a question.
_NOT_VERBS = re.compile(r"\bwas (?=ist|sind)|\best-ce")
_FIRST_UNSPACED = "\u3040"


def tense(text: str) -> Tense:
    text = text.lower().replace("’", "'")
    words = re.findall(r"[\w']+", _NOT_VERBS.sub("", text))
    spaced = f" {' '.join(words)} "
    current, past = _has_cue(spaced, _CURRENT), _has_cue(spaced, _PAST)
    if current or past:
        return "any" if current and past else "current" if current else "past"
    verb = next((word for word in words if word in _PRESENT_VERBS or word in _PAST_VERBS), None)
    return "present" if verb in _PRESENT_VERBS else "any"


def _has_cue(spaced: str, cues: str) -> bool:
    return any(
        (cue if cue >= _FIRST_UNSPACED else f" {cue} ".replace("* ", "")) in spaced
        for cue in map(str.strip, cues.split(","))
    )
