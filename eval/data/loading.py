"""Recognises the format of a data set and reads it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from eval.data.beir import read_beir
from eval.data.golden import read_golden_lines, read_golden_yaml
from eval.data.locomo import read_locomo
from eval.data.longmemeval import read_longmemeval
from eval.data.model import DataError, Dataset, Scope
from eval.data.records import Record, read_json, records

_FORMATS = "give a BEIR folder, a LoCoMo or LongMemEval .json file, or golden queries in .yaml or .jsonl"


def load_dataset(path: Path) -> Dataset:
    if not path.exists():
        raise DataError(f"{path} does not exist; check the path, or see `recall-eval fetch` for public sets")
    name = path.resolve().name if path.is_dir() else path.stem
    dataset = Dataset(name, [scope for scope in _read(path) if scope.queries])
    if not dataset.scopes:
        raise DataError(f"{path} has no labelled queries; add some")
    _refuse_repeats(path, "queries", (query.id for query in dataset.queries))
    for scope in dataset.scopes:
        _refuse_repeats(path, "documents", (document.id for document in scope.documents))
    return dataset


def _read(path: Path) -> list[Scope]:
    if (path / "corpus.jsonl").exists():
        return read_beir(path)
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return [read_golden_yaml(path)]
        case ".jsonl" | ".ndjson":
            return [read_golden_lines(path)]
        case ".json":
            return [_read_benchmark(item) for item in records(read_json(path), str(path))]
    raise DataError(f"{path} is not a data set; {_FORMATS}")


def _read_benchmark(item: Record) -> Scope:
    if "conversation" in item.fields:
        return read_locomo(item)
    if "haystack_sessions" in item.fields:
        return read_longmemeval(item)
    raise item.fault(f"unknown format; {_FORMATS}")


def _refuse_repeats(path: Path, kind: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise DataError(f"{path}: {count} {kind} have the id {name!r}; give each its own")
