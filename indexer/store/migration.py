"""Brings a store's local state to where it belongs, whenever the store is opened.

An earlier release, `git init` or a move of the store's folder may have left it elsewhere. Each step is a rename, or
can be repeated, so the next process completes what a kill has cut short.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from indexer import durable
from indexer.durable import Lock
from indexer.memory import digest
from indexer.store.layout import MARKER, Layout, entries, read_identity, user_folder
from indexer.store.seen import SEEN_FILE, Seen
from indexer.store.trust import identify, token_file, token_of

_GIT_SECONDS = 20


def migrate(layout: Layout) -> None:
    if not layout.owner:
        for folder in (user_folder(), layout.state, layout.checkout_state, layout.index):
            durable.keep_to_owner(folder)
        for source, target in (*_in_working_tree(layout), *_in_former_repository(layout)):
            _move(layout, source, target)
    if not layout.identity.exists():
        _adopt_trust(layout)
    if not layout.owner or layout.identity.exists():  # Few namespaces are ever allowed anything.
        token = identify(layout)
        if layout.repository and (trail := _trail(layout)) and read_identity(trail) != (str(layout.local), token):
            durable.write_atomically(trail, json.dumps([str(layout.local), token]))


def layout_warnings(layout: Layout) -> list[str]:
    """Say what the store has to do without, and how it gets that back."""
    if worktree := layout.cut_off_worktree():
        return [
            "this checkout cannot find its repository, so the private memories and approved rules that it shares are "
            f"missing; run `git worktree repair {worktree}` in the main checkout"
        ]
    return [
        f"{folder} is not used, as git tracks files in it; "
        "remove it with `git rm -r`, or if it is your own, have it taken over with `git rm -r --cached`"
        if _tracked(folder)
        else f"{folder} is not used until it can be moved; make it and the repository writable, and do not delete it"
        for folder, _ in _in_working_tree(layout)
    ]


def _merge(source: Path, target: Path, spared: Collection[Path] = ()) -> None:
    """Move a file or a folder, less the `spared` files, and join it to what is there already."""
    if source in spared or source.is_symlink():
        return
    if source.is_dir():
        if not target.exists() and not any(path.is_relative_to(source) for path in spared):
            with suppress(OSError):  # Between two disks it goes file by file.
                durable.make_folder(target.parent)
                source.rename(target)
                durable.flush_folder(target.parent)
                return
        # Ledgers go first, so that no memory is seen without its history, and what hides the rest from git last.
        for path in sorted(entries(source), key=lambda path: (path.suffix != ".jsonl", path.name[0] == ".", path)):
            if path.name == "index" and (target / "index").exists() and not spared:
                durable.delete_folder(path)
            else:
                _merge(path, target / path.name, spared)
        with suppress(OSError):
            source.rmdir()
    elif source.name.startswith(SEEN_FILE):  # SQLite's log is read with its database.
        Seen(target.with_name(SEEN_FILE)).add_rows(Seen(source.with_name(SEEN_FILE)).rows())
        durable.delete(source)
    elif not target.exists():
        durable.move(source, target)
    elif source.suffix == ".md" and source.read_bytes() != target.read_bytes():
        durable.move(source, target.with_stem(f"{target.stem}-{os.urandom(2).hex()}"))
    else:
        if source.suffix == ".jsonl":
            durable.join_lines(target, source.read_bytes())
        durable.delete(source)


def _move(layout: Layout, source: Path, target: Path) -> None:
    tracked = _tracked(source) if source.parent in (layout.root, layout.home) else set()
    files = {Path(folder, name) for folder, _, names in os.walk(source) for name in names}
    loose = {path for path in files if tracked.isdisjoint((path, *path.parents))}
    if files and not loose:
        return
    with Lock(layout.state / "lock")():
        if source.name == "state":
            with Lock(source / "lock")():  # An earlier release may be writing there.
                _merge(source, target, {*tracked, source / "lock"})
            loose = {source / "lock"} - tracked
        elif not tracked and not target.exists():
            _merge(source, target)
        durable.delete(*loose)
        if not tracked and source.name == "index":
            durable.delete_folder(source)
        with suppress(OSError):
            source.rmdir()
    durable.keep_to_owner(target)


def _in_working_tree(layout: Layout) -> list[tuple[Path, Path]]:
    """Return the folders of local state that lie where git can reach them, each with its proper place."""
    places = {layout.home / "state": layout.state, layout.root / "state": layout.state}
    places[layout.root / "index"] = layout.index
    return [each for each in places.items() if layout.repository and each[0].is_dir() and not each[0].is_symlink()]


def _tracked(folder: Path) -> set[Path]:
    """Return what git tracks in a folder, and so may have come with a clone."""
    from indexer.readers.git import git

    if not (repository := Layout.at(folder.parent).repository):
        return set()
    listed = git(folder.parent, ["ls-files", "-z", "--", f":(icase){folder.name}"], _GIT_SECONDS)
    if listed is not None:
        return {folder.joinpath(*Path(name).parts[1:]) for name in os.fsdecode(listed).split("\0") if name}
    # Git is not installed, or refuses. Up to version 3, its index spells each path in full.
    index = repository.git_folder / "index"
    data, name = index.read_bytes().lower() if index.exists() else b"", folder.relative_to(repository.checkout)
    return {folder} if data[7:8] > b"\3" or os.fsencode(name.as_posix()).lower() in data else set()


def _in_former_repository(layout: Layout) -> list[tuple[Path, Path]]:
    """Return what stayed behind when the store's folder moved within a repository, or out of one."""
    trail = _trail(layout)
    folder, token = (trail and read_identity(trail)) or (str(layout.local), "")
    if folder == str(layout.local) or (read_identity(Path(folder, "state/identity")) or ("", ""))[1] != token:
        return []
    moves = ((Path(folder, "index"), layout.index), (Path(folder, "state"), layout.state))
    return [each for each in moves if each[0].is_dir()]


def _trail(layout: Layout) -> Path | None:
    """Return the file that says where this very folder has its state. A move keeps its name, and a copy does not."""
    with suppress(OSError):
        if not layout.owner and layout.home == layout.root:
            return user_folder() / "places" / f"{layout.root.stat().st_ino}-{(layout.root / MARKER).stat().st_mtime_ns}"
    return None


def _adopt_trust(layout: Layout) -> None:
    """Earlier releases filed what a store was allowed under its path, and the first of them gave it no token."""
    noted = read_identity(layout.state / "place")
    if not (noted or (layout.state / ".gitignore").exists()):
        return
    place, token = noted or (str(layout.home), "")
    is_copy = place != str(layout.home) and read_identity(Path(place, "state/place")) == noted
    with Lock(layout.state / "identity.lock")():
        if not (is_copy or token_of(layout)):
            old, new = token_file(digest(place)), token or os.urandom(16).hex()
            with suppress(FileNotFoundError, ValueError):
                if json.loads(allowed := old.read_bytes()).get("token", "") == token:
                    durable.write_atomically(token_file(new), allowed)
            durable.write_atomically(layout.identity, json.dumps([place, new]))
            if token_file(new).exists():
                durable.delete(old)
