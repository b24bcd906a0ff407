"""Shipwright CLI memory: the JSON files under `~/.shipwright/memory`, and the export that joins them.

Entries have no ids. Theirs are made from their content alone, so that an export counts as a copy.
"""

from collections.abc import Callable, Iterator
from typing import Any

from indexer.memory import Memory
from indexer.readers import file_types
from indexer.readers.json_files import line_of
from indexer.readers.memory_fields import Fields, as_count, as_items, as_list, as_text, is_blank, to_memory
from indexer.readers.source_file import SourceFile, short_hash

EXPORTED_FILES = ("patterns", "failures", "decisions", "metrics")
ARCHITECTURE_LISTS = ("layers", "patterns", "conventions", "dependencies")

Record = dict[str, Any]


def recognises(document: object, file: SourceFile) -> bool:
    fields = Fields(document)
    marks = {"failures": "pattern", "decisions": "recorded_at", "common_patterns": "promoted_at"}
    pairs = (("baselines", "last_updated"), ("repo_hash", "exported_at"), ("repo_hash", "layers"))
    return (
        bool(file.parts_in(file_types.SHIPWRIGHT_CLI))
        or any(mark in Fields(item) for key, mark in marks.items() for item in as_items(fields.get(key))[:1])
        or any(first in fields and second in fields for first, second in pairs)
        or "cross_repo_learnings" in fields
        or ("captured_at" in fields and ("known_issues" in fields or "conventions" in fields))
    )


def read(document: object, file: SourceFile) -> Iterator[Memory]:
    top = Fields(document)
    for part in [top.get(name) for name in EXPORTED_FILES] if "exported_at" in top else [document]:
        for line, record in _records(part, file):
            if memory := to_memory(record, file, line):
                yield memory


def _records(part: object, file: SourceFile) -> Iterator[tuple[int, Record]]:
    fields = Fields(part)
    for key, describe in _LISTS.items():
        for item in as_items(fields.get(key)):
            line = line_of(item if isinstance(item, dict) else part)
            if record := describe(Fields(item if isinstance(item, dict) else {"pattern": item})):
                yield line, record
            else:
                file.warn(line, f"an entry of {key} has no text; skipped")
    for record in (*_project(fields), *_baselines(fields), *_architecture(fields)):
        yield line_of(part), record


def _id(kind: str, *key: str) -> str:
    return f"shipwright-{kind}-{short_hash(*key)}"


def _labelled(values: dict[str, Any]) -> list[str]:
    texts = {label.replace("_", " ").capitalize(): as_text(value) for label, value in values.items()}
    return [f"{label}: {text}" for label, text in texts.items() if text]


def _failure(item: Fields) -> Record | None:
    if not (pattern := item.text("pattern")):
        return None
    lines = _labelled({"cause": item.text("root_cause"), "fix": item.text("fix"), "stage": item.get("stage")})
    applied, resolved = as_count(item.get("times_fix_applied")), as_count(item.get("times_fix_resolved"))
    if applied and resolved is not None:
        item.take("fix_effectiveness_rate")  # The stored rate counts the newest outcome twice.
        item.rest["fix_effectiveness_rate"] = round(100 * resolved / applied, 1)
    record = {
        "id": _id("failure", pattern),
        "text": "\n".join((pattern, *lines)),
        "tags": [as_text(item.get("stage")), item.text("category")],
        "category": "failure",
        "created": item.get("last_seen"),
        # Its promoted copy in global.json has the error line without the fix.
        "supersedes": [_id("pattern", pattern)],
    }
    return item.rest | record


def _decision(item: Fields) -> Record | None:
    summary, detail = item.text("summary", "description"), item.text("detail")
    record = {
        "id": _id("decision", summary, detail),
        "text": f"{summary}\n\n{detail}".strip(),
        "category": "decision",
        "tags": [item.text("type")],
        "created": item.take("recorded_at"),
    }
    return item.rest | record if summary or detail else None


def _common_pattern(item: Fields) -> Record | None:
    pattern = item.text("pattern")
    item.take("category")
    record = {"id": _id("pattern", pattern), "text": pattern, "created": item.take("promoted_at")}
    return item.rest | record | {"category": "pattern"} if pattern else None


def _known_issue(item: Fields) -> Record | None:
    text = item.text("pattern")
    return {"id": _id("issue", text), "text": text, "category": "fact", "tags": ["known-issue"]} if text else None


def _learning(item: Fields) -> Record | None:
    repo, kind, time = item.text("repo"), item.text("type").replace("_", " "), item.take("captured_at")
    text = "\n".join(_labelled({kind or "repository": repo} | dict(sorted(item.rest.items()))))
    record = {"id": _id("learning", text, str(time)), "text": text, "category": "learning", "created": time}
    return record | {"project": repo} if text else None


_LISTS: dict[str, Callable[[Fields], Record | None]] = {
    "failures": _failure,
    "decisions": _decision,
    "known_issues": _known_issue,
    "common_patterns": _common_pattern,
    "cross_repo_learnings": _learning,
}


def _project(fields: Fields) -> Iterator[Record]:
    facts = Fields(Fields(fields.get("project")).rest | Fields(fields.get("conventions")).rest)
    if str(facts.get("language")).lower() not in ("javascript", "typescript"):
        facts.take("import_style")  # The tool says "commonjs" of every language.
    if lines := _labelled(dict(sorted(facts.rest.items()))):
        repo = as_text(fields.get("repo")) or ""
        yield {
            "id": _id("project", repo),
            "title": f"Project conventions of {repo}" if repo else "Project conventions",
            "text": "\n".join(lines),
            "category": "pattern",
            "project": repo,
            "created": fields.get("captured_at"),
        }


def _baselines(fields: Fields) -> Iterator[Record]:
    for name, value in Fields(fields.get("baselines")).rest.items():
        if not is_blank(as_text(value)):
            text = f"Baseline of {name}: {as_text(value)}"
            record = {"id": _id("baseline", name), "text": text, "category": "metric"}
            yield record | {"created": fields.get("last_updated")}


def _architecture(fields: Fields) -> Iterator[Record]:
    if "layers" not in fields:
        return
    lists = {name: ", ".join(map(_words, as_items(fields.get(name)))) for name in ARCHITECTURE_LISTS}
    yield {
        "id": _id("architecture", as_text(fields.get("repo_hash")) or ""),
        "title": "Architecture" if any(lists.values()) else "",
        "text": "\n".join(_labelled(lists)),
        "category": "pattern",
        "created": fields.get("built_at"),
    }


def _words(item: object) -> str:
    """Return the words of an item, which may be an object, as a model wrote these lists."""
    values = Fields(item).rest.values() if isinstance(item, dict) else [item]
    return " ".join(word for value in values for word in as_list(as_items(value)) or ())
