"""How the benchmark measures, and how it judges. No test here depends on how long anything takes."""

import sys

import pytest

from eval.bench.commands import Command, interleave
from eval.bench.ours import search_fault
from eval.bench.processes import BenchError, execute
from eval.bench.results import LANCEDB, RECALL, Build, Measure, Results, Timing
from eval.bench.targets import targets
from eval.bench.work import claim, kept_or_built
from indexer.errors import UsageError


def build(size, **figures):
    return Build(
        **{"system": RECALL, "size": size, "seconds": 1, "peak_mb": 1, "anonymous_mb": 1, "disk_mb": 1} | figures
    )


def test_peak_memory_is_the_commands_own(tmp_path):
    ballast = b"x" * 200_000_000
    idle, busy = (execute([sys.executable, "-c", f"b'x' * {size}"], tmp_path) for size in (1, len(ballast) // 2))
    assert idle.peak_mb < 50
    assert 100 < busy.peak_mb < 150


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_anonymous_memory_counts_children(tmp_path):
    child = "import time; kept = bytes(range(256)) * 400_000; time.sleep(1)"
    done = execute(
        [sys.executable, "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"], tmp_path
    )
    assert done.anonymous_mb > 100


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_anonymous_memory_leaves_mapped_files_out(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * 100_000_000)
    code = "import mmap, time; f = open('file', 'r+b'); m = mmap.mmap(f.fileno(), 0); m.find(b'y'); time.sleep(0.5)"
    done = execute([sys.executable, "-c", code], tmp_path)
    assert done.anonymous_mb < 50 < 100 < done.peak_mb


def test_a_missing_command_is_named(tmp_path):
    with pytest.raises(BenchError, match="absent cannot be run"):
        execute([tmp_path / "absent"], tmp_path)


def test_a_failing_command_is_not_taken_for_a_fast_one(tmp_path):
    def run(query):
        return execute([sys.executable, "-c", f"raise SystemExit({query!r})"], tmp_path)

    baseline, timing = interleave([Command(RECALL, Measure.HELP, 0, run)], tmp_path, ["warming", "broken"])
    assert (timing.runs, timing.import_ms, timing.fault) == (1, baseline.p50_ms, "in 1 of 1 runs, exit 1: broken")


@pytest.mark.parametrize(
    "less", [{"mode": "keyword"}, {"degraded": "why"}, {"pending": 1}, {"warnings": ["behind"]}, {"hits": []}]
)
def test_a_search_that_did_less_is_a_fault(less):
    whole = {"mode": "hybrid", "degraded": None, "pending": 0, "warnings": [], "hits": [1]}
    assert search_fault(whole, "hybrid") is None
    assert search_fault(whole | less, "hybrid")


def test_each_figure_is_held_to_its_target():
    def timing(measure, size, ms, system=RECALL, **more):
        figures = {"runs": 1, "p50_ms": ms, "p95_ms": ms, "peak_mb": 300, "import_ms": 1000} | more
        return Timing(system=system, measure=measure, size=size, **figures)

    results = Results(
        machine={},
        files=10_000,
        timings=[
            timing(Measure.SEARCH, 10_000, 250),
            timing(Measure.SEARCH, 1_000_000, 500),
            timing(Measure.HOOK, 10_000, 10, fault="it recalled nothing"),
            timing(Measure.WARM, 10_000, 10),
            timing(Measure.WARM, 10_000, 20, LANCEDB),
        ],
        builds=[build(10_000, seconds=110, embedding_seconds=100), build(100_000), build(1_000_000, anonymous_mb=2)],
        agreement={1_000_000: 0.9},
        chunks_per_second={"int8 ONNX": 40, "sentence-transformers": 20},
        recall_at_10={"int8 ONNX": 0.5, "sentence-transformers": 0.75},
    )
    judged = {each.name: (each.value, each.verdict) for each in targets(results)}
    expected = {
        "recall search at 10,000 ÷ import lancedb": (0.25, "met"),
        "recall search at 10,000 ÷ mempalace": (None, "not measured"),
        "recall search at 10,000, peak MB": (300, "missed"),
        "recall search at 1,000,000 ÷ at 10,000": (2, "missed"),
        "recall hook at 10,000 ÷ import lancedb": (0.01, "invalid"),
        "Warm search at 10,000 ÷ LanceDB's hybrid": (0.5, "met"),
        "Share of the exact top ten at 1,000,000": (0.9, "missed"),
        "Bulk embedding rate ÷ sentence-transformers": (2, "missed"),
        "Recall@10 lost to int8": (0.25, "missed"),
        "Whole first index ÷ its embedding time": (1.1, "met"),
        "That memory at 1,000,000 ÷ at 100,000": (2, "missed"),
    }
    assert {name: judged[name] for name in expected} == expected


def test_a_build_is_kept_until_its_stamp_changes(tmp_path):
    folder = tmp_path / "store"
    assert kept_or_built(folder, "a", lambda: build(1)) == build(1)
    (folder / "old").touch()
    assert kept_or_built(folder, "a", lambda: build(2)) == build(1, kept=True)
    assert kept_or_built(folder, "b", lambda: build(3)) == build(3)
    assert not (folder / "old").exists()


def test_a_work_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.md").touch()
    with pytest.raises(UsageError, match="holds other files"):
        claim(tmp_path)
