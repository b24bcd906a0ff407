"""Secrets that no syntax gives away: a value is masked when its shape and the words near it add up.

The more a value looks like a secret, the less has to be said of it. This reads prose, chats, commands, logs,
tables and code alike.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise, takewhile

from indexer.redaction import values, vocabulary
from indexer.redaction.rule import MASKED, Match, Rule, Span, compiled, text_of, word_set
from indexer.redaction.values import BARE
from indexer.redaction.vocabulary import ACCOUNTS, HINT, LINKS, PASSWORD, PLACES, SECRET, STATES, TRADE_WORDS

_WORD = (
    r"(?i:p/w|wi-?fi)|[\u0900-\u0e7f]+|[A-Z]+(?![a-zß-ž])|[^\W\d_][^\W\d_A-Z]*"
    r"|[.?!;](?=\s)|[\n。🔑🔐]|[:=,|/(→—–：\0]|!=+|->|<-|(?<= )-(?= )"
)
_NO_WORDS = r"</?(?:t[dhr]|code|b|p|span|strong|br)>|&quot;|\$PWD|https?://\S+"
_ENDS = frozenset(".?!;\n。\0")
_SIGNS = frozenset([*":=|/→—–：-", "->", "<-"])
_PARTICLES = tuple("是为為はが는은")
_DETERMINERS = frozenset({"the", "my", "our", "your", "its", "their", "his", "her", "a", "an"})
_LINKS_BACK = word_set("is as was for in into ist als como comme es est ( <- - — =")
_LOGINS = word_set("credentials creds login account")
_INPUTS = word_set("field box prompt")
_WORDS_BEFORE, _WORDS_CLOSE, _WORDS_AFTER = 24, 4, 8
# A remark in brackets, a string as a call's first argument, or the value of a flag.
_OPENS = r"""(?: \(|\(b?['"]| --?[a-z-]+ ['"]?)$"""
_FLAG = r"(?:^|\s)[-/]([pPwWaAkKxX])[ :=]*['\"]?$"
_USER_FLAG = r"\s(?:[-/][uUlD]|--user(?:name)?)[ =:]?\S"
_USER_AND = r"\s(?:-[uU]|--user|--auth|-a)[ =]?['\"]?[\w.@\\\0-]*[:,%]$"
# Their short flags take paths, ports and names.
_NO_PASSWORDS = (
    r"\b(?:mkdir|cp|git|cargo|pytest|compose|ssh|scp|grep|rg|ps|tsc|npx|kubectl|heroku|fly|tmux"
    r"|docker (?:run|exec))\b"
)
AFTER_USER = r" / |@[a-z-]+\.[a-z.]+(?:[:,]| \| )"
"""What parts a user's name or address from the password."""
_AFTER_USER = rf"(?:{AFTER_USER})[`'\"*]*$"
_PAIR = r"(?:^|[\s('\"`*])[\w.@\0-]+[`*]*(?: [/:] |[:/%]|['\"], *)['\"`*]*$"
_WORDS_REMEMBERED = 4096

_weight = lru_cache(_WORDS_REMEMBERED)(vocabulary.weight)

_ENOUGH = 5
_BYTES_BEFORE, _BYTES_AFTER = 160, 60


class Shape(IntEnum):
    HARMLESS = 0
    NAME = 1
    """`admin123`: a poor password, or the name of something."""
    DOUBTFUL = 2
    """`otter482`, a commit hash, a UUID."""
    RANDOM = 3
    """What a generator makes, for keys and for ids alike."""
    PASSWORD = 4
    """`0tt3r@lake`, `q7#Vd2!xLp`: what only the rules for passwords make anyone write."""
    CERTAIN = 5
    """`Otter2024!`, the commonest form of that, which needs no word near it."""


UNMISTAKABLE = r"[A-Z][a-z]{3,}(?:\d{2,4}[!#$*]+|[!@]\d{2,4})"
SHORTEST = 6
_SHORTEST_GENERATED = 10
# In random letters and digits, six neighbours in ten differ in kind. In identifiers it is under three.
_RESTLESS = 0.4
_MARK = r"[!@#$%^&*?]"
_STRUCTURED, _NOTATION = vocabulary.shapes("structures"), "(?i)" + vocabulary.shapes("notations")
_TICKET = r"[A-Z][A-Z\d]{0,9}(?:-[A-Z]{1,6})*(?:[-_][A-Z]{0,4}\d+[A-Z]?)+"
_SERIAL = r"[A-Z]{1,5}\d{1,8}[A-Z]{0,3}"
_LEET = str.maketrans("013457@$", "oieastas")
_LEET_INSIDE = r"[A-Za-z][013457@$]{1,2}[a-z]"
_LONG_WITH_A_NUMBER = r"[A-Za-z_.-]{9,}\d{2,4}|[A-Za-z]{5,}\d{3}"
_GRAMMAR = word_set("a an the and or for with from not all per non when how your into out in on at to of by is it as")
_DESCRIBES = r"(?:[^e]ed|[ai]ble|[st]ion|ment|ive|less|ally|ical|ized|ised)$"


def shape_of(value: str) -> Shape:
    """Return how much a value without spaces looks like a secret."""
    value = value[: values.LONGEST_JUDGED]
    if len(value) < SHORTEST or values.is_stand_in(value) or re.search(_STRUCTURED, value):
        return Shape.HARMLESS
    if values.is_public_id(value.removeprefix("0x")):
        return Shape.DOUBTFUL
    if re.fullmatch("[0-9a-f]{7,15}|[0-9A-F]{16}", value):
        return Shape.HARMLESS if value.isdigit() or value.isalpha() else Shape.NAME
    if re.fullmatch(_NOTATION, value) or re.fullmatch(_TICKET, value):
        return Shape.RANDOM if _is_generated(value) and value.isalnum() else Shape.HARMLESS
    if re.fullmatch(_SERIAL, value):
        return Shape.HARMLESS if values.pieces(value)[0].lower() in TRADE_WORDS else Shape.NAME
    if _is_generated(value):
        return Shape.PASSWORD if re.search("[!#$%^&*]", value) else Shape.RANDOM
    if "/" in value or re.search(r"[a-z]\.[a-z]\w*\.|%[0-9A-F]{2}", value):
        return Shape.HARMLESS
    return _as_people_choose(value)


def is_plain_password(word: str) -> bool:
    """Return whether a word could be a password, and is not something said of one, such as "expired"."""
    return values.is_literal(word) and word.lower() not in STATES and not re.search(_DESCRIBES, word)


def is_passphrase(text: str) -> bool:
    """Return whether words without quotes are a list of things, and not a remark such as "kept in the safe"."""
    words = text.split()
    return is_plain_password(words[0]) and _GRAMMAR.isdisjoint(words) and STATES.isdisjoint(words)


def _is_generated(value: str) -> bool:
    if values.is_random(value) and value.count(".") < 3:
        return True
    kinds = [(char.isdigit(), char.isupper()) for char in value if char.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    return len(value) >= _SHORTEST_GENERATED and changes >= _RESTLESS * len(kinds) and not _has_words(value)


def _has_words(value: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Za-z]+\d*(?![^\W_])", value)
    return 2 * sum(len(word) for word in words if values.is_wordy(word) and re.search("(?i)[aeiou]", word)) > len(value)


def _as_people_choose(value: str) -> Shape:
    """Score words with digits and marks, by how much was done to them and whether they are the trade's own."""
    words = [piece.lower() for piece in values.pieces(value) if piece.isalpha()]
    is_trade = any(word in TRADE_WORDS for word in words)
    digits = sum(char.isdigit() for char in value)
    if re.fullmatch(UNMISTAKABLE, value) and not is_trade:
        return Shape.CERTAIN
    if re.search(_MARK, value.rstrip("?")) and (digits or re.search(f"[a-z][A-Z]|[a-z]{_MARK}+[A-Za-z]", value)):
        return Shape.PASSWORD if digits else Shape.DOUBTFUL
    if not digits:
        is_phrase = re.fullmatch(r"[A-Za-z]{3,}([-.])(?:[A-Za-z]{3,}\1){2,}[A-Za-z]{3,}!?", value)
        if is_phrase and not is_trade and not _GRAMMAR.intersection(words):
            return Shape.NAME
        return Shape.HARMLESS if values.is_wordy(value) or len(value) < _SHORTEST_GENERATED else Shape.DOUBTFUL
    if re.search(r"[-_]v\d+$|^[a-z]+(?:[_A-Z][a-z]+)+\d$|\w[+~](?!\d{2,4}$)\w", value):
        return Shape.HARMLESS
    if is_trade:
        is_name = TRADE_WORDS.issuperset(words) and values.is_label(value)
        return Shape.HARMLESS if is_name or values.is_technical(value) or values.is_code(value) else Shape.NAME
    if re.search(_LEET_INSIDE, value) and values.is_wordy(value.rstrip("0123456789").translate(_LEET)):
        return Shape.RANDOM
    if re.fullmatch(_LONG_WITH_A_NUMBER, value):
        return Shape.RANDOM
    return Shape.DOUBTFUL if digits > 1 or len(words) > 1 else Shape.NAME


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
    if re.search(rb"\w[,;:=|()\[\]{}<>]\w", run) and _is_all_noise(text_of(run[: values.LONGEST_JUDGED])):
        yield start, start + len(run)
        return
    for field in re.compile(_FIELD).finditer(data, start, end):
        begin, stop = field.span()
        if opening := re.match(_OPENING, field[0][: values.LONGEST_JUDGED]):
            begin += opening.end()
        if closing := re.compile(_CLOSING).search(data, max(begin, stop - _BYTES_AFTER), stop):
            stop = closing.start()
        yield begin, stop


def _is_all_noise(run: str) -> bool:
    has_name = re.search(r"^\W*[A-Za-z][a-z_]+[:=(\[|]|[a-z]{4}|[A-Z]{5}", run)
    return not has_name and shape_of(run) >= Shape.RANDOM and not re.fullmatch("[0-9A-Fa-f:]+", run)


def _is_secret(data: bytes, start: int, end: int) -> bool:
    value = text_of(data[start : min(end, start + values.LONGEST_JUDGED)])
    if not (shape := shape_of(value)):
        return False
    before, after = context_of(data[max(0, start - _BYTES_BEFORE) : start]), context_of(data[end : end + _BYTES_AFTER])
    is_name = re.match(r"\(|\[|['\"]?(?:=|: )", after)
    return (shape >= Shape.PASSWORD or not is_name) and _adds_up(shape, before, after)


NEARBY = (
    Rule("password", AFTER_USER, rf"(?:{AFTER_USER})`?({_UNUSUAL})", _after_user),
    Rule("secret", _CUE, _UNUSUAL, _in_run),
)
