"""The benchmark's corpus: any number of distinct chunks from real sentences, with queries and vectors."""

import json
import random
import re
import string
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eval.datasets import DataError, Document, read_json_lines
from indexer.embedding.base import Embedded, Embedder, Passage, Vectors
from indexer.memory import digest, format_time

RARE_TAG = "seldom"
TAGGED_ONE_IN = 1000
LONG_QUERY_WORDS = 300

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n")
# A piece ends with the sentence that takes it past this size. At twice that it is still one chunk for every system.
_PIECE_BYTES = 400
_SENTENCE_BYTES = range(20, _PIECE_BYTES)
_QUERY_WORDS = range(5, 21)
# With fewer, two of a million recombined pieces would often be alike.
_MIN_SENTENCES = 200
_FILES_IN_FOLDER, LINES_IN_LOG = 100, 2048
_WORD = re.compile(r"\b[a-z]{4,}\b", re.IGNORECASE)
# Heaps' law: the vocabulary of real text grows as about this power of its length.
_HEAPS = 0.6
_NEWEST = datetime(2026, 1, 1, tzinfo=UTC)
_MINUTE, _SPAN_MINUTES = timedelta(minutes=1), 3 * 365 * 24 * 60
# A copy is moved by this share of the difference between two other real vectors. So copies spread in the
# directions in which real vectors do, and form no tight clusters that would flatter an ANN index.
_SPREAD = 0.6
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Piece(NamedTuple):
    id: str
    text: str
    created: datetime
    tags: list[str]
    sentences: Sequence[int] = ()
    """Those of `Text.stripped` that a recombined piece joins."""
    made_up: Sequence[str] = ()

    def as_line(self) -> str:
        return _encode({"id": self.id, "text": self.text, "created": format_time(self.created), "tags": self.tags})


