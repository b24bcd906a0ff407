"""Checks the arguments of `add`, for one memory or many, and makes drafts of them."""

from collections.abc import Iterable, Mapping
from typing import Any

from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.store.layout import Layout
from recall.arguments import strings
from recall.memories.fields import checked
from recall.memories.writing import drafted

_ARGUMENTS = (
    "text", "category", "created", "title", "tags", "files", "evidence", "confidence", "pin", "valid_until",
    "sensitivity", "thread", "author", "metadata", "links", "aliases", "supersedes", "key", "propose",
)  # fmt: skip


def draft_of(layout: Layout, arguments: Mapping[str, Any]) -> Memory:
    """Return the memory that `add` would write for these arguments, before it is redacted."""
    if unknown := [name for name in arguments if name not in _ARGUMENTS]:
        raise UsageError(f"`add` has no argument {unknown[0]!r}; the words go in 'text', and your own in 'metadata'")
    given = dict(arguments)
    propose = bool(given.pop("propose", False))
    given["pinned"], given["extra"] = given.pop("pin", None), given.pop("metadata", None)
    given["files"] = tuple(map(layout.name_given, strings(given.get("files"))))
    return drafted(checked(given), propose=propose)


def drafts_of(layout: Layout, memories: Iterable[str | Mapping[str, Any]]) -> list[Memory]:
    """Return a draft for each text or mapping of arguments. An error says which one is wrong."""
    if isinstance(memories, str | bytes | Mapping) or not isinstance(memories, Iterable):
        raise UsageError("`add_many` takes a list of texts or of dicts; give one memory to `add`")
    drafts = []
    for at, each in enumerate(memories):
        try:
            if not isinstance(each, str | Mapping):
                raise UsageError(f"it is of type {type(each).__name__}; give a text, or a dict of `add`'s arguments")
            drafts.append(draft_of(layout, {"text": each} if isinstance(each, str) else each))
        except UsageError as error:
            raise UsageError(f"nothing was added, because of item {at}: {error}") from None
    return drafts
