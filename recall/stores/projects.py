"""The user's other projects: which have granted this one a search, and which it depends on."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import RecallError, StoreError, UsageError
from indexer.redaction import Redactor, policy
from indexer.store.layout import MARKER, STORE_NAME, Layout
from indexer.store.store import Store
from indexer.store.trust import all_trust, editing_trust, known_projects
from recall.results import WITHHELD, Hit, Project
from recall.stores.workspace import OWN_SCOPES, Workspace

_NO_DATE = datetime.fromtimestamp(0, UTC)

KEY = "project"
"""The key of the memory that describes a project."""


def grant(workspace: Workspace, project: str | os.PathLike[str] | None, *, revoke: bool) -> list[str]:
    """Grant or revoke a search, and return the stores that may now search this one."""
    store = workspace.store
    if project is not None:
        other = _layout_at(project)
        name = str(other.home)
        if revoke and name not in store.trust.grants:
            raise UsageError(f"{os.fspath(project)!r} has no grant; `recall grant` lists those that have")
        if not revoke:
            if not other.exists():
                raise UsageError(f"there is no store in {os.fspath(project)!r}; give the other project's folder")
            workspace.open_store(other)  # The grant is to the store that is there now, which this identifies.
        with editing_trust(store.layout) as trust:
            trust.grants = [each for each in trust.grants if each != name] + [name] * (not revoke)
    return list(store.trust.grants)


def offers(asker: Layout) -> dict[Layout, str]:
    """Return the stores that let this one search them, each with its project's name."""
    place, offered = str(asker.home), {}
    for layout in (Layout.at(trust.store) for _, trust in all_trust() if place in trust.grants):
        with suppress(StoreError, OSError):
            # Another store may have taken the place of the one that made the grant.
            if place in (store := Store(layout)).trust.grants:
                offered[layout] = store.config.project or layout.project.name
    return offered


def labelled(named: Mapping[Layout, str]) -> dict[str, Layout]:
    """Label stores by name. One that would pose as another, or as a scope of the asker's, goes by its folder."""
    taken = Counter([*OWN_SCOPES, *named.values()])
    return {name if taken[name] == 1 else str(layout.project): layout for layout, name in named.items()}


def granting(workspace: Workspace, name: str) -> dict[str, Layout]:
    """Return the store with this project name or folder, labelled, among those that let this one search them."""
    offered, place = offers(workspace.store.layout), _layout_at(name).home
    named = [layout for layout, label in offered.items() if label == name]
    found = named or [layout for layout in offered if layout.root == place]
    if not found:
        folder = workspace.layout.home.parent
        raise RecallError(f"no project {name!r} has granted this one a search; run `recall grant {folder}` there")
    if len(found) > 1:
        folders = ", ".join(str(each.project) for each in found)
        raise UsageError(f"several projects are called {name!r}; name one of {folders}")
    return labelled({found[0]: offered[found[0]]})


def gated(hit: Hit, stored: Stored, redactor: Redactor) -> Hit:
    """Return a hit as another project may see it. Of a private or unreviewed memory, that is its id alone."""
    clean = partial(redactor.text, destination="cross-project")
    if stored.memory.status == "proposed" or stored.memory.sensitivity not in policy("cross-project").admits:
        return Hit(
            id=clean(hit.id), score=0.0, title="", text="", category="", tags=[], created=_NO_DATE, path="", line=0,
            status=WITHHELD, scope=hit.scope,
        )  # fmt: skip
    fields = ("id", "title", "text", "category", "path", "author", "thread", "linked_from")
    texts: dict[str, Any] = {name: clean(text) for name in fields if (text := getattr(hit, name))}
    metadata = dict(redactor.memory(stored.memory, "cross-project").extra)
    return replace(hit, **texts, tags=list(map(clean, hit.tags)), metadata=metadata)


def _layout_at(path: str | os.PathLike[str]) -> Layout:
    """Return the store in a project's folder, or the one that this folder is."""
    layout = Layout.at(path)
    is_store = layout.root.name == STORE_NAME or (layout.root / MARKER).is_file()
    return layout if is_store else Layout.at(layout.root / STORE_NAME)


def granted_dependencies(workspace: Workspace) -> dict[str, Layout]:
    """Return the stores, labelled, of the projects that this one depends on and that have granted it a search."""
    here = workspace.layout
    if here.owner or not here.exists() or not (offered := offers(workspace.store.layout)):
        return {}
    own, wanted = _described(workspace, here), {}
    for layout, name in offered.items() if own.depends_on else ():
        with suppress(RecallError):  # Another project's trouble is no reason for this one's pack to fail.
            if layout.root != here.home and _depends(own, _described(workspace, layout)):
                wanted[layout] = name
    return labelled(wanted)


def projects(workspace: Workspace) -> list[Project]:
    """Describe each of the user's projects. One whose store cannot be read is listed with the error."""
    found = []
    for layout in known_projects(also=Layout.at(workspace.layout.home)):
        try:
            found.append(_described(workspace, layout))
        except RecallError as error:
            found.append(Project(layout.project.name, str(layout.root), [], "", [], [], [], error=str(error)))
    return [
        each._replace(depends_on=[other.store for other in found if other is not each and _depends(each, other)])
        for each in found
    ]


def _described(workspace: Workspace, layout: Layout) -> Project:
    """Return a project as it has recorded itself. Its `depends_on` still names packages, and not stores."""

    where = Filter(key=KEY, shareable=True)
    described = workspace.read_one(lambda open_store: list(lookup.listing(open_store.catalog, where, 1)), at=layout)
    store, facts = workspace.open_store(layout).store, described[0].memory.extra if described else {}
    return Project(
        name=store.config.project or layout.project.name,
        store=str(layout.root),
        packages=_texts(facts.get("names")),
        purpose=" ".join(_texts(facts.get("purpose"))),
        stack=_texts(facts.get("stack")),
        grants=list(store.trust.grants),
        depends_on=_texts(facts.get("dependencies")),
    )


def _depends(project: Project, on: Project) -> bool:
    return not set(map(_folded, project.depends_on)).isdisjoint(map(_folded, on.packages or [on.name]))


def _texts(value: object) -> list[str]:
    """Return the texts in a field of a committed file, which anyone may have edited."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _folded(name: str) -> str:
    """Python and Rust take `Shop_API` and `shop-api` for one name."""
    return re.sub(r"[-_.]+", "-", name).casefold()
