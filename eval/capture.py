"""Fits and measures what `capture` proposes: `python -m eval.capture datasets/capture`."""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomlkit
from numpy.typing import NDArray

from eval.corpus import CachedEmbedder
from eval.datasets import read_json_lines
from eval.report import Shares, print_shares, shares_of
from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder
from indexer.embedding.base import Embedder
from indexer.endpoint import Endpoint, EndpointError, Messages
from indexer.memory import Memory, digest
from recall import Recall
from recall.capture.statements import CATEGORIES, TRAITS, WEIGHTS, Matrix, candidates, statements, traits_of
from recall.stores.models import LanguageModel

FIT = "fit.txt"
# Chosen by cross-validation over the conversations of `FIT`, and on nothing else.
PENALTY = 1.0
VECTOR_SCALE = 2.5
"""The length of a centred vector beside the traits. The longer it is, the less its weights are penalised."""
THRESHOLD = 0.45
_NEWTON_STEPS = 20

_DAY, _LATER = "2026-06-10", "2026-12-30"  # Fixed days keep the requests to a language model the same.
_MARK = re.compile(r"\{(\w+): ([^}]*)\}")


class Labelled(NamedTuple):
    turns: list[Memory]
    marks: list[dict[str, str]]
    """For each turn, the category of each memorable passage."""
    languages: list[str]


class Proposal(NamedTuple):
    turn: int
    category: str
    marks: dict[tuple[int, str], str]
    """The category of each marked passage that it matches, by its turn and text."""


def replay(path: Path) -> LanguageModel:
    """Return a language model that gives recorded replies to exact requests."""
    replies = {line.text("id"): line.text("reply") for line in read_json_lines(path)}

    def answer(messages: Messages) -> str:
        if (name := digest(*(each["content"] for each in messages))[:12]) not in replies:
            raise EndpointError("no reply to this request was recorded; measure with a live model")
        return replies[name]

    return answer


def load(path: Path) -> Labelled:
    labelled = Labelled([], [], [])
    for name, language, body in _groups(r"(?m)^= (\S+) (\w+)\n", path.read_text("utf-8")):
        for author, text in _groups(r"(?m)^(user|assistant): ", body):
            labelled.turns.append(Memory(id="", text=_MARK.sub(r"\2", text).strip(), author=author, thread=name))
            labelled.marks.append({passage: category for category, passage in _MARK.findall(text)})
            labelled.languages.append(language)
    return labelled


def picked(labelled: Labelled, embedder: Embedder | None) -> Iterator[Proposal]:
    """Yield the sentences that are proposed. One is right if it overlaps a marked passage."""
    for each in statements(labelled.turns, embedder):
        marks = _marks_in(each.text, labelled.marks[each.turn])
        yield Proposal(each.turn, each.category, {(each.turn, passage): it for passage, it in marks.items()})


def worded(labelled: Labelled, llm: LanguageModel | None) -> Iterator[Proposal]:
    """Yield the facts that a language model writes. One is right if it comes from a turn with a marked passage."""
    for _, thread in groupby(enumerate(labelled.turns), lambda each: each[1].thread):
        places, turns = zip(*thread, strict=True)
        with tempfile.TemporaryDirectory() as folder, Recall(folder, model=NO_MODEL, llm=llm) as memory:
            facts = _captured(memory, [{"role": it.author, "content": it.text, "created": _DAY} for it in turns], llm)
        for fact in facts:
            cited = [places[int(turn) - 1] for turn in re.findall(r"in turn (\d+)", " ".join(fact.evidence))]
            marks = {(at, passage): it for at in cited for passage, it in labelled.marks[at].items()}
            yield Proposal(cited[0], "preference" if fact.category == "rule" else fact.category, marks)


def updates(path: Path, embedder: Embedder, llm: LanguageModel | None) -> Iterator[tuple[str, bool]]:
    """Say each question's current memory in a chat, to a store of the set's others, and yield what then holds."""
    labelled = json.loads(path.read_bytes())
    memories = {each["id"]: each for each in sorted(labelled["memories"], key=lambda each: each["date"])}
    for question in labelled["questions"]:
        said = memories[question["current"]]
        gone = {said["id"], *(old for old, new in labelled["replaced"] if new != said["id"])}
        rest = {name: {"text": it["text"], "created": it["date"]} for name, it in memories.items() if name not in gone}
        with tempfile.TemporaryDirectory() as folder, Recall(folder, model=embedder, llm=llm) as memory:
            ids = {name: saved.id for name, saved in zip(rest, memory.add_many(rest.values()), strict=True)}
            facts = _captured(memory, [{"role": "user", "content": said["text"], "created": said["date"]}], llm)
            memory.review(accept=[each.id for each in facts])
            told = {each.id for each in memory.context(question["prompt"], now=_LATER, log=False).items}
            old, kept = {ids.get(name) for name in question["old"]}, {each.id for each in memory.list()}
        if old:
            yield "the new value is told, and not the old", any(it.id in told for it in facts) and not told & old
        yield "nothing else is replaced", set(ids.values()) - old <= kept


