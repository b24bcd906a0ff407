"""Fits and measures what `capture` proposes: `python -m eval.capture datasets/capture [--fit]`."""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomlkit
from numpy.typing import NDArray

from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder
from indexer.embedding.base import Embedder
from indexer.memory import Memory
from recall.capture.statements import CATEGORIES, TRAITS, WEIGHTS, Matrix, candidates, statements, traits_of

FIT = "fit.txt"
# Chosen by cross-validation over the conversations of `FIT`, and on nothing else.
PENALTY = 1.0
VECTOR_SCALE = 2.5
"""The length of a centred vector beside the traits. The longer it is, the less its weights are penalised."""
THRESHOLD = 0.45
_NEWTON_STEPS = 20

_MARK = re.compile(r"\{(\w+): ([^}]*)\}")


class Labelled(NamedTuple):
    turns: list[Memory]
    marks: list[dict[str, str]]
    """For each turn, the category of each memorable passage."""
    languages: list[str]


class Score(NamedTuple):
    right: int
    proposed: int
    found: int
    marked: int
    same_category: int


def load(path: Path) -> Labelled:
    labelled = Labelled([], [], [])
    for name, language, body in _groups(r"(?m)^= (\S+) (\w+)\n", path.read_text("utf-8")):
        for author, text in _groups(r"(?m)^(user|assistant): ", body):
            labelled.turns.append(Memory(id="", text=_MARK.sub(r"\2", text).strip(), author=author, thread=name))
            labelled.marks.append({passage: category for category, passage in _MARK.findall(text)})
            labelled.languages.append(language)
    return labelled


def measure(labelled: Labelled, embedder: Embedder | None) -> dict[str, Score]:
    """Score all turns, and those not in English. A proposal is right if it overlaps a marked passage."""
    proposals = statements(labelled.turns, embedder)
    scores = {}
    for name, left_out in (("all", ""), ("not English", "en")):
        chosen = [each for each in proposals if labelled.languages[each.turn] != left_out]
        marks = [_marks_in(each.text, labelled.marks[each.turn]) for each in chosen]
        scores[name] = Score(
            right=sum(map(bool, marks)),
            proposed=len(chosen),
            found=len({(each.turn, passage) for each, found in zip(chosen, marks, strict=True) for passage in found}),
            marked=sum(len(each) for each, language in zip(*labelled[1:], strict=True) if language != left_out),
            same_category=sum(each.category in found.values() for each, found in zip(chosen, marks, strict=True)),
        )
    return scores


def fit(labelled: Labelled, embedder: Embedder | None) -> dict[str, Matrix]:
    """Return the weights of each speaker and each category, over the traits and then the vector."""
    found = list(candidates(labelled.turns))
    sentences = [each.sentence for each in found]
    labels = np.array(
        [next(iter(_marks_in(each.sentence.text, labelled.marks[each.turn]).values()), "") for each in found]
    )
    by_assistant = np.array([each.by_assistant for each in sentences])
    vectors = embedder.embed_queries([each.text for each in sentences]) if embedder else np.zeros((len(found), 0))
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
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true", help=f"write new weights from {FIT}, and measure nothing")
    options = parser.parse_args()
    embedders = {NO_MODEL: None, DEFAULT_MODEL: load_embedder(DEFAULT_MODEL, download=True)}
    if options.fit:
        _write({model: fit(load(options.folder / FIT), embedder) for model, embedder in embedders.items()})
        return
    print(f"{'set':<10}{'model':<9}{'turns':<13}{'precision':<16}{'recall':<16}same category")
    for path in sorted(set(options.folder.glob("*.txt")) - {options.folder / FIT}):
        for embedder in embedders.values():
            for name, score in measure(load(path), embedder).items():
                shares = (
                    (score.right, score.proposed),
                    (score.found, score.marked),
                    (score.same_category, score.right),
                )
                columns = "".join(f"{part / max(1, whole):.2f} ({part}/{whole})".ljust(16) for part, whole in shares)
                print(f"{path.stem:<10}{'default' if embedder else NO_MODEL:<9}{name:<13}{columns}".rstrip())


if __name__ == "__main__":
    main()
