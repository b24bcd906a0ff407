"""Measures the check of memories against the code, on the history of a Python repository."""

import ast
import random
import subprocess
from collections import Counter
from contextlib import chdir, suppress
from pathlib import Path

from eval.prompts.measure import scratch
from eval.updates import Shares
from indexer.embedding import NO_MODEL
from indexer.errors import UsageError
from recall import Recall

_WORDINGS = ("The logic is in {symbol} in {path}.", "Read {path} first.", "Take care with `{symbol}`.")


def stale_marks(repository: Path, written: str, asked: str, count: int) -> Shares:
    """Write memories about one revision's definitions, check out another, and score what `consolidate` calls stale."""
    with scratch() as folder, chdir(folder):
        _git("clone", "--shared", "--no-checkout", str(repository), ".")
        _git("checkout", written)
        chosen = random.Random(0).sample(known := sorted(_definitions()), min(count, len(known)))
        cited = {
            (wording := _WORDINGS[at % len(_WORDINGS)]).format(path=path, symbol=f"{symbol}()"): (
                path * ("{path}" in wording),
                symbol * ("{symbol}" in wording),
            )
            for at, (path, symbol) in enumerate(chosen)
        }
        with Recall(".recall", model=NO_MODEL) as memory:
            saved = memory.add_many([{"text": text, "category": "learning"} for text in cited])
            _git("checkout", asked)
            marked = {each.ids[0] for each in memory.consolidate().findings if each.kind == "stale"}
        there = {pair for path, symbol in _definitions() for pair in ((path, symbol), ("", symbol))}
        there |= {(path.as_posix(), "") for path in Path().rglob("*.py")}
    counts = Counter((cited[each.text] in there, each.id in marked) for each in saved)
    return {
        name: (counts[is_sound, True], counts[is_sound, True] + counts[is_sound, False])
        for name, is_sound in (("gone and marked", False), ("sound and marked", True))
    }


def _definitions() -> set[tuple[str, str]]:
    """Return the path and name of each function and class in the working directory, as Python's parser finds them."""
    found = set()
    for path in Path().rglob("*.py"):
        with suppress(SyntaxError, ValueError):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
            found |= {(path.as_posix(), node.name) for node in nodes if isinstance(node, kinds)}
    return found


def _git(*arguments: str) -> None:
    if (done := subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)).returncode:
        raise UsageError(f"git cannot {arguments[0]} that ({done.stderr.strip()}); check the folder and revisions")
