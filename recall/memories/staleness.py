"""Checks a memory against the code that it names.

Writing a memory notes its files, a sample of their lines and the symbols that it names. Recalling it reads those files
again, and asks git only once something is missing.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from indexer.catalog import lookup
from indexer.memory import Memory
from indexer.store.layout import Layout
from recall.stores.workspace import OpenStore

_PATH = r"(?<![\w/.@~-])(?:\./)?((?:[\w.@\[\]-]+/)*[\w-][\w.-]*\.[A-Za-z]\w{0,7})(?![\w/])"
# In backticks, before a bracket, or spelled as no word of prose is.
_SYMBOL = r"(?a)(?<=`)[A-Za-z_]\w{2,}(?=`)|\b[A-Za-z_]\w{2,}(?=\()|\b(?=\w*(?:[a-zA-Z]_\w|[a-z][A-Z]))[A-Za-z_]\w+"
_KEYWORDS = "class|const|def|enum|fn|func|function|interface|let|struct|trait|type|var"
_IMPORT = rb"(?m)^ *(?:from \S+ )?(?:import|use) (?:[^({\n]*[({][^)}]*|.*)"
_MOST_CITED, _MOST_SOUGHT, _MOST_CHARS, _MOST_BYTES = 8, 500, 20_000, 2_000_000
# A file is much changed once it has none of so many of its lines, which their hashes choose.
_SAMPLED_LINES, _LEAST_LINE_BYTES = 12, 12
# Git's default of half misses a small file that is renamed and edited in one commit.
_RENAMES = ("-M30%", "--relative", "-z")
# What a write fails to note is never checked, while a recall that is cut short only says less.
_NOTING_SECONDS, _CHECKING_SECONDS = 10.0, 1.0


def noted(layout: Layout, memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories with the code that they name, as it is now, in `cites`. Turns of a thread are left."""
    root = layout.project
    names = [([], []) if each.thread or root == layout.root else _names_in(each) for each in memories]
    files = _files(root, {path for paths, _ in names for path in paths})
    homes = _homes(root, {symbol for _, symbols in names for symbol in symbols}, _NOTING_SECONDS)

    def cites(paths: list[str], symbols: list[str]) -> tuple[str, ...]:
        named = {files[path]: _read(root, files[path]) or b"" for path in paths if path in files}
        held = {path: _held(symbols, content) for path, content in named.items()}
        for symbol in set(symbols).difference(*held.values()) & homes.keys():
            held.setdefault(homes[symbol], []).append(symbol)
        samples = {path: " ".join(sorted(_lines(each))[:_SAMPLED_LINES]) or "-" for path, each in named.items()}
        return tuple(f"{path}|{samples.get(path, '')}|{' '.join(sorted(held[path]))}" for path in sorted(held))

    return [replace(memory, cites=cites(*each)) for memory, each in zip(memories, names, strict=True)]


def why_stale(open_store: OpenStore, memory: Memory, text: str | None = None) -> str | None:
    """Return why the code no longer bears a memory out. `text` is the part of it that is told."""
    root = open_store.store.layout.project
    if memory.thread or root == open_store.store.layout.root:
        return None
    cited = [parts for each in memory.cites[: 2 * _MOST_CITED] if len(parts := each.split("|")) == 3]
    reasons = [_check(root, *each) for each in cited if _is_plain(each[0])]
    text = text or memory.text
    for path in _paths_in(text if "/" in text else "", memory.files):
        is_ours = path in memory.files or ("/" in path and (root / path.partition("/")[0]).is_dir())
        if is_ours and not any(each[0].endswith(path) for each in cited) and not _exists(root, path):
            # Nothing was noted of it, but git knows what has gone since the memory was written or confirmed.
            since = max((each.timestamp() for each in (memory.created, memory.last_seen) if each), default=0)
            reasons.append(_last_change(root, path, f"--since={int(since) + 1} +0000") and _gone(root, path, []))
    return open_store.store.redactor.text(said) if (said := "; ".join(filter(None, reasons))) else None


def former_paths(open_store: OpenStore, path: str) -> list[str]:
    """Return the names that a file had before it was renamed, and under which memories still know it."""
    root = open_store.store.layout.project
    missing = {each for each in lookup.cited_paths(open_store.catalog) if _is_plain(each) and not _exists(root, each)}
    follow = ("log", "--no-show-signature", "--follow", *_RENAMES, "--name-only", "--format=", "-n100", "--", path)
    return sorted(missing.intersection(_git(root, *follow))) if missing else []


def _check(root: Path, path: str, sample: str, symbols: str) -> str | None:
    """Compare a file with what was noted. Without a `sample`, the memory names only its symbols."""
    content = _read(root, path)
    lost = _lost(symbols.split(), content)
    if content is not None and not lost:
        lines = sample.split()
        is_telling = len(lines) == _SAMPLED_LINES and "[" not in sample and not symbols
        return f"{path} has been rewritten" if is_telling and _lines(content).isdisjoint(lines) else None
    if content is None and _exists(root, path):
        return None  # It has grown too large, or cannot be read.
    changes = () if content is None else (f"-S{lost[0]}",)
    if not _last_change(root, path, *changes) and _last_change(root, path, *changes, "--all"):
        return None  # It is on another branch.
    if content is None and sample:
        return _gone(root, path, lost)
    homes = _homes(root, lost)
    moved = [f"{each} has moved to {homes[each]}" for each in lost if sample and each in homes]
    return "; ".join([*moved, *(f"{each} is no longer in {path}" for each in lost if each not in homes)])


