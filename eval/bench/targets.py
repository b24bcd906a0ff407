"""Recall's targets for speed and memory, each as a measured figure beside its limit."""

from collections.abc import Iterator
from dataclasses import dataclass

from eval.bench.embedding import ONNX, TORCH
from eval.bench.results import LANCEDB, MEMPALACE, RECALL, Measure, Results, Timing

# Two targets are worded without a number: keywords "long before" the rest, and "flat" memory.
_LONG_BEFORE = 0.25
_FLAT = 1.25


@dataclass(frozen=True)
class Target:
    name: str
    value: float | None
    limit: float
    at_least: bool = False
    fault: str | None = None

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        if self.fault:
            return "invalid"
        return "met" if (self.value >= self.limit if self.at_least else self.value <= self.limit) else "missed"


def targets(results: Results) -> list[Target]:
    return [*_processes(results), *_warm(results), *_embedding(results), *_indexing(results)]


def _processes(results: Results) -> Iterator[Target]:
    size, timing = results.files, results.timing
    for verb, measure in (("search", Measure.SEARCH), ("hook", Measure.HOOK)):
        name, ours = f"recall {verb} at {size:,}", timing(measure, size)
        yield _of_import(name, ours, 0.3)
        yield _ratio(f"{name} ÷ mempalace", ours, timing(Measure.SEARCH, size, MEMPALACE), 1 / 3)
        yield Target(f"{name}, peak MB", ours.peak_mb if ours else None, 250, fault=ours.fault if ours else None)
        yield _ratio(f"recall {verb} at {10 * size:,} ÷ at {size:,}", timing(measure, 10 * size), ours, 1.5)
    yield _of_import("recall --help", timing(Measure.HELP, 0), 0.15)
    yield _of_import(f"Keyword search at {size:,}", timing(Measure.KEYWORD, size), 0.2)
    yield _of_import(f"recall add at {size:,}", timing(Measure.ADD, size), 0.4)
    yield _of_import(f"Sync of {size:,} unchanged files", timing(Measure.SYNC, size), 0.5)


def _warm(results: Results) -> Iterator[Target]:
    def warm(size: int, system: str = RECALL) -> Timing | None:
        return results.timing(Measure.WARM, size, system)

    small, medium, large = results.files, 10 * results.files, 100 * results.files
    for size, limit in ((small, 0.7), (medium, 1.0)):
        yield _ratio(f"Warm search at {size:,} ÷ LanceDB's hybrid", warm(size), warm(size, LANCEDB), limit)
    yield _ratio(f"Warm search at {large:,} ÷ at {medium:,}", warm(large), warm(medium), 5)
    for name, measure in (("300-word query", Measure.LONG), ("Narrow filter", Measure.FILTERED)):
        for size in [each.size for each in results.timings if each.measure == measure] or [small]:
            yield _ratio(f"{name} ÷ plain query at {size:,}", results.timing(measure, size), warm(size), 4)
    for size in results.agreement or [large]:
        yield Target(f"ANN index at {size:,}, share of the exact top ten", results.agreement.get(size), 0.95, True)


def _embedding(results: Results) -> Iterator[Target]:
    rates, recalls = results.chunks_per_second, results.recall_at_10
    yield Target("Bulk embedding rate ÷ sentence-transformers", _divide(rates.get(ONNX), rates.get(TORCH)), 1.7, True)
    lost = recalls[TORCH] - recalls[ONNX] if {ONNX, TORCH} <= recalls.keys() else None
    yield Target("Recall@10 lost to int8", lost, 0.005)


def _indexing(results: Results) -> Iterator[Target]:
    size, builds = results.files, [each for each in results.builds if each.system == RECALL]
    first = results.build(size)
    whole = _divide(first.seconds, first.embedding_seconds) if first else None
    keywords = _divide(first.keywords_seconds, first.seconds) if first else None
    yield Target(f"Whole first index of {size:,} ÷ its embedding time", whole, 1.15)
    yield Target("Time until keywords are usable ÷ that whole index", keywords, _LONG_BEFORE)
    memory = {each.size: each.anonymous_mb for each in builds if each.anonymous_mb}
    name = f"Indexing up to {max(memory, default=100 * size):,}, peak MB without mapped files"
    yield Target(name, max(memory.values(), default=None), 1000)
    growth = _divide(memory.get(100 * size), memory.get(10 * size))
    yield Target(f"That memory at {100 * size:,} ÷ at {10 * size:,}", growth, _FLAT)


def _of_import(name: str, timing: Timing | None, limit: float) -> Target:
    value = _divide(timing.p50_ms, timing.import_ms) if timing else None
    return Target(f"{name} ÷ import lancedb", value, limit, fault=timing.fault if timing else None)


def _ratio(name: str, ours: Timing | None, other: Timing | None, limit: float) -> Target:
    if not (ours and other):
        return Target(name, None, limit)
    return Target(name, ours.p50_ms / other.p50_ms, limit, fault=ours.fault or other.fault)


def _divide(value: float | None, by: float | None) -> float | None:
    return value / by if value is not None and by else None
