"""Lists and erases a store's namespaces, each of which is a store of its own under `state/namespaces/`."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from indexer.catalog.database import store_errors
from indexer.durable import delete, flush_folder
from indexer.store.layout import Layout, entries, read_name
from indexer.store.lock import Lock
from indexer.store.migration import migrate
from indexer.store.trust import trust_file


def names_in(layout: Layout) -> list[str]:
    """Return the names of the namespaces that have been written to, in order."""
    with store_errors():
        return sorted(name for name in map(read_name, entries(layout.namespaces)) if name is not None)


def all_namespaces(layout: Layout) -> Iterator[Layout]:
    """Yield the namespaces, each followed by those inside it."""
    for each in map(layout.namespace, names_in(layout)):
        yield each
        yield from all_namespaces(each)


@store_errors()
def drop(layout: Layout) -> bool:
    """Erase a namespace and those inside it, once their writers are done. Return whether there was one.

    Its name goes last, so that one which a kill has left half erased is still listed, to be dropped again.
    """
    if not layout.root.exists():
        return False
    for each in filter(None, (layout.owner, layout)):
        each.refuse_links()
    existed = layout.exists()
    with ExitStack() as held:
        for path in layout.locks:
            held.enter_context(Lock(path)())
        for inner in map(layout.namespace, names_in(layout)):
            drop(inner)
        migrate(layout)
        delete(trust_file(layout))
        for path in (*entries(layout.root), *entries(layout.state)):
            if path not in (layout.name_file, layout.state, *layout.locks):
                shutil.rmtree(path) if path.is_dir() else delete(path)
        delete(layout.name_file)
        with suppress(OSError):  # Windows keeps the locks' empty files, and a new writer may be here already.
            for path in layout.locks:
                path.unlink()
            layout.state.rmdir()
            layout.root.rmdir()
    flush_folder(layout.root.parent)
    return existed
