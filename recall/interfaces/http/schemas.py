"""Describes what `to_json` makes of the library's results, in JSON Schema."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from indexer.memory import Memory
from recall.results import STORAGE_FIELDS

Schema = dict[str, Any]

_PLAIN: dict[object, Schema] = {
    NoneType: {"type": "null"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    datetime: {"type": "string", "format": "date-time"},
}


def schema_of(kind: Any, named: dict[str, Schema]) -> Schema:
    """Return the schema of a type. Those of the records within it are added to `named`, and referred to."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(each, named) for each in arguments]}
    if origin in (list, tuple):
        return {"type": "array", "items": schema_of(arguments[0], named)}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": schema_of(arguments[1], named)}
    if origin is Counter:
        return schema_of(dict[str, int], named)
    if not (is_dataclass(kind) or hasattr(kind, "_asdict")):
        return _PLAIN.get(kind, {})
    assert isinstance(kind, type)
    if kind.__name__ not in named:
        named[kind.__name__] = {}  # A record may hold others of its own kind.
        named[kind.__name__] = _record(kind, named)
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _record(kind: type, named: dict[str, Schema]) -> Schema:
    hints = get_type_hints(kind)
    if issubclass(kind, Memory):
        hints = {name: hint for name, hint in hints.items() if name not in STORAGE_FIELDS} | {"content_hash": str}
    properties = {name: schema_of(hint, named) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, "required": list(properties)}