def _gone(root: Path, path: str, symbols: list[str]) -> str:
    """Say what has become of a missing file, and of the symbols that were in it."""
    new, tried = path, set[str]()
    while new and new not in tried and not _exists(root, new):
        tried.add(new)
        renames = ("--name-status", "--diff-filter=R", *_RENAMES)
        found = _git(root, "diff-index", "--cached", *renames, "HEAD")
        if commit := _last_change(root, new):
            found += _git(root, "diff-tree", "-r", "--no-commit-id", *renames, commit)
        new = dict(zip(found[1::3], found[2::3], strict=False)).get(new, "")
    if new and new not in tried:
        lost = _lost(symbols, _read(root, new))
        return f"{path} was renamed to {new}" + f", which has no {' or '.join(lost)}" * bool(lost)
    return f"{path} is gone" + "".join(f"; {name} is now in {home}" for name, home in _homes(root, symbols).items())


def _paths_in(text: str, files: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(_is_plain, (*files, *re.findall(_PATH, text[:_MOST_CHARS])))))[:_MOST_CITED]


def _names_in(memory: Memory) -> tuple[list[str], list[str]]:
    """Return what may be paths, and what may be symbols."""
    paths = _paths_in(memory.text, memory.files)
    prose = " ".join(word for word in memory.text[:_MOST_CHARS].split() if "/" not in word)
    stems = {posixpath.basename(path).partition(".")[0] for path in paths}
    return paths, [each for each in dict.fromkeys(re.findall(_SYMBOL, prose)) if each not in stems][:_MOST_CITED]


def _files(root: Path, names: set[str]) -> dict[str, str]:
    """Map each name to the one file whose path is that, or ends so. Files that git ignores differ between clones."""
    listed = _git(root, "ls-files", "-zco", "--exclude-standard", seconds=_NOTING_SECONDS) if names else []
    by_name = defaultdict(set)
    for path in listed or names:
        by_name[posixpath.basename(path)].add(path)
    ends = {name: {it for it in by_name[posixpath.basename(name)] if f"/{it}".endswith(f"/{name}")} for name in names}
    found = {name: name if name in it else min(it) for name, it in ends.items() if name in it or len(it) == 1}
    return {name: path for name, path in found.items() if _is_plain(path) and _read(root, path) is not None}


def _homes(root: Path, symbols: Iterable[str], seconds: float = _CHECKING_SECONDS) -> dict[str, str]:
    """Map each symbol to a file of code that defines it, or else calls or sets it."""
    if not (names := "|".join(sorted(each for each in symbols if each.isidentifier())[:_MOST_SOUGHT])):
        return {}
    pattern = rf"\b(({_KEYWORDS}) +({names})\b|({names}) *[(=:])"
    prose = (f":!*.{suffix}" for suffix in ("md", "mdx", "rst", "txt", "json", "jsonl"))
    found = _git(root, "grep", "--untracked", "--no-color", "-IozE", pattern, "--", ".", *prose, seconds=seconds)
    pairs = sorted(zip(found[1::2], found[::2], strict=False), key=lambda pair: (pair[0][-1] in "(=:", pair[1]))
    return {match.rstrip(" (=:").split()[-1]: path for match, path in reversed(pairs) if _is_plain(path)}


def _last_change(root: Path, path: str, *options: str) -> str:
    """Return the last commit that has changed a path, or nothing."""
    log = ("log", "--no-show-signature", "--no-textconv", "-1", "--format=%H")
    return "".join(_git(root, *log, *options, "--", f":(literal){path}"))


def _git(root: Path, *arguments: str, seconds: float = _CHECKING_SECONDS) -> list[str]:
    from indexer.readers.git import git  # Most packs need no git, and the readers are slow to import.

    return re.findall(r"[^\0\n]+", (git(root, arguments, seconds) or b"").decode("utf-8", "replace"))


def _is_plain(path: str) -> bool:
    """Return whether a name is one path inside the project, and neither a glob nor masked."""
    return not re.search(r"\A(?:[/~]|\w:)|(?:\A|/)\.\.(?:/|\Z)|[*?|\\\0]|\[REDACTED|.{250}", path)


def _exists(root: Path, path: str) -> bool:
    return os.path.lexists(root / path)


def _read(root: Path, path: str) -> bytes | None:
    with suppress(OSError):
        if (file := root / path).is_file() and file.stat().st_size <= _MOST_BYTES:
            return file.read_bytes()
    return None


def _held(symbols: Iterable[str], content: bytes) -> list[str]:
    """Return those of the symbols that a file has, and does not import from another."""
    patterns = {
        each: re.compile(rb"\b%b\b" % name) for each in symbols if (name := re.escape(each).encode()) in content
    }
    imports = b" ".join(re.findall(_IMPORT, content)) if patterns else b""
    return [each for each, pattern in patterns.items() if pattern.search(content) and not pattern.search(imports)]


def _lost(symbols: list[str], content: bytes | None) -> list[str]:
    return sorted(set(symbols).difference(_held(symbols, content or b"")))


def _lines(content: bytes) -> set[str]:
    """Return a short hash of each line that says something, whatever its spacing."""
    lines = (b"".join(line.split()) for line in content.splitlines())
    return {f"{crc32(line):08x}"[:6] for line in lines if len(line) >= _LEAST_LINE_BYTES}
