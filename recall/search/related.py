"""Which of the user's projects depends on which, by what `capture --project` has recorded in their stores."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.errors import RecallError
from indexer.store.known import known_projects
from indexer.store.layout import Layout
from recall.results import Project
from recall.search.projects import labelled, offers
from recall.workspace.stores import OpenStore, Workspace

KEY = "project"
"""The key of the memory that describes a project."""


class _Profile(NamedTuple):
    title: str
    names: list[str]
    """Under which others depend on it."""
    purpose: str
    stack: list[str]
    dependencies: list[str]

    def depends_on(self, other: "_Profile") -> bool:
        return not set(map(_folded, self.dependencies)).isdisjoint(map(_folded, other.names or [other.title]))


def granted_dependencies(workspace: Workspace) -> dict[str, Layout]:
    """Return the stores, labelled, of the projects that this one depends on and that have granted it a search."""
    here = workspace.layout
    if here.owner or not here.exists() or not (offered := offers(here)):
        return {}
    own, wanted = _profile(workspace, here), {}
    for layout, name in offered.items() if own.dependencies else ():
        with suppress(RecallError):  # Another project's trouble is no reason for this one's pack to fail.
            if layout.root != here.in_main_worktree() and own.depends_on(_profile(workspace, layout)):
                wanted[layout] = name
    return labelled(wanted)


def projects(workspace: Workspace) -> list[Project]:
    """Describe each of the user's projects. One whose store cannot be read is listed with the error."""
    here = Layout(workspace.layout.in_main_worktree())
    found: dict[Layout, tuple[_Profile, list[str], str | None]] = {}
    for layout in known_projects(also=here):
        try:
            found[layout] = _profile(workspace, layout), workspace.open_store(layout).store.trust.grants, None
        except RecallError as error:
            found[layout] = _Profile(layout.project.name, [], "", [], []), [], str(error)
    return [
        Project(
            name=profile.title,
            store=str(layout.root),
            packages=profile.names,
            purpose=profile.purpose,
            stack=profile.stack,
            grants=list(grants),
            depends_on=[str(each.root) for each in found if each != layout and profile.depends_on(found[each][0])],
            error=error,
        )
        for layout, (profile, grants, error) in found.items()
    ]


def _profile(workspace: Workspace, layout: Layout) -> _Profile:
    def work(open_stores: list[OpenStore]) -> _Profile:
        described = lookup.listing(open_stores[0].catalog, Filter(key=KEY, shareable=True), 1)
        facts: Mapping[str, Any] = next((each.memory.extra for each in described), {})
        title = open_stores[0].store.config.project or layout.project.name
        lists = {name: _texts(facts.get(name)) for name in ("names", "stack", "dependencies")}
        return _Profile(title, purpose=" ".join(_texts(facts.get("purpose"))), **lists)

    return workspace.read({"project": layout}, [], work)


def _texts(value: object) -> list[str]:
    """Return the texts in a field of a committed file, which anyone may have edited."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _folded(name: str) -> str:
    """Python and Rust take `Shop_API` and `shop-api` for one name."""
    return re.sub(r"[-_.]+", "-", name).casefold()
