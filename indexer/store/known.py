"""Where the user's projects have their stores. The list is in their data folder, a small file for each store."""

from contextlib import suppress
from os import fsdecode, fsencode
from pathlib import Path

from indexer.durable import write_atomically
from indexer.memory import digest
from indexer.store.layout import Layout, global_layout, user_folder
from indexer.store.trust import all_trust


def note_project(layout: Layout) -> None:
    """Put a store on the list. Nothing but `recall projects` needs it, so that may fail."""
    place = layout.in_main_worktree()
    file = user_folder() / "projects" / digest(str(place))
    with suppress(OSError):
        if not file.exists():
            write_atomically(file, fsencode(place))


def known_projects(*, also: Layout) -> list[Layout]:
    """Return the stores that are on the list or have a part in a grant, and are still there."""
    places = {fsdecode(file.read_bytes()) for file in (user_folder() / "projects").glob("[!.]*")}
    places.add(str(also.root))
    places.update(place for trust in all_trust() for place in (trust.store, *trust.grants))
    layouts = (Layout.at(Path(place)) for place in sorted(filter(None, places)))
    return [each for each in layouts if each.exists() and not each.owner and each != global_layout()]
