"""Finds the one memory that an id means."""

import os
from dataclasses import replace
from typing import NamedTuple

from indexer.catalog import lookup
from indexer.catalog.lookup import Stored
from indexer.errors import AmbiguousIdError, NotFoundError
from indexer.memory import Memory
from indexer.pipeline.survey import file_key
from indexer.text.headings import page_name, wikilink
from recall.stores.workspace import OpenStore, Workspace


class Located(NamedTuple):
    open_store: OpenStore
    stored: Stored

    @property
    def memory(self) -> Memory:
        """As users see it: with a path that opens from the working directory."""
        return replace(self.stored.memory, path=self.open_store.path_of(self.stored.memory.path))

    @property
    def qualified_id(self) -> str:
        return f"{self.memory.path}#{self.memory.id}"


def locate(workspace: Workspace, reference: str) -> Located:
    """Find a memory in the project's store or the global one."""
    return workspace.read(workspace.layouts("all"), [], lambda open_stores: resolve(open_stores, reference))


def resolve(open_stores: list[OpenStore], reference: str) -> Located:
    """Find the memory that an id, a `[[wikilink]]` or `path#id` means."""
    return copies(open_stores, reference)[0]


def copies(open_stores: list[OpenStore], reference: str) -> list[Located]:
    """Return the memory in each store that has it, an active one first."""
    clean = open_stores[0].store.redactor.text(str(reference))
    if not (found := candidates(open_stores, clean)):
        raise NotFoundError(f"no memory has the id {clean!r}; `recall search` shows ids")
    if len({each.stored.memory.content_hash for each in found}) > 1:
        choices = ", ".join(repr(each.qualified_id) for each in found)
        raise AmbiguousIdError(f"several memories have the id {clean!r}; name one of {choices}")
    return sorted(found, key=lambda each: each.stored.memory.status != "active")


def candidates(open_stores: list[OpenStore], reference: str) -> list[Located]:
    """Return every memory that `reference` could mean."""
    return [Located(open_store, stored) for open_store in open_stores for stored in _candidates(open_store, reference)]


def reference_to(found: Located) -> str:
    """Return what a file should call it: its id, unless another memory has that too."""
    memory = found.stored.memory
    return memory.id if len(lookup.by_id(found.open_store.catalog, memory.id)) == 1 else f"{memory.path}#{memory.id}"


def _candidates(open_store: OpenStore, reference: str) -> list[Stored]:
    if found := lookup.by_id(open_store.catalog, reference):
        return found
    if reference.startswith("[[") and reference.endswith("]]"):
        return _named(open_store, wikilink(reference[2:-2]))
    for at in (at for at, character in enumerate(reference) if character == "#"):
        path, memory_id = reference[:at], reference[at + 1 :]
        paths = (path, open_store.store.layout.name_of(os.path.abspath(path)))
        found += [
            each for each in lookup.by_id(open_store.catalog, memory_id, copies=True) if each.memory.path in paths
        ]
    return found or lookup.only_in_file(open_store.catalog, file_key(open_store.store.layout.name_given(reference)))


def _named(open_store: OpenStore, link: str) -> list[Stored]:
    """Return the notes that a wikilink means. A file's name counts for more than a title or an alias."""
    found = lookup.by_label(open_store.catalog, "name", [link])
    return [each for each in found if wikilink(page_name(os.path.basename(each.memory.path))) == link] or found
