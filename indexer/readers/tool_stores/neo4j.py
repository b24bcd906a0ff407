"""Exports of agent-memory on Neo4j: an APOC dump, the MCP tool's graph, or the CLI's JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from indexer.memory import Link, Memory
from indexer.readers.json_files import line_of
from indexer.readers.memory_fields import Fields, as_items, as_list, as_text, from_json, is_blank, to_memory
from indexer.readers.source_file import SourceFile, UnreadableError

# The labels that are memories, with their category and the properties that tell them without a label.
KINDS = {
    "LongTermCandidate": ("note", ("why_candidate", "content")),
    "Fact": ("fact", ("subject", "predicate", "object")),
    "Preference": ("preference", ("preference", "category")),
    "Entity": ("entity", ("name", "canonical_name")),
    "Message": ("message", ("role", "content", "metadata", "created_at")),
    "ReasoningTrace": ("trace", ("task", "session_id", "outcome")),
    "ReasoningStep": ("trace", ("step_number", "thought")),
}
CLI_WRAPPERS = ("results", "candidates", "entry", "fact", "preference", "entity", "message", "trace", "candidate")
GRAPH_LISTS = ("nodes", "relationships", "rels")
HOLDS = ("HAS_MESSAGE", "HAS_TRACE", "HAS_STEP")  # Edges that put a node in a thread.
STRUCTURAL = (*HOLDS, "FIRST_MESSAGE", "NEXT_MESSAGE", "USES_TOOL", "INSTANCE_OF", "EXTRACTED_BY")
# An accepted candidate lives on as the fact or preference that it became.
CANDIDATE_STATUSES = {"accepted": "superseded", "ignored": "archived", "expired": "archived"}


@dataclass
class _Node:
    kind: str | None
    line: int
    fields: Fields
    links: list[Link] = field(default_factory=list)
    holder: _Node | None = None


def is_graph_record(record: object) -> bool:
    fields = Fields(record)
    return ("labels" in fields and "properties" in fields) or (
        fields.get("type") == "relationship" and "start" in fields
    )


def records_of(document: object) -> list[tuple[int, Any]]:
    """Return the nodes and edges in a JSON document. Empty if it is not such an export."""
    top = Fields(document)
    graph = [item for key in GRAPH_LISTS for item in as_items(top.get(key))] or as_items(document)
    if any(map(is_graph_record, graph)):
        return [(line_of(item), item) for item in graph]
    entries = (item for key in CLI_WRAPPERS for item in as_items(top.get(key)) if "id" in Fields(item))
    return [(line_of(item), {"labels": [kind], "properties": item}) for item in entries if (kind := _kind_of(item))]


def read(records: Iterable[tuple[int, Any]], file: SourceFile) -> Iterator[Memory]:
    """Yield the nodes' memories. The whole graph is held, as edges come after the nodes that they describe."""
    nodes: dict[str, _Node] = {}
    edges = []
    for line, record in records:
        fields = Fields(record)
        if "labels" in fields:
            node = _node(fields, line)
            nodes[fields.text("id") or f"line {line}, node {len(nodes)}"] = node
        else:
            ends = [fields.take(*keys) for keys in (("start", "from_node"), ("end", "to_node"))]
            start, end = (as_text(end) or Fields(end).text("id") for end in ends)
            edges.append((fields.text("label") or fields.text("type"), start, end))
    if nodes and not any(node.kind or "session_id" in node.fields for node in nodes.values()):
        raise UnreadableError("a Neo4j export without agent-memory nodes")
    for label, start, end in edges:
        if start in nodes and end in nodes:
            _connect(label.upper(), nodes[start], nodes[end])
    threads = [(node, _thread(node)) for node in nodes.values() if node.kind]
    for node, thread in sorted(threads, key=lambda pair: _turn(*pair)):
        if memory := to_memory(_record(node) | {"thread": thread}, file, node.line):
            yield memory
        else:
            file.warn(node.line, f"a {node.kind} has no text; skipped")