def _captured(memory: Recall, chat: list[dict[str, str | None]], llm: LanguageModel | None) -> list[Memory]:
    facts = memory.capture(chat)
    if facts.degraded or not (llm or Endpoint.named("llm")):
        raise EndpointError(facts.degraded or "name a language model with RECALL_LLM_URL")
    return facts


def measure(labelled: Labelled, proposals: Sequence[Proposal], left_out: str = "") -> Shares:
    """Score the turns that are not in the language `left_out`."""
    chosen = [each for each in proposals if labelled.languages[each.turn] != left_out]
    marked = sum(len(each) for each, language in zip(*labelled[1:], strict=True) if language != left_out)
    right = sum(bool(each.marks) for each in chosen)
    return {
        "precision": (right, len(chosen)),
        "recall": (len({mark for each in chosen for mark in each.marks}), marked),
        "right category": (sum(each.category in each.marks.values() for each in chosen), right),
    }


def fit(labelled: Labelled, embedder: Embedder | None) -> dict[str, Matrix]:
    """Return the weights of each speaker and each category, over the traits and then the vector."""
    sentences = list(candidates(labelled.turns))
    labels = np.array([next(iter(_marks_in(each.text, labelled.marks[each.turn]).values()), "") for each in sentences])
    by_assistant = np.array([each.by_assistant for each in sentences])
    vectors = embedder.embed_queries([each.text for each in sentences]) if embedder else np.zeros((len(labels), 0))
    mean = vectors.mean(axis=0)
    scale = VECTOR_SCALE / np.sqrt(((vectors - mean) ** 2).sum(axis=1).mean()) if embedder else 1
    features = np.hstack([traits_of(sentences), (vectors - mean) * scale])

    def weights(rows: NDArray[np.bool_], wanted: NDArray[np.bool_], threshold: float = 0.5) -> Matrix:
        """The centring, the scale and the threshold are folded in, so that a positive score means yes."""
        fitted = _logistic(features[rows], wanted[rows])
        fitted[len(TRAITS) :] *= scale
        fitted[TRAITS.index("bias")] -= fitted[len(TRAITS) :] @ mean + np.log(threshold / (1 - threshold))
        return fitted

    memorable = labels != ""
    speakers = {"person": ~by_assistant, "assistant": by_assistant}
    return {name: weights(rows, memorable, THRESHOLD) for name, rows in speakers.items()} | {
        name: weights(memorable & ~by_assistant, labels == name) for name in CATEGORIES
    }


def _logistic(features: Matrix, wanted: NDArray[np.bool_]) -> Matrix:
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * (chance * (1 - chance))) @ features + PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (chance - wanted) + PENALTY * weights)
    return weights


def _write(models: dict[str, dict[str, Matrix]]) -> None:
    rounded = {model: {name: row.round(3).tolist() for name, row in rows.items()} for model, rows in models.items()}
    heading = (
        "# Written by `python -m eval.capture datasets/capture --fit`. A row weighs the traits, then the vector.\n"
    )
    WEIGHTS.write_text(heading + tomlkit.dumps({"traits": TRAITS, "models": rounded}), "utf-8")


def _marks_in(sentence: str, marks: dict[str, str]) -> dict[str, str]:
    return {passage: category for passage, category in marks.items() if passage in sentence or sentence in passage}


def _groups(pattern: str, text: str) -> Iterator[Sequence[str]]:
    """Yield the groups of each match, with the text up to the next match."""
    pieces, size = re.split(pattern, text)[1:], re.compile(pattern).groups + 1
    return (pieces[at : at + size] for at in range(0, len(pieces), size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("datasets/capture"))
    parser.add_argument("--fit", action="store_true", help=f"write new weights from {FIT}, and measure nothing")
    parser.add_argument("--llm", metavar="REPLIES", nargs="?", const="", help="use your language model, or a recording")
    parser.add_argument("--updates", metavar="SET", nargs="+", type=Path, help="measure it on changed facts instead")
    options = parser.parse_args()
    llm = replay(Path(options.llm)) if options.llm else None
    if options.updates:
        embedder = CachedEmbedder(DEFAULT_MODEL, queries=True)
        observed = (each for path in options.updates for each in updates(path, embedder, llm))
        return print_shares({"held": shares_of(observed)})
    if options.llm is None:
        embedders = {NO_MODEL: None, DEFAULT_MODEL: load_embedder(DEFAULT_MODEL, download=True)}
        if options.fit:
            return _write({model: fit(load(options.folder / FIT), each) for model, each in embedders.items()})
        ways = {"default" if each else NO_MODEL: partial(picked, embedder=each) for each in embedders.values()}
    else:
        ways = {"llm": partial(worded, llm=llm)}
    sets = {path.stem: load(path) for path in sorted(options.folder.glob("*.txt")) if path.name != FIT}
    for way, propose in ways.items():
        proposals = {name: list(propose(each)) for name, each in sets.items()}
        for turns, left_out in (("all turns", ""), ("not English", "en")):
            print_shares({name: measure(sets[name], proposals[name], left_out) for name in sets}, f"{way}, {turns}")
    return None


if __name__ == "__main__":
    main()
