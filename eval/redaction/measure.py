"""Measures what the gate masks of made-up secrets, and what it masks wrongly in look-alikes and real notes.

No rule is tuned on `blind.txt`. Before mending a miss there, move its line to tests/redaction/tuned.txt, and have a
new one written without sight of the rules.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eval.redaction.secrets import Case, batch, with_a_prefix
from indexer.errors import UsageError
from indexer.readers.source_file import decode
from indexer.redaction import Redactor

# Masked by design, so they say nothing about false alarms.
_INTENDED = {"email", "private"}
_EXCERPT, _LEAD = 120, 40


def measure(notes: Path | None, seed: int) -> dict[str, Any]:
    """Return the whole report, as JSON values."""
    gate = Redactor()
    secrets, harmless = batch(Path(__file__).with_name("blind.txt").read_text("utf-8"), seed)
    groups = {"with a prefix": list(with_a_prefix(seed)), "without a prefix, blind batch": secrets}
    damaged = [text for text in harmless if gate.scan(text).masked.keys() - _INTENDED]
    return {
        "stamp": gate.stamp,
        "seed": seed,
        "notes": _on_notes(notes, gate) if notes else None,
        "recall": {name: _recall(cases, gate) for name, cases in groups.items()},
        "look_alikes": {"blind batch": {"cases": len(harmless), "damaged": damaged}},
    }


def _recall(cases: Sequence[Case], gate: Redactor) -> dict[str, Any]:
    missed = Counter(case.place for case in cases if case.leaks(gate.text(case.text)))
    return {"cases": len(cases), "masked": len(cases) - missed.total(), "missed": dict(missed)}


def _on_notes(folder: Path, gate: Redactor) -> dict[str, Any]:
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in (".md", ".txt") and path.is_file()]
    if not paths:
        raise UsageError(f"No notes under {folder}. Give --notes a folder of Markdown or text files.")
    texts = {gate.text(path.relative_to(folder).as_posix()): decode(path.read_bytes()) for path in sorted(paths)}
    scans = {name: gate.scan(text) for name, text in texts.items()}
    return {
        "files": len(texts),
        "lines": sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values()),
        "spans": sum(count for scan in scans.values() for kind, count in scan.masked.items() if kind not in _INTENDED),
        "masked_lines": [f"{name}:{line}" for name in texts for line in _masked_lines(texts[name], scans[name].text)],
    }


def _masked_lines(text: str, masked: str) -> Iterator[str]:
    """Yield the lines to read, shown masked so that the report itself holds no secret."""
    for number, (before, after) in enumerate(zip(text.split("\n"), masked.split("\n"), strict=True), start=1):
        if before != after and "[REDACTED:" in after.replace("[REDACTED:email]", ""):
            start = max(after.index("[REDACTED:") - _LEAD, 0)
            yield f"{number}: {after[start : start + _EXCERPT].strip()}"
