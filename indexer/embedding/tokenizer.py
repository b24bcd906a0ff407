"""Turns text into a model's token ids. The only module that imports tokenizers."""

import json
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache, partial
from heapq import heapify, heappop, heappush
from pathlib import Path
from typing import Any

from indexer.embedding.spec import ModelSpec, loading, open_derived
from indexer.native import import_native

_TABLES = "tokenizer.sqlite"
_SCHEMA = """
    CREATE TABLE splitter (json TEXT NOT NULL);
    CREATE TABLE vocabulary (piece BLOB PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE merges (pair INTEGER PRIMARY KEY, rank INTEGER NOT NULL, id INTEGER NOT NULL);
"""
# The splitter's id for any piece that is not a special token.
_ORDINARY = 0
_REMEMBERED = 1 << 16


def open_tokenizer(spec: ModelSpec) -> Callable[[str], list[int]]:
    """Return a function that gives all the ids of a text, special ones included."""
    if spec.architecture == "modernbert":
        return open_derived(spec, partial(StoredBpe, import_native("tokenizers")), _build_tables).encode
    tokenizer = whole_tokenizer(spec)
    return lambda text: tokenizer.encode(text).ids


def whole_tokenizer(spec: ModelSpec) -> Any:
    """Load the model's own tokenizer, without truncation or padding."""
    tokenizers = import_native("tokenizers")
    with loading(spec):
        tokenizer = tokenizers.Tokenizer.from_file(str(spec.folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


class StoredBpe:
    """Byte-pair encoding that reads from disk only the entries that a text needs.

    Loading 180,000 entries and their merges would take several times as long as a whole search. The
    model's own rules still split the text into words and special tokens.
    """

    def __init__(self, tokenizers: Any, folder: Path) -> None:
        uri = f"{(folder / _TABLES).absolute().as_uri()}?immutable=1&mode=ro"
        self._tables = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        self._splitter = tokenizers.Tokenizer.from_str(self._tables.execute("SELECT json FROM splitter").fetchone()[0])
        self._word = lru_cache(_REMEMBERED)(self._encode_word)
        self._byte = lru_cache(None)(lambda byte: self._entry(bytes([byte])))
        self._merge = lru_cache(_REMEMBERED)(self._find_merge)

    def __del__(self) -> None:
        if hasattr(self, "_tables"):
            self._tables.close()

    def encode(self, text: str) -> list[int]:
        pieces = self._splitter.encode(text)
        ids: list[int] = []
        with self._lock:
            for token, (start, end) in zip(pieces.ids, pieces.offsets, strict=True):
                ids += self._word(text[start:end]) if token == _ORDINARY else (token,)
        return ids

    def _encode_word(self, word: str) -> tuple[int, ...]:
        data = word.encode()
        # A few control bytes have no entry, and the model's own tokenizer drops them.
        return self._entry(data) or self._merged([token for byte in data for token in self._byte(byte)])

    def _merged(self, ids: list[int]) -> tuple[int, ...]:
        """Join neighbours, the best-ranked pair first and the leftmost of equals, until none can be joined."""
        end = len(ids)
        following, preceding = list(range(1, end + 1)), list(range(-1, end))
        queue = [(merge, at) for at in range(end - 1) if (merge := self._merge(ids[at], ids[at + 1]))]
        heapify(queue)
        while queue:
            merge, at = heappop(queue)
            right = following[at]
            if ids[at] < 0 or right == end or self._merge(ids[at], ids[right]) != merge:
                continue
            ids[at], ids[right] = merge[1], -1
            following[at] = following[right]
            preceding[following[at]] = at
            for left in (preceding[at], at):
                if left >= 0 and following[left] < end and (joined := self._merge(ids[left], ids[following[left]])):
                    heappush(queue, (joined, left))
        return tuple(token for token in ids if token >= 0)

    def _entry(self, piece: bytes) -> tuple[int, ...]:
        return self._tables.execute("SELECT id FROM vocabulary WHERE piece = ?", (piece,)).fetchone() or ()

    def _find_merge(self, left: int, right: int) -> tuple[int, ...]:
        """Return the rank and id of the two tokens joined, or nothing."""
        return (
            self._tables.execute("SELECT rank, id FROM merges WHERE pair = ?", (left << 32 | right,)).fetchone() or ()
        )


def _build_tables(spec: ModelSpec, target: Path) -> None:
    settings = json.loads((spec.folder / "tokenizer.json").read_bytes())
    vocabulary, merges = settings["model"]["vocab"], settings["model"]["merges"]
    special = {token["content"]: token["id"] for token in settings["added_tokens"]}
    splitter = settings | {
        "model": {"type": "WordLevel", "vocab": {"": _ORDINARY, **special}, "unk_token": ""},
        # The second step only spells bytes as characters, which the tables undo.
        "pre_tokenizer": settings["pre_tokenizer"]["pretokenizers"][0],
        "truncation": None,
        "padding": None,
    }
    spelling = _byte_spelling()
    with closing(sqlite3.connect(target / _TABLES)) as tables, tables:
        tables.executescript(_SCHEMA)
        tables.execute("INSERT INTO splitter VALUES (?)", (json.dumps(splitter),))
        tables.executemany(
            "INSERT INTO vocabulary VALUES (?, ?)",
            sorted((piece.translate(spelling).encode("latin-1"), token) for piece, token in vocabulary.items()),
        )
        tables.executemany(
            "INSERT INTO merges VALUES (?, ?, ?)",
            sorted(
                (vocabulary[left] << 32 | vocabulary[right], rank, vocabulary[left + right])
                for rank, (left, right) in enumerate(merges)
            ),
        )


def _byte_spelling() -> dict[int, int]:
    """Map the characters that stand for unprintable bytes in a byte-level vocabulary back to those bytes."""
    unprintable = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return dict(enumerate(unprintable, start=0x100))
