"""Turns what a caller says of metadata, thread and author into a part of the catalog's filter."""

import json
from dataclasses import replace

from indexer.catalog.conditions import conditions_in
from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.redaction import Redactor
from indexer.store.config import config_of
from recall.arguments import Metadata, json_object
from recall.memories.fields import checked
from recall.workspace.stores import Workspace


def narrowed(
    workspace: Workspace, base: Filter, where: Metadata | None, thread: str | None, author: str | None
) -> Filter:
    """Add conditions to a filter. Names are put as they were stored, so that a masked author is still found."""
    config = config_of(workspace.layout)
    redactor = Redactor(config.patterns, config.allow)
    conditions = list(conditions_in(json_object({} if where is None else where, "where")))
    for name, _, operand in conditions:
        # Masks look alike, so one user's address would match another's.
        if redactor.memory(Memory(id="", text="", extra={name: operand})).extra != {name: operand}:
            raise UsageError(
                f"the value for {redactor.text(name)!r} is masked when it is stored, so `where` cannot match it; "
                "use an id in its place, or a namespace"
            )
    stored = redactor.memory(Memory(id="", text="", **checked({"thread": thread, "author": author})))
    return replace(
        base,
        thread=stored.thread or thread,
        author=stored.author or author,
        conditions=json.dumps(conditions) if conditions else "",
    )