def _kind_of(properties: object) -> str | None:
    fields = Fields(properties)
    return next((kind for kind, (_, keys) in KINDS.items() if all(key in fields for key in keys)), None)


def _node(record: Fields, line: int) -> _Node:
    labels = as_list(record.get("labels")) or ()
    fields = Fields(record.get("properties"))
    fields.take("embedding", "task_embedding", "payload")
    metadata = fields.take("metadata")
    hints = Fields(from_json(metadata, default=metadata))
    hints.take("similarity", "task")
    properties = {key: value for key, value in fields.rest.items() if not is_blank(value)}
    kind = next((kind for kind in KINDS if kind in labels), None)
    return _Node(kind, line, Fields(hints.rest | properties))


def _connect(label: str, start: _Node, end: _Node) -> None:
    start_id, end_id = as_text(start.fields.get("id")), as_text(end.fields.get("id"))
    if label in HOLDS:
        end.holder = start
    elif label == "SUPERSEDED_BY" and start_id:
        start.fields.rest["status"] = "superseded"
        end.links.append(Link(start_id, "supersedes"))
    elif label not in STRUCTURAL and end.kind and end_id:
        start.links.append(Link(end_id, label.lower().replace("_", "-")))


def _thread(node: _Node) -> str | None:
    """Return the session of a message, trace or step."""
    if node.kind not in ("Message", "ReasoningTrace", "ReasoningStep"):
        return None
    sessions = (each.fields.get("session_id") for each in (node, node.holder) if each)
    return next(filter(None, map(as_text, sessions)), None)


def _turn(node: _Node, thread: str | None) -> tuple[str, str]:
    """Return a key that puts each thread in order of time, as a dump is in no order."""
    time = node.fields.get("timestamp") or node.fields.get("started_at")
    return (thread, str(time)) if thread else ("", "")


def _record(node: _Node) -> dict[str, Any]:
    fields = Fields(node.fields.rest)
    record: dict[str, Any] = {"category": KINDS[node.kind or ""][0]}
    if node.kind == "Fact":
        record["text"] = " ".join(fields.text(key) for key in ("subject", "predicate", "object")).strip()
    elif node.kind == "Preference":
        preference, context = fields.text("preference"), fields.text("context")
        record["text"] = f"{preference} ({context})" if preference and context else preference
        record["tags"] = [fields.text("category")]
    elif node.kind == "Entity":
        record |= _entity(fields)
    elif node.kind == "Message":
        record["text"] = fields.take("content")
    elif node.kind == "LongTermCandidate":
        record["text"] = "\n\n".join(filter(None, (fields.text("content"), fields.text("why_candidate"))))
        record["category"] = fields.text("type") or "note"
        record["status"] = CANDIDATE_STATUSES.get(fields.text("status").lower(), "proposed")
    else:
        parts = {key: fields.text(key) for key in ("task", "outcome", "thought", "action", "observation")}
        record["text"] = "\n".join(f"{key.capitalize()}: {text}" for key, text in parts.items() if text)
    fields.take("session_id")
    record |= {
        "created": fields.take("timestamp", "created_at", "started_at"),
        "project": fields.take("repo"),
        "supersedes": fields.take("supersedes_ids"),
        "links": [*node.links, *map(Link, as_list(fields.take("linked_entities")) or ())],
        "evidence": as_items(fields.take("evidence", "candidate_evidence")),
    }
    return fields.rest | record


def _entity(fields: Fields) -> dict[str, Any]:
    name, description = fields.text("name"), fields.text("description")
    others = (fields.text("canonical_name"), *(as_list(fields.take("aliases")) or ()))
    return {
        "title": name,
        "text": f"{name}: {description}" if description else name,
        "aliases": [other for other in others if other != name],
        "tags": [fields.text("type").lower(), fields.text("subtype").lower()],
        "status": "superseded" if fields.get("merged_into") else fields.take("status"),
    }
