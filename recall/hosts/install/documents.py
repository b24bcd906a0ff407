"""Edits to hosts' files, from text to text. A `ValueError` says why a file cannot be edited safely."""

import copy
import json
import re
from collections.abc import Callable, MutableMapping
from typing import Any

Table = MutableMapping[str, Any]

_BEGIN, _END = "<!-- recall:begin -->", "<!-- recall:end -->"
_GENERATED = "// Written by `recall install`, which replaces any changes.\n"
_INDENT = re.compile(r"^[ \t]+(?=\")", re.MULTILINE)


def edit_json(text: str, change: Callable[[Table], None]) -> str:
    before = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    if not isinstance(before, dict):
        raise ValueError("it holds no JSON object")
    after = copy.deepcopy(before)
    change(after)
    if after == before:
        return text
    indent = found[0] if (found := _INDENT.search(text)) else "  "
    return json.dumps(after, indent=indent, ensure_ascii=False) + "\n" if after else ""


def edit_toml(text: str, change: Callable[[Table], None]) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(text)
        before = document.unwrap()
        change(document)
        edited = tomlkit.dumps(document)
        if tomlkit.parse(edited).unwrap() != document.unwrap():
            raise ValueError("its tables are written in a way that cannot be extended")
    except TOMLKitError as error:
        raise ValueError(str(error)) from None
    if document.unwrap() == before:
        return text
    return edited.rstrip("\n") + "\n" if edited.strip() else ""


def edit_block(text: str, content: str | None) -> str:
    """Set the managed block of a Markdown file, or with None remove it."""
    block = f"{_BEGIN}\n{content}\n{_END}\n" if content else ""
    markers = list(re.finditer(rf"^({_BEGIN}|{_END})[ \t]*$\n?", text, re.MULTILINE))
    if not markers:
        return text.removesuffix("\n") + "\n\n" + block if text and block else text + block
    if [marker[1] for marker in markers] != [_BEGIN, _END]:
        raise ValueError(f"it must have one {_BEGIN} and then one {_END}")
    head, tail = text[: markers[0].start()], text[markers[1].end() :]
    return head[:-1] + tail if not block and head.endswith("\n\n") else head + block + tail


def edit_ignored(text: str, name: str, *, wanted: bool) -> str:
    """Add a name to a `.gitignore`, or take out the one that was added."""
    ours = f"# Added by `recall install`\n/{name}\n"
    if ours in text:
        return text if wanted else text.replace(ours, "")
    return ours + text if wanted else text


def edit_whole(text: str, content: str | None) -> str:
    """Write a script that is wholly Recall's, or with None remove it."""
    if text and not text.startswith(_GENERATED):
        if content:
            raise ValueError("it was not written by Recall")
        return text
    return _GENERATED + content if content else ""


def child(table: Table, key: str, kind: type = MutableMapping) -> Any:
    """The table or list under `key`, or a new and unattached one."""
    value = table.get(key, [] if kind is list else {})
    if not isinstance(value, kind):
        raise ValueError(f"`{key}` is not {'a list' if kind is list else 'a table'}")
    return value


def attach(table: Table, key: str, value: Any) -> None:
    """What has become empty goes, so that a removal leaves no trace."""
    if not value:
        table.pop(key, None)
    elif key not in table or isinstance(value, list):
        table[key] = value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice, and one of its values would be lost")
    return table
