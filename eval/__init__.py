"""The measurements of `recall-eval`. What needs the `eval` extra is imported only after `require_extra`."""

from importlib.util import find_spec

from indexer.errors import RecallError

_MODULES = ("ir_measures", "matplotlib", "rank_bm25", "scipy")


def require_extra() -> None:
    if missing := [name for name in _MODULES if find_spec(name) is None]:
        remedy = 'run `pip install ".[eval]"` in Recall\'s source folder'
        raise RecallError(f"this needs the eval extra (no {', '.join(missing)}); {remedy}")
