"""A LangGraph store. Each label of a namespace is a Recall namespace inside the one before it."""

import asyncio
import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import reduce
from itertools import takewhile
from typing import Any

from indexer.errors import UsageError
from indexer.memory import Memory, digest
from indexer.redaction import Redactor
from recall.api import Recall
from recall.arguments import json_object
from recall.integrations import needing

with needing("langgraph"):
    from langgraph.store import base
    from langgraph.store.base import GetOp, Item, ListNamespacesOp, PutOp, SearchItem, SearchOp
    from langgraph.store.memory import InMemoryStore

Labels = tuple[str, ...]

_CATEGORY = "item"
_STAND_IN = re.compile(r"\[REDACTED\]#([0-9a-f]{32})")
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class RecallStore(base.BaseStore):
    """Keeps each item as a memory. `fields` are the paths that a query searches, by default the whole value."""

    def __init__(self, memory: Recall, *, fields: Sequence[str] | None = None) -> None:
        self._memory, self._fields = memory, fields

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Answer the reads from the store as it was, and then write. Of two puts to one key, the last counts."""
        results: list[base.Result] = []
        puts: dict[Labels, dict[str, PutOp]] = {}
        for op in ops:
            match op:
                case GetOp():
                    found = self._at(op.namespace).list(key=_slot(op.key), category=_CATEGORY, scope="project")
                    results.append(Item(**_fields(op.namespace, found[0], op.key)) if found else None)
                case SearchOp():
                    results.append(self._search(op))
                case ListNamespacesOp():
                    results.append(self._list_namespaces(op))
                case PutOp():
                    puts.setdefault(op.namespace, {})[_slot(op.key)] = op
                    results.append(None)
                case _:
                    raise ValueError(f"{type(op).__name__} is not an operation of a store")
        for labels, by_key in puts.items():
            self._put(self._at(labels), by_key.values())
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _at(self, labels: Labels) -> Recall:
        return reduce(Recall.namespace, labels, self._memory)

    def _under(self, labels: Labels) -> Iterator[tuple[Labels, Recall]]:
        """Yield a namespace and all inside it."""
        if (memory := self._at(labels)).exists():
            yield labels, memory
            for name in memory.namespaces():
                yield from self._under((*labels, name))

    def _put(self, memory: Recall, ops: Iterable[PutOp]) -> None:
        new, changed, gone = [], {}, []
        for op in ops:
            known = memory.list(key=_slot(op.key), category=_CATEGORY, status="all", scope="project")
            if op.value is None:
                gone += [each.id for each in known]
            elif active := [each for each in known if each.status == "active"]:
                changed[active[0].id] = self._content(op, op.value)
            else:
                new.append(self._content(op, op.value) | {"key": _slot(op.key), "category": _CATEGORY})
        memory.add_many(new)
        for memory_id, content in changed.items():
            memory.edit(memory_id, **content)
        if gone:
            memory.forget(gone, alone=True)

    def _name(self, key: str) -> str | list[int]:
        """Return a key as it is stored. An address is kept, as in a label, by spelling it in numbers."""
        return list(map(ord, key)) if self._memory.redact(key).masked.keys() == {"email"} else key

    def _content(self, op: PutOp, value: Mapping[str, Any]) -> dict[str, Any]:
        metadata: dict[str, Any] = {"name": self._name(op.key), "value": json_object(value, "value")}
        # A field's name can be all that marks it as secret, so the text is made from the masked value.
        masked = Redactor().memory(Memory(id="", text="", extra=metadata)).extra["value"]
        if (paths := self._fields if op.index is None else op.index or ()) is None:
            lines = [f"{name}: {_as_text(each)}" for name, each in masked.items()]
        else:
            lines = [f"{path}: {text}" for path in paths for text in base.get_text_at_path(masked, path)]
        metadata |= {"indexed": bool(lines), "updated": datetime.now(UTC).isoformat()}
        return {"text": "\n".join(lines) or "{}", "metadata": metadata}

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Return the best matches first, and then the rest by namespace, in the order in which they were made."""
        groups, wanted = [], json_object(op.filter or {}, "filter")
        if self._memory.redact(json.dumps(wanted, ensure_ascii=False)).masked:
            raise UsageError("a value in `filter` is masked when it is stored, so nothing can match it; use an id")
        for labels, memory in self._under(op.namespace_prefix):
            every = memory.list(category=_CATEGORY, scope="project")[::-1]
            kept = [each for each in every if _matches(each.metadata["value"], wanted)]
            scores = {}
            if op.query and op.query.strip() and kept and op.limit > 0:
                limit = len(every) - len(kept) + op.offset + op.limit
                result = memory.search(op.query, limit, category=_CATEGORY, where={"indexed": True}, scope="project")
                scores = {hit.id: hit.score for hit in result.hits}
            if kept:
                items = [SearchItem(**_fields(labels, each), score=scores.get(each.id)) for each in kept]
                groups.append((_fields(labels, every[0])["created_at"], items))
        found = [item for _, items in sorted(groups, key=lambda group: group[0]) for item in items]
        found.sort(key=lambda item: (item.score is None, -(item.score or 0)))
        return found[op.offset : op.offset + op.limit]

    def _list_namespaces(self, op: ListNamespacesOp) -> base.Result:
        """Let LangGraph's own store choose among the namespaces that hold an item."""
        prefix = next((each.path for each in op.match_conditions or () if each.match_type == "prefix"), ())
        under, known = self._under(tuple(takewhile("*".__ne__, prefix))), InMemoryStore()
        held = (labels for labels, memory in under if memory.list(category=_CATEGORY, scope="project", limit=1))
        known.batch([PutOp(labels, "item", {}) for labels in held])
        return known.batch([op])[0]


def _slot(key: str) -> str:
    """Return the memory's key for an item's key, or for its stand-in."""
    return found[1] if (found := _STAND_IN.fullmatch(key)) else digest(key)


def _fields(labels: Labels, memory: Memory, key: str | None = None) -> dict[str, Any]:
    """Return what makes an item. A key that was masked has a stand-in, by which it can be read and deleted."""
    name = memory.metadata["name"]
    name = name if isinstance(name, str) else "".join(map(chr, name))
    return {
        "namespace": labels,
        "key": key or (name if digest(name) == memory.key else f"[REDACTED]#{memory.key}"),
        "value": memory.metadata["value"],
        "created_at": memory.created,
        "updated_at": memory.metadata["updated"],
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _matches(value: Any, wanted: Any) -> bool:
    """Apply a filter by LangGraph's rules, which differ from those of `where` on lists, nesting and types."""
    if isinstance(wanted, dict) and any(name.startswith("$") for name in wanted):
        return all(_compares(value, sign, operand) for sign, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(_matches(value.get(name), each) for name, each in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, sign: str, operand: Any) -> bool:
    if sign in ("$eq", "$ne"):
        return bool(value == operand) == (sign == "$eq")
    if sign not in _ORDERS:
        raise ValueError(f"there is no operator {sign!r}; choose from $eq, $ne, {', '.join(_ORDERS)}")
    try:
        return bool(_ORDERS[sign](float(value), float(operand)))
    except (TypeError, ValueError):  # Dates and times are ISO text, which is in their order.
        return isinstance(value, str) and isinstance(operand, str) and bool(_ORDERS[sign](value, operand))
