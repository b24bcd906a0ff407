"""Recall's targets for speed and memory, each as a measured figure beside its limit."""

from collections.abc import Iterator
from dataclasses import dataclass

from eval.bench.embedding import ONNX, TORCH
from eval.bench.results import LANCEDB, MEMPALACE, RECALL, Measure, Results, Timing

# Keywords should work long before the rest.
_LONG_BEFORE = 0.25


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
    return [*_processes(results), *_warm(results), *_growth(results), *_embedding(results), *_indexing(results)]


def _processes(results: Results) -> Iterator[Target]:
    size, timing = results.files, results.timing
    for verb, measure, of_import, of_peer in (
        ("search", Measure.SEARCH, 0.3, 1 / 3),
        ("hook", Measure.HOOK, 0.17, 0.25),
    ):
        name, ours = f"recall {verb} at {size:,}", timing(measure, size)
        yield _of_import(name, ours, of_import)
        yield _ratio(f"{name} ÷ mempalace", ours, timing(Measure.SEARCH, size, MEMPALACE), of_peer)
        yield _ratio(f"recall {verb} at {100 * size:,} ÷ at {size:,}", timing(measure, 100 * size), ours, 1.2)
    for chunks, limit in ((size, 250), (100 * size, 500)):
        ours = timing(Measure.SEARCH, chunks)
        peak, fault = (ours.peak_mb, ours.fault) if ours else (None, None)
        yield Target(f"recall search at {chunks:,}, peak MB", peak, limit, fault=fault)
    yield _of_import("recall --help", timing(Measure.HELP, 0), 0.15)
    yield _of_import(f"Keyword search at {size:,}", timing(Measure.KEYWORD, size), 0.2)
    yield _of_import(f"recall add at {size:,}", timing(Measure.ADD, size), 0.4)
    yield _of_import(f"Sync of {size:,} unchanged files", timing(Measure.SYNC, size), 0.5)


def _warm(results: Results) -> Iterator[Target]:
    def warm(size: int, system: str = RECALL) -> Timing | None:
        return results.timing(Measure.WARM, size, system)

    small, medium, large = results.files, 10 * results.files, 100 * results.files
    for size in (small, medium, large):
        yield _ratio(f"Warm search at {size:,} ÷ LanceDB's hybrid", warm(size), warm(size, LANCEDB), 0.5)
    for name, measure in (("300-word query", Measure.LONG), ("Narrow filter", Measure.FILTERED)):
        for size in [each.size for each in results.timings if each.measure == measure] or [small]:
            yield _ratio(f"{name} ÷ plain query at {size:,}", results.timing(measure, size), warm(size), 4)
    for size in results.agreement or [large]:
        yield Target(f"Share of the exact top ten at {size:,}", results.agreement.get(size), 0.98, True)


def _growth(results: Results) -> Iterator[Target]:
    for name, measure, limit in (
        ("Search after an appended line", Measure.APPENDED, 1.3),
        ("add", Measure.WARM_ADD, 1.5),
    ):
        small, large, *_ = [*(each for each in results.timings if each.measure == measure), None, None]
        yield _ratio(f"{name}, at ten times the size", large, small, limit)


def _embedding(results: Results) -> Iterator[Target]:
    rates, recalls = results.chunks_per_second, results.recall_at_10
    yield Target("Bulk embedding rate ÷ sentence-transformers", _divide(rates.get(ONNX), rates.get(TORCH)), 3.5, True)
    lost = recalls[TORCH] - recalls[ONNX] if {ONNX, TORCH} <= recalls.keys() else None
    yield Target("Recall@10 lost to int8", lost, 0.005)


def _indexing(results: Results) -> Iterator[Target]:
    size, builds = results.files, [each for each in results.builds if each.system == RECALL]
    first = next((each for each in builds if each.embedding_seconds), None)
    whole = _divide(first.seconds, first.embedding_seconds) if first else None
    keywords = _divide(first.keywords_seconds, first.seconds) if first else None
    yield Target("Whole first index ÷ its embedding time", whole, 1.15)
    yield Target("Time until keywords are usable ÷ that whole index", keywords, _LONG_BEFORE)
    memory = {each.size: each.anonymous_mb for each in builds if each.anonymous_mb}
    name = f"Indexing up to {max(memory, default=100 * size):,}, peak MB without mapped files"
    yield Target(name, max(memory.values(), default=None), 1000)
    growth = _divide(memory.get(100 * size), memory.get(10 * size))
    yield Target(f"That memory at {100 * size:,} ÷ at {10 * size:,}", growth, 1.15)
    ours, theirs = results.build(100 * size), results.build(100 * size, LANCEDB)
    yield Target(f"Disk at {100 * size:,} ÷ LanceDB's", ours.disk_mb / theirs.disk_mb if ours and theirs else None, 1.5)


def _of_import(name: str, timing: Timing | None, limit: float) -> Target:
    value = _divide(timing.p50_ms, timing.import_ms) if timing else None
    return Target(f"{name} ÷ import lancedb", value, limit, fault=timing.fault if timing else None)


def _ratio(name: str, ours: Timing | None, other: Timing | None, limit: float) -> Target:
    if not (ours and other):
        return Target(name, None, limit)
    return Target(name, ours.p50_ms / other.p50_ms, limit, fault=ours.fault or other.fault)


def _divide(value: float | None, by: float | None) -> float | None:
    return value / by if value is not None and by else None
