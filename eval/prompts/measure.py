"""Gives each prompt to `Recall.context`, and scores the pack."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from eval.embedding_cache import cached
from eval.prompts.sets import Prompt, PromptSet
from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder
from indexer.errors import StoreError, VectorsUnavailableError
from recall import Recall

BUDGET = 1000
"""In tokens, as the prompt hook has."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What one prompt has brought."""

    prompt: Prompt
    spoke: bool
    told: bool
    misled: bool
    """The pack has the old value of a fact without the new one."""
    chance: float
    tokens: int
    ids: list[str]


def measure(each: PromptSet, model: str | None, budget: int = BUDGET, store: Path | None = None) -> list[Verdict]:
    """A set without files of its own is put to `store`, in place."""
    if each.files is None:
        memory = Recall(store, model=model, create=False)
        return [_judge(memory, prompt, budget, hybrid=False) for prompt in each.prompts]
    embedder = NO_MODEL if model == NO_MODEL else cached(load_embedder(model or DEFAULT_MODEL, download=True))
    with scratch() as folder:
        memory = each.build(folder / "store", embedder)
        # Paths are shown from the working directory, and are paid for out of the budget.
        with chdir(folder / "store"):
            return [_judge(memory, prompt, budget, hybrid=model != NO_MODEL) for prompt in each.prompts]


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder, with the user's global store and settings out of sight."""
    with (
        tempfile.TemporaryDirectory(prefix="recall-eval-", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, XDG_DATA_HOME=os.path.join(folder, "data")),
    ):
        yield Path(folder).resolve()


def _judge(memory: Recall, prompt: Prompt, budget: int, *, hybrid: bool) -> Verdict:
    pack = memory.context(prompt.text, previous=prompt.previous, budget=budget, now=prompt.now, log=False)
    if pack.status == "offline":
        raise StoreError(pack.degraded)
    # A fallback is right for a user, but here it would put one system's figures under another's name.
    if hybrid and pack.mode != "hybrid":
        raise VectorsUnavailableError(f"cannot measure hybrid search: {pack.degraded} (--model none needs no model)")
    told = prompt.is_answered_by(pack.text)
    return Verdict(
        prompt=prompt,
        # Approved rules come with every pack, whatever is asked.
        spoke=any(item.section != "rule" for item in pack.items),
        told=told,
        misled=not told and prompt.is_outdated_in(pack.text),
        chance=pack.chance or 0.0,
        tokens=pack.tokens,
        ids=list(dict.fromkeys(item.id for item in pack.items)),
    )
