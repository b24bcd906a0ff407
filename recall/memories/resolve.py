"""Finds the one memory that an id means."""

import os
from dataclasses import replace
from typing import NamedTuple

from indexer.catalog import lookup
from indexer.catalog.lookup import Stored
from indexer.errors import AmbiguousIdError, NotFoundError
from indexer.memory import Memory
from indexer.pipeline.survey import file_key
from recall.workspace import Shelf, Workspace


class Located(NamedTuple):
    shelf: Shelf
    stored: Stored

    @property
    def memory(self) -> Memory:
        """As users see it: with a path that opens from the working directory."""
        return replace(self.stored.memory, path=self.shelf.path_of(self.stored.memory.path))

    @property
    def qualified_id(self) -> str:
        return f"{self.memory.path}#{self.memory.id}"


def locate(workspace: Workspace, reference: str) -> Located:
    """In the project's store or the global one."""
    return workspace.read(workspace.layouts("all"), [], lambda shelves: resolve(shelves, reference))


def resolve(shelves: list[Shelf], reference: str) -> Located:
    """`reference` is an id, or `path#id` where several sources use that id."""
    return copies(shelves, reference)[0]


def copies(shelves: list[Shelf], reference: str) -> list[Located]:
    """The memory in each store that has it, an active one first."""
    clean = shelves[0].store.redactor.text(str(reference))
    if not (found := candidates(shelves, clean)):
        raise NotFoundError(f"no memory has the id {clean!r}; `recall search` shows ids")
    if len({each.stored.memory.content_hash for each in found}) > 1:
        choices = ", ".join(repr(each.qualified_id) for each in found)
        raise AmbiguousIdError(f"several memories have the id {clean!r}; name one of {choices}")
    return sorted(found, key=lambda each: each.stored.memory.status != "active")


def candidates(shelves: list[Shelf], reference: str) -> list[Located]:
    """Every memory that `reference` could mean."""
    return [Located(shelf, stored) for shelf in shelves for stored in _candidates(shelf, reference)]


def reference_to(found: Located) -> str:
    """What a file should call it: its id, unless another memory has that too."""
    memory = found.stored.memory
    return memory.id if len(lookup.by_id(found.shelf.catalog, memory.id)) == 1 else f"{memory.path}#{memory.id}"


def _candidates(shelf: Shelf, reference: str) -> list[Stored]:
    if found := lookup.by_id(shelf.catalog, reference):
        return found
    for at in (at for at, character in enumerate(reference) if character == "#"):
        path, memory_id = reference[:at], reference[at + 1 :]
        paths = (path, shelf.store.layout.name_of(os.path.abspath(path)))
        found += [each for each in lookup.by_id(shelf.catalog, memory_id, copies=True) if each.memory.path in paths]
    return found or lookup.only_in_file(shelf.catalog, file_key(shelf.store.layout.name_given(reference)))
