"""Picks the sentences that state a decision, a preference, a to-do or an insight.

A proposal costs its reader's attention, so the cues are phrases and not single common words.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recall.memories.quotations import sentences, words_of

_MIN_WORDS = 3
_MAX_CHARS = 400
# A turn longer than this is a pasted document, and a hook has no time for the rest.
_MAX_TURN_CHARS = 200_000

_WE = r"(?:we|i|the team)(?:'ve| have| has|'d| had)?(?: (?:all|also|now|finally|really|much|generally|just))?"
# The first that matches names the category.
_CUES = {
    "decision": rf"""\b(?:decided (?:to|on|that|against|not|we)|{_WE} (?:decided|agreed|chose|picked|went with)
        |agreed (?:to|on|that)|settled on|opted (?:for|to)|(?:the|our|final) (?:decision|choice) (?:is|was)
        |(?:let's|we'll|we will) (?:go with|stick with|use|switch to)|we(?:'re| are) (?:going with|switching to))\b
        |^decision:""",
    "todo": r"""^(?:to-?do|fixme|action item|next step|follow[- ]up)s?\b|\btodo:|^\[ \]
        |\b(?:(?:we|i|you) (?:still )?(?:need|have) to|still needs? to|(?:we|i) (?:should|must)|remind me to
        |(?:remember|don't forget) to)\b""",
    "preference": rf"""\b(?:{_WE} (?:prefer|hate|dislike|love|like|don't like|do not like|rather)|prefers
        |(?:my|our) preference|from now on|i (?:always|never) (?:use|want)|i want you to (?:always|never))\b
        |^(?:please )?(?:always|never|prefer)\b|^preference:""",
    "learning": rf"""\b(?:{_WE} (?:learned|learnt|reali[sz]ed|discovered|found out|found that)|turn(?:s|ed) out
        |(?:learned|learnt|reali[sz]ed|discovered) that|root cause (?:is|was)|the (?:trick|catch|fix) (?:is|was)
        |(?:is|was) caused by)\b|^(?:til|lesson(?: learned)?|insight|gotcha):""",
    "note": r"""^(?:important|critical|remember|note to self)[:,!]
        |\b(?:remember that|keep in mind|it(?:'s| is) (?:important|critical) (?:to|that))\b""",
}
_PATTERNS = {category: re.compile(re.sub(r"\n\s*", "", cue), re.IGNORECASE) for category, cue in _CUES.items()}
# An assistant's plans and likes are narration of its work, unless it labels them.
_NARRATION = ("todo", "preference")
_LABELLED = re.compile(r"(?:to-?do|action item|follow[- ]up):", re.IGNORECASE)
_UNSETTLED = re.compile(
    r"^(?:if|maybe|perhaps|suppose|once|whether|never mind)\b|\b(?:not|n't|never) (?:yet )?(?:decided|agreed|settled)\b"
    r"|n't (?:yet )?(?:decided|agreed|settled)\b",
    re.IGNORECASE,
)

_NOT_SPEECH = re.compile(
    r"<(recalled-memories|system-reminder)(?=[\s>]).*?(?:</\1>|\Z)|^[ \t]*(```|~~~).*?(?:^[ \t]*\2|\Z)",
    re.DOTALL | re.MULTILINE,
)
# What `recall search`, `get` and `list` print, JSON, quotations, headings and tables.
_PRINTED = re.compile(
    r"^\d+\. .* \([^()\n]*(?: ago|just now|dated [\d-]+)[^()\n]*\)(?:\n {3}.*)*"
    r"|^.*\b\d{8}-[0-9a-f]{8}\b.*|^[ \t]*(?:[>|{]|#+ |\"\w+\": ).*",
    re.MULTILINE,
)
# `recall get` prints the text first, so nothing before these lines is known to be the speaker's own.
_FACTS_OF_GET = re.compile(r"^id {4,}\S.*\ncategory {4,}\S.*(?:\n(?:[a-z][a-z ]{11}| {12}) \S.*)*", re.MULTILINE)
_WRAPPED = re.compile(r"(?<=[\w,])\n[ \t]*(?=[a-z])(?!\w+:)")
_LEAD = re.compile(r"(?:[-*+•] +|\d+[.)] +)?(?:(?P<speaker>user|human|assistant|ai|claude|me): *)?", re.IGNORECASE)


class Statement(NamedTuple):
    category: str
    text: str


def statements(text: str, author: str | None = None) -> Iterator[Statement]:
    """`text` is one turn, or several with "User:" and "Assistant:" before them."""
    speech = _PRINTED.sub("", _FACTS_OF_GET.split(_NOT_SPEECH.sub("\n", text)[:_MAX_TURN_CHARS])[-1])
    speaker = (author or "").casefold()
    for sentence in sentences(_WRAPPED.sub(" ", speech).replace("**", "")):
        if lead := _LEAD.match(sentence):
            speaker, sentence = (lead["speaker"] or speaker).casefold(), sentence[lead.end() :]
        if category := _category(sentence.replace("’", "'"), speaker in ("assistant", "ai", "claude")):
            yield Statement(category, sentence.removeprefix("[ ] "))


def _category(sentence: str, by_assistant: bool) -> str | None:
    if len(sentence) > _MAX_CHARS or sentence.endswith(("?", ":")) or len(words_of(sentence)) < _MIN_WORDS:
        return None
    category = next((name for name, cue in _PATTERNS.items() if cue.search(sentence)), None)
    is_narration = by_assistant and category in _NARRATION and not _LABELLED.match(sentence)
    return None if is_narration or _UNSETTLED.search(sentence) else category
