"""Walks every string of a memory, so that the gate cannot miss a field."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple, get_args

from indexer.memory import DateSource, Link, Memory, Sensitivity, Status
from indexer.redaction.names import holds

_FIELDS = tuple(spec.name for spec in fields(Memory))
_values_of = attrgetter(*_FIELDS)
_IDENTITIES = frozenset({"id", "thread", "author", "key", "supersedes"})
# Recall's own words. A user's pattern that matched one would otherwise leave an invalid record.
_FIXED = {
    "status": get_args(Status),
    "sensitivity": get_args(Sensitivity),
    "date_source": get_args(DateSource),
}
_LISTS = (list, tuple, set, frozenset)


class Cleaners(NamedTuple):
    text: Callable[[str], str]
    identity: Callable[[str], str]
    """For a string that names something, and must stay distinct."""
    named: Callable[[str, str], str]
    """For a value under a key that names a credential. It takes the key and the value."""


def values_of(memory: Memory) -> dict[str, Any]:
    return dict(zip(_FIELDS, _values_of(memory), strict=True))


def strings_in(values: Iterable[Any], keys: list[str]) -> list[str]:
    """Return every string, however deep. The keys of mappings are also added to `keys`."""
    found: list[str] = []
    for value in filter(None, values):
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, _LISTS):
            found += strings_in(value, keys)
        elif isinstance(value, Mapping):
            keys += map(str, value)
            keys.append(_label(value))
            found += strings_in((*value, *value.values()), keys)
    return found


def cleaned(values: Mapping[str, Any], cleaners: Cleaners) -> dict[str, Any]:
    """Return a memory's fields, with every string replaced."""

    def clean(value: Any, text: Callable[[str], str], key: str = "") -> Any:
        if isinstance(value, Link):
            return Link(cleaners.identity(value.to), text(value.kind))
        if isinstance(value, Mapping):
            return clean_mapping(value, key)
        if isinstance(value, _LISTS):
            return type(value)(clean(item, text, key) for item in value)
        if key and type(value) in (str, int):
            masked = cleaners.named(key, str(value))
            return value if masked == str(value) else masked
        return text(value) if isinstance(value, str) else value

    def clean_mapping(mapping: Mapping[Any, Any], outer: str) -> dict[Any, Any]:
        result = {}
        for original, value in mapping.items():
            key = clean(original, cleaners.identity)
            names = (str(key), cleaners.text(_label(mapping)) if key == "value" else "", outer)
            result[key] = clean(value, cleaners.text, next(filter(holds, names), ""))
        return result

    return {
        name: value
        if value in _FIXED.get(name, ())
        else clean(value, cleaners.identity if name in _IDENTITIES else cleaners.text)
        for name, value in values.items()
    }


def _label(mapping: Mapping[Any, Any]) -> str:
    """The name in a pair such as `{"name": "DB_PASSWORD", "value": …}`."""
    return str(mapping.get("name") or mapping.get("key") or "") if "value" in mapping else ""
