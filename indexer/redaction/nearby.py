"""Secrets that no syntax gives away: a value is masked when its shape and the words near it add up.

The more a value looks like a secret, the less has to be said of it. This reads prose, chats, commands, logs,
tables and code alike.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, takewhile

from indexer.redaction import vocabulary
from indexer.redaction.rule import MASKED, Match, Rule, Span, compiled, text_of
from indexer.redaction.values import BARE, LONGEST_JUDGED, SHORTEST, UNMISTAKABLE, Shape, shape_of
from indexer.redaction.vocabulary import ACCOUNTS, HINT, LINKS, PASSWORD, PLACES, SECRET

_WORD = (
    r"(?i:p/w|wi-?fi)|[\u0900-\u0e7f]+|[A-Z]+(?![a-zß-ž])|[^\W\d_][^\W\d_A-Z]*"
    r"|[.?!;](?=\s)|[\n。🔑🔐]|[:=,|/(→—–：\0]|!=+|->|<-|(?<= )-(?= )"
)
_NO_WORDS = r"</?(?:t[dhr]|code|b|p|span|strong|br)>|&quot;|\$PWD|https?://\S+"
_ENDS = frozenset(".?!;\n。\0")
_SIGNS = frozenset([*":=|/→—–：-", "->", "<-"])
_PARTICLES = tuple("是为為はが는은")
_DETERMINERS, _LINKS_BACK, _LOGINS, _INPUTS = map(vocabulary.listed, ("determiners", "links_back", "logins", "inputs"))
_WORDS_BEFORE, _WORDS_CLOSE, _WORDS_AFTER = 24, 4, 8
# A remark in brackets, a string as a call's first argument, or the value of a flag.
_OPENS = r"""(?: \(|\(b?['"]| --?[a-z-]+ ['"]?)$"""
_FLAG = r"(?:^|\s)[-/]([pPwWaAkKxX])[ :=]*['\"]?$"
_USER_FLAG = r"\s(?:[-/][uUlD]|--user(?:name)?)[ =:]?\S"
_USER_AND = r"\s(?:-[uU]|--user|--auth|-a)[ =]?['\"]?[\w.@\\\0-]*[:,%]$"
_NO_PASSWORDS = rf"\b(?:{vocabulary.shapes('programs_without_passwords')})\b"
AFTER_USER = r" / |@[a-z-]+\.[a-z.]+(?:[:,]| \| )"
"""What parts a user's name or address from the password."""
_AFTER_USER = rf"(?:{AFTER_USER})[`'\"*]*$"
_PAIR = r"(?:^|[\s('\"`*])[\w.@\0-]+[`*]*(?: [/:] |[:/%]|['\"], *)['\"`*]*$"
_WORDS_REMEMBERED = 4096

_weight = lru_cache(_WORDS_REMEMBERED)(vocabulary.weight)

_ENOUGH = 5
_BYTES_BEFORE, _BYTES_AFTER = 160, 60


def context_of(data: bytes) -> str:
    """Return bytes as text, with a NUL for each mask."""
    return text_of(re.sub(MASKED + b"+", b"\0", data))


def words_of(text: str) -> list[str]:
    """Return the words, in lower case and with identifiers taken apart, and the punctuation that matters."""
    return [word.lower() for word in re.findall(_WORD, re.sub(_NO_WORDS, " ", text))]


def _adds_up(shape: Shape, before: str, after: str) -> bool:
    """Return whether a value's shape and the text on both its sides say enough. A NUL there is a masked secret.

    The text scores the weight of its best credential word: one more if that leads to the value, one less if it is in
    another sentence.
    """
    lead, rest = words_of(before)[-_WORDS_BEFORE:], words_of(after.partition("\n")[0])[:_WORDS_AFTER]
    stands_alone = bool(re.search(r"\n(?:\[[\d: -]+\] )?(?:\w+: )?[\s>*`'\"-]*$", before)) and not rest
    if stands_alone:
        # A line that holds nothing else answers the line above.
        lines = [line for line in before.split("\n")[:-1] if words_of(line) and "```" not in line]
        lead = [*(word for word in words_of("".join(lines[-1:])) if word not in _ENDS), ":"]
    score = max(_from_lead(lead, before), _from_rest(rest), _from_flag(before))
    return shape + score >= _ENOUGH and (shape >= Shape.PASSWORD or not _is_named_otherwise(lead))


def _weights(words: list[str]) -> list[int]:
    """Return each word's weight, which is none in "design token" and "password policy"."""
    padded = ["", *words, "", ""]
    return [_in_place(*padded[at : at + 4]) if _weight(word) else 0 for at, word in enumerate(words)]


def _in_place(before: str, word: str, after: str, then: str) -> int:
    weight = _weight(word)
    is_topic = after in vocabulary.TOPICS and after != "at" and not _weight(then) and (word, after) != ("session", "id")
    if is_topic or (vocabulary.is_qualified(before, word) and (weight < PASSWORD or word == "pass")):
        return 0
    if word == "log":
        return HINT if after in ("in", "on", "into") else 0
    is_adjective = after.isalpha() and after not in LINKS and after not in PLACES
    if word == "key" and (_weight(before) or (before.isalpha() and not is_adjective)):
        return SECRET
    if word in ("passwords", "tokens", "secrets") and after != ":":
        return weight - 1
    return HINT if word in ("pass", "pat", "community", "auth") and is_adjective else weight


def _is_link(word: str) -> bool:
    return word in LINKS or word in _SIGNS or word.endswith(_PARTICLES)


def _from_lead(lead: list[str], before: str) -> int:
    """Score the words before the value, in its own sentence and in the one before."""
    ends = [0, 0, *(index + 1 for index, word in enumerate(lead) if word in _ENDS)]
    weights = _weights(lead)
    near, far = _together(lead[ends[-1] :], weights[ends[-1] :]), max(weights[ends[-2] : ends[-1]], default=0)
    last = next((word for word in reversed(lead) if word.isalpha()), "")
    is_pair = bool(re.search(_PAIR, before)) and not (_weight(last) and last not in ACCOUNTS)
    if is_pair and (last in ACCOUNTS or _LOGINS.intersection(lead[ends[-1] :])):
        return PASSWORD + 1
    if (is_pair and near) or (last in ACCOUNTS and (lead[-1] in _SIGNS or lead[-1] == ",")):
        return max(near, SECRET) + 1
    if not (best := max(near, far - 1, HINT if re.search(_AFTER_USER, before) else 0)):
        return 0
    if ends[-1] < len(lead) and (_is_link(lead[-1]) or weights[-1] or is_pair or re.search(_OPENS, before)):
        return best + 1
    return best if any(weights[-_WORDS_CLOSE:]) else min(best, SECRET)


def _together(words: list[str], weights: list[int]) -> int:
    """Return the greatest weight. Two hints, as in "log in as admin", count as much as "secret" does."""
    cues = {word for word, weight in zip(words, weights, strict=True) if weight}
    return max(*weights, SECRET if len(cues) > 1 else 0, 0)


def _from_rest(rest: list[str]) -> int:
    """Score "… is the password", "… (old token)" and "… in the password box"."""
    rest = [word for word in takewhile(lambda word: word not in _ENDS, rest) if word not in _INPUTS]
    if not (best := _together(rest, _weights(rest))) or rest[0] in (":", "=", "/"):
        return 0
    # In "otter42, password: …" the credential word has a value of its own.
    if any(_weight(word) and then in (":", "=", "is") for word, then in pairwise(rest)):
        return HINT
    is_named = _weights(rest)[-1] or rest[0] in ("is", "as")
    if rest[0] in _LINKS_BACK and is_named and (rest[0] != "is" or _DETERMINERS.intersection(rest[1:3])):
        return best + 1
    return min(best, SECRET)


def _from_flag(before: str) -> int:
    """Score the short flags that programs take passwords by."""
    command = before.replace("\\\n", " ").rpartition("\n")[2]
    if re.search(_USER_AND, command):
        return PASSWORD
    if not (flag := re.search(_FLAG, command)) or re.search(_NO_PASSWORDS, re.split("[|;&]", command)[-1]):
        return 0
    return SECRET + (flag[1] in "pPwW") + bool(re.search(_USER_FLAG, command))


def _is_named_otherwise(lead: list[str]) -> bool:
    """Return whether the word straight before the value says that it is a commit, a host, a place or the like."""
    if lead and lead[-1] in PLACES:
        return " ".join(lead[-2:]) not in ("identified by", "salasana on")
    named = [word for word in lead if not _is_link(word)]
    if not named or named[-2:] == ["session", "id"]:
        return False
    if named[-1] not in vocabulary.OWNERS:
        return named[-1] in vocabulary.LABELS
    clause = list(takewhile(lambda word: word not in _ENDS and word not in (",", "and"), reversed(named)))[::-1]
    weights = _weights(clause)
    speaks_of_secret = max(weights, default=0) >= SECRET or (named[-1] == "account" and not ACCOUNTS.isdisjoint(clause))
    return not (speaks_of_secret and _is_link(lead[-1]))


_CUE = rf"{vocabulary.CUE}|\s[-/][pPwWaAkKxXuU]|{UNMISTAKABLE}"
_UNUSUAL = f"{BARE}*(?:{vocabulary.shapes('oddities')}){BARE}*"
_FIELD = rb"(?:[^,;:=|()\[\]{}<>\xff]|=(?==*(?:$|[,;|)\]}<])))+"
# What stands around a value in the same field: Markdown, a flag, a user's name, an entity, a host.
_OPENING = rb"\*\*|\*(?=.*\*$)|-[pP](?=.{6})|[a-z][a-z_.-]{1,19}[/%](?![^/]*/)(?=.{6,24}$)"
_CLOSING = rb"(?:\*\*)?[.?]*(?:\*\*)?$|&[a-z_]+$|@[a-z][a-z0-9-]+\.[a-z].*$"


def _in_run(match: Match) -> Iterator[Span]:
    """Locate the secrets in an unusual run of characters, if a credential word is within reach."""
    data, (start, end) = match.string, match.span()
    # Other rules know where a URL keeps its secrets.
    address = data.find(b"://", start, end)
    end = address if address >= 0 else end
    if end - start < SHORTEST:
        return
    cue = compiled(_CUE).search(data, max(0, start - _BYTES_BEFORE))
    reach = cue.start() - _BYTES_AFTER if cue else len(data)
    if reach > end:
        # An empty span moves the search on, to the last word that is out of reach.
        space = max(data.rfind(b" ", end, reach), data.rfind(b"\n", end, reach))
        yield (space, space) if space >= 0 else (reach, reach)
    else:
        yield from _secrets_in(data, start, end)


def _after_user(match: Match) -> Iterator[Span]:
    """Locate the second half of `deploy / …` or `ana@example.org:…`, which needs no credential word."""
    return _secrets_in(match.string, *match.span(1))


def _secrets_in(data: bytes, start: int, end: int) -> Iterator[Span]:
    return (span for span in _candidates(data, start, end) if _is_secret(data, *span))


def _candidates(data: bytes, start: int, end: int) -> Iterator[Span]:
    """Split a run of characters at its punctuation, unless the punctuation is part of a generated password."""
    run = data[start:end].rstrip(b".,")
    if re.search(rb"\w[,;:=|()\[\]{}<>]\w", run) and _is_all_noise(text_of(run[:LONGEST_JUDGED])):
        yield start, start + len(run)
        return
    for field in re.compile(_FIELD).finditer(data, start, end):
        begin, stop = field.span()
        if opening := re.match(_OPENING, field[0][:LONGEST_JUDGED]):
            begin += opening.end()
        if closing := re.compile(_CLOSING).search(data, max(begin, stop - _BYTES_AFTER), stop):
            stop = closing.start()
        yield begin, stop


def _is_all_noise(run: str) -> bool:
    has_name = re.search(r"^\W*[A-Za-z][a-z_]+[:=(\[|]|[a-z]{4}|[A-Z]{5}", run)
    return not has_name and shape_of(run) >= Shape.RANDOM and not re.fullmatch("[0-9A-Fa-f:]+", run)


def _is_secret(data: bytes, start: int, end: int) -> bool:
    value = text_of(data[start : min(end, start + LONGEST_JUDGED)])
    if not (shape := shape_of(value)):
        return False
    before, after = context_of(data[max(0, start - _BYTES_BEFORE) : start]), context_of(data[end : end + _BYTES_AFTER])
    is_name = re.match(r"\(|\[|['\"]?(?:=|: )", after)
    return (shape >= Shape.PASSWORD or not is_name) and _adds_up(shape, before, after)


NEARBY = (
    Rule("password", AFTER_USER, rf"(?:{AFTER_USER})`?({_UNUSUAL})", _after_user),
    Rule("secret", _CUE, _UNUSUAL, _in_run),
)
