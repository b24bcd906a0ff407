"""Makes each prompt's pack as the hook does, and with its queries as an agent does, and scores them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from eval.embedding_cache import cached
from eval.prompts.sets import Prompt, PromptSet
from indexer.embedding import DEFAULT_MODEL, NO_MODEL, load_embedder
from indexer.errors import StoreError, VectorsUnavailableError
from recall.context.items import Pack
from recall.context.pack import Reader, build
from recall.stores.workspace import Workspace

BUDGET = 1000
"""In tokens, as the prompt hook has."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What one prompt has brought."""

    prompt: Prompt
    spoke: bool
    told: bool
    outdated: bool
    """The pack has the old value of a fact without the new one."""
    hinted: bool
    told_with_queries: bool | None
    """None if the prompt has no queries."""
    oriented: bool
    """The orientation holds the answer."""
    chance: float
    tokens: int
    ids: list[str]


def measure(
    each: PromptSet, model: str | None, budget: int = BUDGET, store: Path | None = None, *, cues: bool = True
) -> list[Verdict]:
    """Judge each prompt's pack. Prompts without files or notes of their own are put to `store`, in place."""
    if each.is_for_own_store:
        return list(_judge(Workspace(store, model), each.prompts, budget, hybrid=False))
    embedder = NO_MODEL if model == NO_MODEL else cached(load_embedder(model or DEFAULT_MODEL, download=True))
    with scratch() as folder:
        memory = each.build(folder / "store", embedder, cues=cues)
        return list(_judge(Workspace(memory.path, embedder), each.prompts, budget, hybrid=model != NO_MODEL))


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder, with the user's global store and settings out of sight."""
    with (
        tempfile.TemporaryDirectory(prefix="recall-eval-", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, XDG_DATA_HOME=os.path.join(folder, "data")),
    ):
        yield Path(folder).resolve()


def _judge(workspace: Workspace, prompts: list[Prompt], budget: int, *, hybrid: bool) -> Iterator[Verdict]:
    def ask(prompt: Prompt, queries: tuple[str, ...] = ()) -> Pack:
        reader = Reader(is_logged=False, conversation=None if queries else "evaluation")
        options: dict[str, Any] = {"queries": queries, "previous": prompt.previous, "budget": budget, "now": prompt.now}
        pack = build(workspace, prompt.text, reader=reader, **options)
        if pack.status == "offline":
            raise StoreError(pack.degraded)
        # A fallback is right for a user, but here it would put one system's figures under another's name.
        if hybrid and pack.mode != "hybrid":
            raise VectorsUnavailableError(f"cannot measure hybrid search: {pack.degraded} (--model none needs none)")
        return pack

    orientation = build(workspace, now=prompts[0].now, reader=Reader(is_logged=False)).text
    for prompt in prompts:
        pack = ask(prompt)
        told = prompt.is_answered_by(pack.text)
        yield Verdict(
            prompt=prompt,
            spoke=bool(pack.items),
            told=told,
            outdated=not told and prompt.is_outdated_in(pack.text),
            hinted=bool(pack.hint),
            told_with_queries=prompt.is_answered_by(ask(prompt, prompt.queries).text) if prompt.queries else None,
            oriented=prompt.is_answered_by(orientation),
            chance=pack.chance or 0.0,
            tokens=pack.tokens,
            ids=list(dict.fromkeys(item.id for item in pack.items)),
        )
