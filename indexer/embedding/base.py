"""The interface of an embedder, and the windowing that all backends share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.spec import ModelSpec
from indexer.errors import VectorsUnavailableError

Vectors = NDArray[np.float32]

# The start of a long query says what it is about. Twice as much doubles the wait, and finds hardly more.
MAX_QUERY_TOKENS = 128
# No token is anywhere near this long on average, so text beyond it cannot reach the model.
_MAX_CHARS_PER_TOKEN = 20


class Passage(NamedTuple):
    heading: str
    text: str


class Embedded(NamedTuple):
    """Unit vectors, in passage order. A passage that is too long for the model has several."""

    owners: NDArray[np.intp]
    """For each row, the index of its passage."""
    vectors: Vectors


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...

    def embed_queries(self, texts: Sequence[str]) -> Vectors: ...

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded: ...


class Window(NamedTuple):
    """One input of the model, prefix and special tokens included."""

    text: str
    tokens: list[int]


class Backend(ABC):
    """An embedder, given a way to tokenise text and a way to run the model."""

    def __init__(self, spec: ModelSpec, tokenize: Callable[[str], list[int]]) -> None:
        """`tokenize` gives all the tokens of a text, special ones included, however many."""
        self.spec, self._tokenize = spec, tokenize
        self.name, self.fingerprint, self.max_tokens = spec.name, spec.fingerprint, spec.max_tokens

    @abstractmethod
    def _run(self, windows: list[Window]) -> Vectors:
        """Return the pooled output for each window."""

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        limit = min(MAX_QUERY_TOKENS, self.max_tokens)
        return self._embed([self._clip(self.spec.query_prefix + text, limit) for text in texts])

    def embed_passages(self, passages: Sequence[Passage]) -> Embedded:
        split = [list(self.windows(passage)) for passage in passages]
        owners = np.repeat(np.arange(len(split)), [len(windows) for windows in split])
        return Embedded(owners, self._embed([window for windows in split for window in windows]))

    def windows(self, passage: Passage) -> Iterator[Window]:
        """Yield inputs that each fit the model, carry the heading, and together hold all of the text."""
        heading = passage.heading and self._clip(passage.heading, self.max_tokens // 3).text + "\n"
        return self._split(self.spec.passage_prefix + heading, passage.text)

    def _split(self, lead: str, text: str) -> Iterator[Window]:
        tokens = self._tokenize(lead + text)
        if len(tokens) <= self.max_tokens or len(text) < 2:
            yield Window(lead + text, tokens)
            return
        middle = len(text) // 2
        breaks = (text.rfind(mark, middle // 2, middle) + 1 for mark in ("\n", ". ", " "))
        cut = next(filter(None, breaks), middle)
        yield from self._split(lead, text[:cut])
        yield from self._split(lead, text[cut:])

    def _clip(self, text: str, limit: int) -> Window:
        text = text[: limit * _MAX_CHARS_PER_TOKEN]
        while len(tokens := self._tokenize(text)) > limit:
            text = text[: len(text) * limit // (len(tokens) + 1)]
        return Window(text, tokens)

    def _embed(self, windows: list[Window]) -> Vectors:
        try:
            vectors = self._run(windows)
        except Exception as error:
            raise VectorsUnavailableError(f"the model {self.name} failed ({error}); run `recall doctor`") from error
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return unit
