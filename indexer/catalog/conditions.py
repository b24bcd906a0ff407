"""The conditions of `where`: what a caller may write, and whether a memory meets them."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from indexer.errors import UsageError
from indexer.memory import Memory, as_utc

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_ORDERS)
_DEFAULTS = Memory(id="", text="").to_json()
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MISSING = object()


class Condition(NamedTuple):
    name: str
    operator: str
    operand: Any


def conditions_in(where: Mapping[str, Any]) -> Iterator[Condition]:
    """Yield the conditions in a mapping of JSON values, such as `{"plan": "pro", "visits": {"$gte": 2}}`."""
    for name, wanted in where.items():
        if name.startswith("$"):
            raise UsageError(f"`where` has no {name}; give field names, all of which must match")
        has_operators = isinstance(wanted, dict) and any(key.startswith("$") for key in wanted)
        for sign, operand in wanted.items() if has_operators else [("$eq", wanted)]:
            if sign not in _OPERATORS:
                raise UsageError(f"there is no operator {sign!r} for {name!r}; choose from {', '.join(_OPERATORS)}")
            if sign in ("$in", "$nin") and not isinstance(operand, list):
                raise UsageError(f"{sign} for {name!r} needs several values; give a list")
            if sign in _ORDERS and type(operand) not in (int, float, str):
                raise UsageError(f"{sign} for {name!r} cannot compare that; give a number, a text or a time")
            yield Condition(name, sign, operand)


def meets(record: str, is_own: bool, conditions: str) -> bool:
    """Return whether a memory's record in the catalog meets all conditions. Both are JSON, as SQLite calls this."""
    fields = json.loads(record)
    return all(_holds(_value(fields, name, is_own), sign, operand) for name, sign, operand in _parsed(conditions))


_parsed = lru_cache(maxsize=32)(json.loads)


def _value(fields: dict[str, Any], name: str, is_own: bool) -> Any:
    """Return a value of the metadata, or else of the field that Recall knows by that name, or else None."""
    if (found := _at(fields.get("extra"), name)) is not _MISSING:
        return found
    # The status of Recall's own memories is the ledger's, and applications mean something else by the word.
    known = (name if name != "status" else "") if is_own else _known_as().get(name, name)
    return fields.get(known, _DEFAULTS.get(known))


def _at(values: object, name: str) -> Any:
    """Follow a name such as "address.city"."""
    if not isinstance(values, dict):
        return _MISSING
    outer, _, inner = name.partition(".")
    return values[name] if name in values else _at(values.get(outer), inner) if inner else _MISSING


@cache
def _known_as() -> dict[str, str]:
    """Map the names that sources use, such as `date`, to the fields that they were read into."""
    from indexer.readers.mapping import FIELDS

    return {other: name for name, (_, others) in FIELDS.items() for other in others}


def _holds(value: Any, sign: str, operand: Any) -> bool:
    """A list meets a condition if it does as a whole, or if one of its items does."""
    values = [value, *value] if isinstance(value, list) else [value]
    if sign in _ORDERS:
        pairs = [(_typed(each), _typed(operand)) for each in values]
        return any(left[0] == right[0] and _ORDERS[sign](left[1], right[1]) for left, right in pairs)
    choices = [_typed(each) for each in (operand if sign in ("$in", "$nin") else [operand])]
    return any(_typed(each) in choices for each in values) == (sign in ("$eq", "$in"))


def _typed(value: Any) -> tuple[type, Any]:
    """Pair a value with its kind, since true is not 1, "2" is not 2, and one time has many spellings."""
    if isinstance(value, str) and _DATE.match(value):
        with suppress(ValueError, OverflowError):
            return datetime, as_utc(datetime.fromisoformat(value))
    return float if type(value) is int else type(value), value
