"""A metric's baseline is a memory with a key, so it is committed, searched and forgotten like any other."""

import math
from dataclasses import dataclass

from indexer.catalog.lookup import Stored
from indexer.errors import UsageError
from recall.memories.fields import checked, drafted
from recall.memories.transaction import Transaction, change
from recall.memories.writing import finish, succeed
from recall.stores.workspace import Workspace

TOLERANCE = 0.2


@dataclass(frozen=True)
class Measurement:
    id: str
    """Of the memory that holds the baseline."""
    name: str
    value: float
    baseline: float
    higher_is_better: bool
    change: float | None
    """As a share of the baseline. None if that is 0."""
    regressed: bool
    is_new: bool
    """The value has become the baseline."""


def measure(
    workspace: Workspace, name: str, value: float, *, higher_is_better: bool | None, reset: bool, embed: bool
) -> Measurement:
    """Compare a value with its baseline, which moves only when reset so that a slow drift shows too."""
    store = workspace.store
    if not (name := checked({"key": name}).get("key") or ""):
        raise UsageError("the metric has no name; give one such as test_seconds")
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise UsageError(f"the value cannot be {value!r}; give a number")
    key = store.redactor.memory(drafted({"text": "-", "key": f"metric:{name}"})).key or ""
    name = key.removeprefix("metric:")

    def plan(transaction: Transaction) -> tuple[Measurement, Stored | None]:
        old = next((each.memory for each in transaction.values_of(key) if each.memory.status == "active"), None)
        was_higher = bool(old and old.extra.get("higher_is_better"))
        higher = was_higher if higher_is_better is None else higher_is_better
        known = old.extra.get("baseline") if old and not reset else None
        baseline, written = known if isinstance(known, int | float) else value, None
        if old is None or baseline is not known or higher != was_higher:
            text = f"The baseline of {name} is {baseline:.12g}; {'higher' if higher else 'lower'} is better."
            extra = {"baseline": baseline, "higher_is_better": higher}
            old = succeed(transaction, drafted({"text": text, "category": "metric", "key": key, "extra": extra}))
            written = transaction.put(old)
        worse_by = baseline - value if higher else value - baseline
        regressed = worse_by > TOLERANCE * abs(baseline) and not math.isclose(worse_by, TOLERANCE * abs(baseline))
        share = round((value - baseline) / abs(baseline), 6) if baseline else None
        return Measurement(old.id, name, value, baseline, higher, share, regressed, baseline is not known), written

    measurement, written = change(workspace, store.layout, plan)
    if written:
        finish(workspace, store, written, embed=embed)
    return measurement
