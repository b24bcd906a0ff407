"""Runs the gate, and Kingfisher if it is installed, over made-up secrets and real notes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eval.redaction import speed
from eval.redaction.batches import BATCHES, batch
from eval.redaction.cases import Case, groups
from eval.redaction.second_opinion import kingfisher
from indexer.errors import UsageError
from indexer.redaction import Redactor

_NOTE_TYPES = (".md", ".markdown", ".txt")
# Masked by design, so they say nothing about false alarms.
_INTENDED = ("email", "private")
_PER_LINES = 10_000
_EXCERPT = 120
_LEAD = 40


def measure(notes: Path | None, seed: int) -> dict[str, Any]:
    """The whole report, as JSON values."""
    texts = _read(notes) if notes else {}
    gate, other = Redactor(), kingfisher()
    batches = {name: batch(name, seed) for name in BATCHES}
    secrets = groups(seed) | {f"without a prefix, {name} batch": each.secrets for name, each in batches.items()}
    return {
        "stamp": gate.stamp,
        "seed": seed,
        "recall": {name: _recall(cases, gate, other) for name, cases in secrets.items()},
        "look_alikes": {f"{name} batch": _damage(each.harmless, gate) for name, each in batches.items()},
        "notes": _on_notes(texts, gate, other) if texts else None,
        "hostile": speed.on_hostile_input(lambda text: gate.text(text, "external")),
    }


def _recall(cases: Sequence[Case], gate: Redactor, other: Callable[[str], list[str]] | None) -> dict[str, Any]:
    missed = Counter(case.place for case in cases if case.leaks(gate.text(case.text)))
    return {
        "cases": len(cases),
        "masked": len(cases) - missed.total(),
        # Kingfisher reports and does not mask, so any finding in the text counts for it.
        "kingfisher": sum(bool(other(case.text)) for case in cases) if other else None,
        "missed": dict(missed),
    }


def _damage(texts: Sequence[str], gate: Redactor) -> dict[str, Any]:
    damaged = [text for text in texts if gate.scan(text).masked.keys() - set(_INTENDED)]
    return {"cases": len(texts), "damaged": damaged}


def _on_notes(texts: Mapping[str, str], gate: Redactor, other: Callable[[str], list[str]] | None) -> dict[str, Any]:
    scans = {path: gate.scan(text) for path, text in texts.items()}
    kinds = sum((scan.masked for scan in scans.values()), Counter[str]())
    spans = kinds.total() - sum(kinds[kind] for kind in _INTENDED)
    lines = sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values())
    contents = list(texts.values())
    return {
        "files": len(texts),
        "lines": lines,
        "spans": spans,
        "spans_per_10000_lines": round(_PER_LINES * spans / lines, 2),
        "kinds": dict(kinds.most_common()),
        "mb_per_s": round(speed.megabytes_per_second(gate.text, contents), 1),
        "kingfisher_spans": sum(len(other(text)) for text in contents) if other else None,
        "kingfisher_mb_per_s": round(speed.megabytes_per_second(other, contents), 1) if other else None,
        "masked_lines": [
            f"{gate.text(path)}:{line}"
            for path, scan in scans.items()
            for line in _masked_lines(texts[path], scan.text)
        ],
    }


def _masked_lines(text: str, masked: str) -> Iterator[str]:
    """The lines to read, shown masked so that the report itself holds no secret."""
    for number, (before, after) in enumerate(zip(text.split("\n"), masked.split("\n"), strict=True), start=1):
        if before != after and "[REDACTED:" in after.replace("[REDACTED:email]", ""):
            start = max(after.index("[REDACTED:") - _LEAD, 0)
            yield f"{number}: {after[start : start + _EXCERPT].strip()}"


def _read(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _NOTE_TYPES and path.is_file())
    if not paths:
        raise UsageError(f"No notes under {folder}. Give --notes a folder of Markdown or text files.")
    try:
        return {path.relative_to(folder).as_posix(): path.read_text("utf-8", "replace") for path in paths}
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None
