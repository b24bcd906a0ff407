"""Tells whose words a question is after, whether it asks for a time or a reason, and where it really starts."""

import re
from typing import Literal

Speaker = Literal["user", "assistant"]

_SAID = r"said|told|gave|wrote|made|came up|\w+ed\b"
# "You suggested" and "did you say", but not "can you suggest".
_ASSISTANT = (
    rf"\b(?:you|u)(?:'d|'ve| had| have| once)? (?:{_SAID})|\b(?:did|didn'?t|had) (?:you|u)\b"
    r"|\byour (?:\w+ )?(?:answer|advice|suggestion|recommendation|idea|tip|list|explanation)"
    r"|\b(?:we (?:discussed|talked)|our (?:previous|earlier|last) (?:chat|conversation))"
)
_USER = r"\b(?:i|im|ive|my|mine)\b"
# The same in other languages, as plain pieces of text.
_ASSISTANT_PIECES = (
    "hast du|hattest du|du hast|du hattest|tu m'as|tu as |tu avais|m'as-tu|as-tu|dijiste|recomendaste|sugeriste"
    "|você disse|você recomend|você sugeriu|ты говорил|ты сказал|ты советовал|ты предлага|ты рекомендовал"
    "|你说|你之前|你上次|你推荐的|你建议的|你提到|教えてくれた|勧めてくれた|言ってた|추천해준|추천해 준|말해준|알려준"
)
_USER_PIECES = " ich | mein| je | j'| mon | mes | mi | mis | eu | meu | minha | я | мой | моя | мои |我|私|僕|내가|제가"
_WHEN = r"\bwhen\b|\bhow long\b|\bhow many (?:days|weeks|months|years)\b"
_WHEN_PIECES = " wann | quand | cuándo | quando | когда |什么时候|哪天|いつ|언제"
_WHY = r"\bwhy\b|\bhow come\b|\b(?:reasons?|rationale|cause)\b"
_WHY_PIECES = " warum | wieso | pourquoi | por qué | por que | почему | зачем |为什么|为啥|原因|なぜ|なんで|왜 "
_OPENER = re.compile(
    r"^(?:(?:ok(?:ay)?|alright|hm+|um+|oh|ah|btw|hey|yeah|lol|ок|ладно|好的|嗯+)[\s,.!，。]+)+(?=\w)", re.I
)


def speaker(text: str) -> Speaker | None:
    """Return who in a chat said what is asked for, if the question tells."""
    if _has(text, _ASSISTANT, _ASSISTANT_PIECES):
        return "assistant"
    return "user" if _has(text, _USER, _USER_PIECES) else None


def asks_when(text: str) -> bool:
    return _has(text[:40], _WHEN, _WHEN_PIECES)


def asks_why(text: str) -> bool:
    return _has(text[:80], _WHY, _WHY_PIECES)


def without_opener(text: str) -> str:
    """Return "how do I…" for "ok, hmm, how do I…"."""
    return _OPENER.sub("", text)


def _has(text: str, english: str, pieces: str) -> bool:
    text = f" {text.lower().replace('’', chr(39))} "
    return bool(re.search(english, text)) or any(piece in text for piece in pieces.split("|"))
