"""Reads `--where` and `--metadata`: `NAME=VALUE`, a comparison such as `visits>=2`, or a JSON object."""

import json
import re
from contextlib import suppress
from typing import Any

from indexer.errors import UsageError

_SIGNS = {"=": "$eq", "!=": "$ne", ">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_COMPARISON = re.compile(r"\s*([^=!<>]+?)\s*(!=|>=|<=|=|>|<)\s*(.*)", re.DOTALL)


def where_of(texts: list[str] | None) -> dict[str, Any] | None:
    """Return the conditions as the library takes them, or None if there are none."""
    where: dict[str, dict[str, Any]] = {}
    for name, sign, value in (each for text in texts or () for each in _comparisons(text, "--where")):
        has_operators = isinstance(value, dict) and any(key.startswith("$") for key in value)
        conditions = value if has_operators else {_SIGNS[sign]: value}
        if where.setdefault(name, {}).keys() & conditions.keys():
            raise UsageError(f'--where says that twice of {name!r}; for several values, use "$in" or "$nin" in JSON')
        where[name] |= conditions
    return where or None


def metadata_of(texts: list[str] | None) -> dict[str, Any] | None:
    """Return the fields as the library takes them, or None if there are none."""
    pairs = [each for text in texts or () for each in _comparisons(text, "--metadata")]
    if any(sign != "=" for _, sign, _ in pairs):
        raise UsageError("--metadata sets values and compares none; write NAME=VALUE")
    return {name: value for name, _, value in pairs} if texts else None


def _comparisons(text: str, option: str) -> list[tuple[str, str, Any]]:
    if isinstance(values := _value(text), dict):
        return [(name, "=", value) for name, value in values.items()]
    if text.lstrip().startswith("{") or not (match := _COMPARISON.fullmatch(text)):
        raise UsageError(f"{option} cannot read {text!r}; write NAME=VALUE, or a JSON object with double quotes")
    return [(match[1], match[2], _value(match[3]))]


def _value(text: str) -> Any:
    """Return what the text means in JSON, such as 3 or true, or else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str)
    return text
