"""Reads and rewrites JSON with comments, trailing commas and bare keys, all of which JavaScript's grammar has."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_INDENT = re.compile(r"^[ \t]+(?=[\w\"'])", re.MULTILINE)


def value_of(text: str) -> Any:
    return _value(_parsed(f"({text}\n)".encode()))


def table_of(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(listed := list(pairs))) < len(listed):
        raise ValueError("a key occurs twice, and one of its values would be lost")
    return table


def rewritten(text: str, wanted: Any) -> str:
    """Change one member at a time, until the text has the wanted value."""
    source, indent = f"({text}\n)".encode(), found[0] if (found := _INDENT.search(text)) else "  "
    while _value(root := _parsed(source)) != wanted:
        source = _stepped(source, root, wanted, indent)
    return source.decode()[1:-2]


def _parsed(source: bytes) -> Node:
    node = Parser(Language(tree_sitter_javascript.language())).parse(source).root_node
    for kind in ("program", "expression_statement", "parenthesized_expression"):
        if node.has_error or node.type != kind or len(_members(node)) != 1:
            raise ValueError("it is not valid JSON")
        (node,) = _members(node)
    return node


def _members(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"]


def _value(node: Node) -> Any:
    text = (node.text or b"").decode()
    if node.type == "object" and all(each.type == "pair" for each in _members(node)):
        return table_of((_value(key), _value(value)) for key, value in map(_members, _members(node)))
    if node.type == "array":
        return list(map(_value, _members(node)))
    if node.type == "property_identifier":
        return text
    for read in (json.loads, ast.literal_eval):  # The second knows single quotes and hexadecimal numbers.
        with suppress(ValueError, SyntaxError):
            return read(text)
    raise ValueError(f"line {node.start_point.row + 1} is not valid JSON")


def _stepped(source: bytes, node: Node, wanted: Any, indent: str) -> bytes:
    """Mend the first difference between a node and the value that it should have."""
    present, members = _value(node), _members(node)
    if isinstance(present, dict) and isinstance(wanted, dict):
        for pair, key in zip(members, present, strict=True):
            if key not in wanted:
                return _without(source, node, pair)
            if present[key] != wanted[key]:
                return _stepped(source, _members(pair)[1], wanted[key], indent)
        key = next(key for key in wanted if key not in present)
        return _appended(source, node, f"{_json(key, indent)}: {_json(wanted[key], indent)}", indent)
    if isinstance(present, list) and isinstance(wanted, list):
        for at, member in enumerate(members):
            if present[at : at + 1] != wanted[at : at + 1]:
                is_gone = len(present) > len(wanted) or wanted[at] in present[at:]
                return _without(source, node, member) if is_gone else _stepped(source, member, wanted[at], indent)
        return _appended(source, node, _json(wanted[len(present)], indent), indent)
    text = _json(wanted, indent).replace("\n", "\n" + _margin(source, node))
    return source[: node.start_byte] + text.encode("utf-8", "backslashreplace") + source[node.end_byte :]


def _appended(source: bytes, node: Node, text: str, indent: str) -> bytes:
    members, margin, last = _members(node), _margin(source, node), node.children[-2]
    comma_at = members[-1].end_byte if members else 0
    has_comma = any(each.type == "," and each.start_byte >= comma_at for each in node.children)
    inner = _margin(source, members[-1]) if members and members[-1].start_point.row > node.start_point.row else None
    text = f"\n{text}{',' * has_comma}".replace("\n", "\n" + (margin + indent if inner is None else inner))
    text += f"\n{margin}" * (node.child_count == 2 and node.start_point.row == node.end_point.row)
    source = source[: last.end_byte] + text.encode("utf-8", "backslashreplace") + source[last.end_byte :]
    return source[:comma_at] + b"," * (bool(members) and not has_comma) + source[comma_at:]


def _without(source: bytes, node: Node, member: Node) -> bytes:
    commas = [each for each in node.children if each.type == ","]
    after = [each for each in commas if each.start_byte >= member.end_byte]
    if len(node.named_children) == 1:
        return source[: node.start_byte + 1] + source[node.end_byte - 1 :]
    spans = [(len(source[: member.start_byte].rstrip()), member.end_byte)]
    for start, end in sorted(spans + [comma.byte_range for comma in after[:1] or commas[-1:]], reverse=True):
        source = source[:start] + source[end:]
    return source


def _json(value: Any, indent: str) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


def _margin(source: bytes, node: Node) -> str:
    line = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    return line[: len(line) - len(line.lstrip())].decode()