@dataclass(frozen=True)
class Text:
    """A smaller corpus is the start of a larger one."""

    sentences: list[str]
    passages: list[str]
    """Runs of neighbouring sentences, as their authors wrote them."""

    @classmethod
    def read(cls, folders: Sequence[Path], passages: int) -> "Text":
        split = (" ".join(part.split()) for text in _documents(folders) for part in _SENTENCE_END.split(text))
        # One that starts with a letter is neither front matter nor a heading.
        usable = (each for each in split if each[:1].isalpha() and len(each.encode()) in _SENTENCE_BYTES)
        sentences = list(dict.fromkeys(usable))
        if len(sentences) < _MIN_SENTENCES:
            raise DataError(
                f"these folders hold {len(sentences)} sentences, and the benchmark needs {_MIN_SENTENCES}; "
                "name folders with more Markdown files, or with a BEIR corpus.jsonl"
            )
        runs = list(_joined(sentences))
        random.Random(0).shuffle(runs)
        return cls(sentences, runs[:passages])

    @classmethod
    def load(cls, path: Path) -> "Text":
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"sentences": self.sentences, "passages": self.passages}), "utf-8")

    def stamp(self) -> str:
        return digest(*self.sentences, *self.passages)

    def pieces(self, size: int) -> Iterator[Piece]:
        """Yield the real passages, and after them sentences drawn at random."""
        chance = random.Random(1)
        texts = chain(((passage, (), ()) for passage in self.passages), self._recombined(chance))
        for number, (text, drawn, made_up) in enumerate(islice(texts, size)):
            created = _NEWEST - _MINUTE * int(chance.random() * _SPAN_MINUTES)
            yield Piece(f"n{number}", text, created, [] if number % TAGGED_ONE_IN else [RARE_TAG], drawn, made_up)

    def documents(self, size: int) -> Iterator[Document]:
        """Yield the pieces as the peers take them."""
        return (Document(id=piece.id, text=piece.text) for piece in self.pieces(size))

    @cached_property
    def stripped(self) -> list[tuple[str, int]]:
        """Each sentence without the words that occur nowhere else, and the number of those."""
        rests = [_WORD.sub(lambda word: word[0] * (self._counts[word[0].lower()] > 1), each) for each in self.sentences]
        return [
            (" ".join(rest.split()), len(_WORD.findall(whole)) - len(_WORD.findall(rest)))
            for whole, rest in zip(self.sentences, rests, strict=True)
        ]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word.lower() for sentence in self.sentences for word in _WORD.findall(sentence))

    def _recombined(self, chance: random.Random) -> Iterator[tuple[str, Sequence[int], Sequence[str]]]:
        """Words that occur once are the share that more text would bring anew, so others take their place.

        Those are drawn from the endless tail of Zipf's law, beyond the real vocabulary.
        """
        stripped, sizes = self.stripped, [len(each.encode()) + 1 for each in self.sentences]
        while True:
            drawn, size = [], 0
            while size <= _PIECE_BYTES:
                drawn.append(at := int(chance.random() * len(sizes)))
                size += sizes[at]
            texts, gaps = zip(*[stripped[at] for at in drawn], strict=True)
            ranks = [int(len(self._counts) * chance.paretovariate(1 / _HEAPS - 1)) for _ in range(sum(gaps))]
            made_up = list(map(_spelled, ranks))
            yield " ".join([*filter(None, texts), *made_up]), drawn, made_up

    def queries(self, number: int) -> list[str]:
        """Return short sentences, from the first passages as far as those last, so that every size can answer them."""
        firsts = (next(_short(_SENTENCE_END.split(passage)), "") for passage in self.passages)
        found = dict.fromkeys([*islice(filter(None, firsts), number), *islice(_short(self.sentences), number)])
        return list(islice(cycle(found or self.sentences), number))

    def long_queries(self, number: int) -> list[str]:
        """Return stretches of running text, spread evenly over all of it."""
        starts = (len(self.sentences) * place // number for place in range(number))
        stretches = (islice(cycle(self.sentences), start, start + LONG_QUERY_WORDS) for start in starts)
        return [" ".join(" ".join(stretch).split()[:LONG_QUERY_WORDS]) for stretch in stretches]


class StandIn:
    """Lets one real run of the model serve every size and system.

    Without a recording it is the real model, timed, and makes one. With it, a passage gets its recorded vector, or
    else a perturbed copy of another's. A query is really embedded, once.
    """

    def __init__(
        self, model: Embedder, recording: Path | None = None, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self.name, self.fingerprint, self.seconds = model.name, model.fingerprint, 0.0
        self._model, self._clock, self._queries = model, clock, dict[str, Vectors]()
        self._recorded: dict[str, Vectors] = {}
        self._real: Vectors | None = None
        if recording:
            with np.load(recording) as saved:
                self._real = real = saved["vectors"]
                self._recorded = dict(zip(saved["keys"].tolist(), real, strict=True))

    def save(self, recording: Path) -> None:
        np.savez(recording, keys=list(self._recorded), vectors=list(self._recorded.values()))

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in texts if text not in self._queries]:
            self._queries.update(zip(new, self._model.embed_queries(new), strict=True))
        return np.array([self._queries[text] for text in texts])

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        keys, real = [digest(passage.text) for passage in passages], self._real
        if real is None:
            started = self._clock()
            owners, vectors = self._model.embed_passages(passages)
            self.seconds += self._clock() - started
            self._recorded.update(zip(keys, vectors[np.unique(owners, return_index=True)[1]], strict=True))
            return Embedded(owners, vectors)
        # The text's hash picks the three vectors, so that every system gets the same copy.
        picks = np.frombuffer(bytes.fromhex("".join(keys)), "<u4").reshape(len(keys), -1) % len(real)
        copies = real[picks[:, 0]] + _SPREAD * (real[picks[:, 1]] - real[picks[:, 2]])
        copies /= np.linalg.norm(copies, axis=1, keepdims=True)
        return Embedded(np.arange(len(keys)), np.array(list(map(self._recorded.get, keys, copies))))


def lay_out(pieces: Iterator[Piece], notes: Path, files: int) -> None:
    """Write the first pieces as a Markdown file each, and the rest as JSON Lines."""
    for number, piece in enumerate(islice(pieces, files)):
        path = notes / str(number // _FILES_IN_FOLDER) / f"{piece.id}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        tags = f"tags: [{', '.join(piece.tags)}]\n" if piece.tags else ""
        path.write_text(f"---\ncreated: {format_time(piece.created)}\n{tags}---\n{piece.text}\n", "utf-8")
    while some := list(islice(pieces, LINES_IN_LOG)):
        write_log(some, notes)


def write_log(pieces: list[Piece], notes: Path) -> Path:
    (path := notes / f"rest-{pieces[0].id}.jsonl").write_text("".join(f"{it.as_line()}\n" for it in pieces), "utf-8")
    return path


def _documents(folders: Sequence[Path]) -> Iterator[str]:
    for folder in folders:
        if not folder.is_dir():
            raise DataError(f"{folder} is not a folder; name one with Markdown files or a BEIR corpus.jsonl")
        for path in filter(Path.is_file, sorted(folder.rglob("*.md"))):
            yield path.read_text("utf-8", "replace")
        for path in sorted(folder.rglob("corpus.jsonl")):
            for record in read_json_lines(path):
                yield f"{record.text('title', '')}\n\n{record.text('text')}".encode(errors="replace").decode()


def _joined(sentences: Iterable[str]) -> Iterator[str]:
    text = ""
    for sentence in sentences:
        text = f"{text} {sentence}".lstrip()
        if len(text.encode()) >= _PIECE_BYTES:
            yield text
            text = ""


def _spelled(rank: int) -> str:
    letters = "q"
    while rank:
        rank, digit = divmod(rank, len(string.ascii_lowercase))
        letters += string.ascii_lowercase[digit]
    return letters + "x"


def _short(sentences: Iterable[str]) -> Iterator[str]:
    return (
        each for each in sentences if len(each.split()) in _QUERY_WORDS and each[0].isalpha() and each.isprintable()
    )
