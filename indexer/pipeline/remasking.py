"""Applies changed redaction rules to the text that the store itself keeps.

The index and all that is shown follow new rules at once. Files are rewritten only when the user runs `index` or
`reindex`, because that cannot be undone, and the rules may only have come with a branch.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from indexer.durable import write_atomically
from indexer.memory import Memory
from indexer.redaction import Redactor
from indexer.store.changes import FileChanges
from indexer.store.config import read_config
from indexer.store.layout import Layout
from indexer.store.memory_file import has_conflict
from indexer.store.store import Store

_GIT_SECONDS = 10


def rules_file(store: Store) -> Path:
    """Return the file that names the rules which this checkout's own files have passed."""
    return store.layout.checkout_state / "redaction"


def is_remasked(store: Store) -> bool:
    file = rules_file(store)
    return not file.exists() or file.read_text("utf-8", "replace") == store.redactor.stamp


def remask(store: Store, *, always: bool) -> None:
    """Rewrite the files that the present rules would change.

    Unless `always`, the patterns of a committed config are kept from private files, which git cannot restore.
    """
    if is_remasked(store):
        return
    layout, redactor = store.layout, store.redactor
    with store.lock():
        spares_private = not always and _patterns_came_by_git(layout)
        private_rules = Redactor(read_config(None).patterns, store.config.allow) if spares_private else redactor
        changes = FileChanges(layout)
        for folder in (layout.memories, layout.private):
            rules = private_rules if folder in _outside_git(layout) else redactor
            for path, memory in _single_memories(store, folder):
                if rules.masked_in(memory):
                    changes.write(path, rules.memory(memory))
        for path in layout.quoting_files():
            if (clean := private_rules.scan(path.read_text("utf-8", "replace"))).masked:
                changes.then(write_atomically, path, clean.text)
        changes.commit()
        if not (spares_private and _private_text_remains(store)):
            write_atomically(rules_file(store), redactor.stamp)


def _outside_git(layout: Layout) -> tuple[Path, ...]:
    return (layout.private, layout.memories) if layout.owner else (layout.private,)


def _private_text_remains(store: Store) -> bool:
    memories = (memory for folder in _outside_git(store.layout) for _, memory in _single_memories(store, folder))
    others = (Memory(id="", text=path.read_text("utf-8", "replace")) for path in store.layout.quoting_files())
    return any(map(store.redactor.masked_in, (*memories, *others)))


def _single_memories(store: Store, folder: Path) -> Iterator[tuple[Path, Memory]]:
    """Yield the files that can be written again without losing anything."""
    from indexer.readers import UnreadableError, read
    from indexer.sources.walk import walk

    for path in (Path(file) for file in walk(folder).files if file.endswith(".md")):
        with suppress(UnreadableError):
            memories = list(reading := read(path, store.layout.name_of(str(path))))
            if len(memories) == 1 and not reading.warnings and not has_conflict(path.read_bytes()):
                yield path, memories[0]


def _patterns_came_by_git(layout: Layout) -> bool:
    """Return whether the config is committed as it stands, so that nobody here has just edited it."""
    import subprocess

    if layout.owner:
        return _patterns_came_by_git(layout.owner)
    command = ["git", "cat-file", "blob", "HEAD:./config.toml"]
    try:
        done = subprocess.run(command, cwd=layout.root, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and done.stdout.split() == layout.config.read_bytes().split()
