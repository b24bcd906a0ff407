"""Saves all of a store that cannot be rebuilt in one zip, and adds what a store lacks from such a zip.

The zip has a folder for the store and for each namespace. `manifest.json` lists them in order, with what each was
allowed, and with its dates and counts.
"""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from indexer import durable
from indexer.catalog.database import store_errors
from indexer.catalog.entries import own_ref
from indexer.catalog.overrides import Tombstones
from indexer.errors import UsageError
from indexer.readers.git import git
from indexer.store.config import FORMAT
from indexer.store.layout import Layout, existing
from indexer.store.store import Store, all_namespaces
from indexer.store.trust import Trust, editing_trust
from recall.stores.workspace import Workspace

_GIT_SECONDS = 20
_MANIFEST = "manifest.json"
# No part of a name starts with a dot, which leaves out drafts, and keeps a restored file inside the store.
_BELOW = r"(/[^./\\:][^/\\:]*)+"
_MEMORIES = re.compile(f"(memories|state/private|state/unmerged){_BELOW}")
_LEDGERS = ("ledger.jsonl", "state/ledger.jsonl", "state/unmerged.jsonl")
_QUOTING = re.compile(rf"state/(marks|told)\.jsonl|state/(handoffs|unread|logs){_BELOW}")


@dataclass
class Copied:
    path: str
    files: int = 0
    warnings: list[str] = field(default_factory=list)


@store_errors()
def back_up(workspace: Workspace, path: str | os.PathLike[str]) -> Copied:
    """Write the zip, which only its owner can read. Each store is saved as it is at one moment."""
    target, top, manifest = Path(path).expanduser(), workspace.store.layout, []
    if target.exists() and not _is_backup(target):
        raise UsageError(f"{target} is there already, and is no backup; name another file")
    checkout, real = top.repository and top.repository.checkout, target.resolve()
    if checkout and real.is_relative_to(checkout) and not git(checkout, ["check-ignore", str(real)], _GIT_SECONDS):
        raise UsageError(f"{target} would hold private memories where git could commit them; name a file outside")
    copied, draft = Copied(str(target)), durable.write_draft(target, b"")
    try:
        draft.chmod(0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for number, layout in enumerate((top, *all_namespaces(top))):
                with (store := Store(layout)).lock():
                    for name in filter(_is_saved, _names(layout)):
                        archive.write(_place(layout, name), f"{number}/{name}")
                        copied.files += 1
                    names = _path(layout, top)
                    manifest.append({"names": names, "trust": asdict(store.trust), "seen": store.seen.rows()})
            archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "stores": manifest}))
        durable.flush_files([draft])
        durable.move(draft, target)
    finally:
        durable.delete(draft)
    return copied


@store_errors()
def restore(workspace: Workspace, path: str | os.PathLike[str]) -> Copied:
    """Add what the store lacks. Nothing is overwritten, and nothing forgotten returns, so it can be repeated."""
    existing(path)
    if not _is_backup(source := Path(path).expanduser()):
        raise UsageError(f"{source} is not a whole backup of this release; name a file that `recall backup` wrote")
    copied = Copied(str(source))
    with zipfile.ZipFile(source) as archive:
        contents: dict[str, dict[str, str]] = {}
        for member in archive.namelist():
            folder, _, name = member.partition("/")
            contents.setdefault(folder, {})[name] = member
        for number, saved in enumerate(json.loads(archive.read(_MANIFEST))["stores"]):
            layout = reduce(Layout.namespace, saved["names"], workspace.layout)
            members = contents.get(str(number), {})
            files = {name: archive.read(member) for name, member in members.items() if _is_saved(name)}
            _restore_store(layout, files, saved, copied)
    workspace.changed()
    return copied


def _restore_store(layout: Layout, files: dict[str, bytes], saved: dict[str, Any], copied: Copied) -> None:
    layout.refuse_links()
    if "config.toml" in files and not (layout.owner or layout.config.exists()):  # Or the store would get a new one.
        durable.write_atomically(layout.config, files["config.toml"])
    with (store := Store.create(layout)).lock():
        ledgers = {name: files.pop(name) for name in _LEDGERS if name in files}
        copied.files += sum(durable.join_lines(_place(layout, name), lines) for name, lines in ledgers.items())
        forgotten, known_then = Tombstones(store.ledger).refs, b"".join(ledgers.values()).decode(errors="replace")
        has_forgotten_since = any(ref not in known_then for ref in forgotten)
        for name, content in files.items():
            target, is_memory = _place(layout, name), _MEMORIES.fullmatch(name)
            if own_ref(target.stem) in forgotten if is_memory else has_forgotten_since and _QUOTING.fullmatch(name):
                continue
            # A memory that has become private since must not return to the committed folder.
            places = [target, *[layout.private / target.name] * bool(is_memory)]
            if name.endswith(".jsonl") and not is_memory:
                copied.files += durable.join_lines(target, content)
            elif not (present := next(filter(Path.exists, places), None)):
                durable.write_atomically(target, content)
                copied.files += 1
            elif present.read_bytes() != content:
                copied.warnings.append(f"{present} differs from the backup's, and was kept; delete it to get that")
        store.seen.add_rows(saved["seen"])
        if (allowed := Trust(**saved["trust"] | {"store": ""})) != Trust():
            with editing_trust(layout) as trust:
                copied.warnings += [f"{each} may search it again" for each in {*allowed.grants} - {*trust.grants}]
                trust.absorb(allowed)


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(json.loads(archive.read(_MANIFEST))["format"] <= FORMAT and archive.testzip() is None)
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        return False


def _is_saved(name: str) -> bool:
    return name in ("config.toml", *_LEDGERS) or bool(_MEMORIES.fullmatch(name) or _QUOTING.fullmatch(name))


def _names(layout: Layout) -> Iterator[str]:
    """Yield the names of a store's files, as if its state lay in its folder."""
    folders = (*layout.own_folders, layout.handoffs, layout.unread, layout.logs)
    for path in (layout.config, layout.ledger, *layout.state.glob("*"), *(p for f in folders for p in f.rglob("*"))):
        if path.is_file() and not path.is_symlink():
            top, prefix = (layout.state, "state/") if path.is_relative_to(layout.state) else (layout.root, "")
            yield prefix + path.relative_to(top).as_posix()


def _place(layout: Layout, name: str) -> Path:
    return layout.state / name.removeprefix("state/") if name.startswith("state/") else layout.root / name


def _path(layout: Layout, top: Layout) -> list[str]:
    """Return the names of the namespaces that lead from `top` to `layout`."""
    return [*_path(layout.owner, top), layout.name or ""] if layout.owner and layout != top else []
