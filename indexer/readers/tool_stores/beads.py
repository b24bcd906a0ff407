"""The beads issue tracker: a memory for each issue in `.beads/issues.jsonl`."""

from collections.abc import Mapping
from typing import Any

from indexer.memory import Memory
from indexer.readers.memory_fields import Fields, as_items, as_list, has_text, to_memory
from indexer.readers.source_file import SourceFile, tidy

FOLDER = ".beads"
ISSUE_FILES = ("issues.jsonl", "beads.jsonl")
# The fields that hold prose, and what each is called in the text.
SECTIONS = {
    "description": "",
    "design": "Design: ",
    "acceptance_criteria": "Acceptance criteria: ",
    "notes": "Notes: ",
    "close_reason": "Closed: ",
}


def is_derived(file: SourceFile) -> bool:
    """Return whether it is a setting, a log, a backup, or a copy that a merge left."""
    folders = file.path.parts[-3:-1]
    return FOLDER in folders and not (folders[-1] == FOLDER and file.path.name in ISSUE_FILES)


def recognises_record(record: object) -> bool:
    return isinstance(record, Mapping) and {"id", "issue_type"} <= record.keys() and not has_text(record)


def read_record(record: Mapping[str, Any], file: SourceFile, line: int) -> Memory | None:
    fields = Fields(record)
    kind, state, title = fields.text("issue_type"), fields.text("status"), " ".join(tidy(fields.text("title")).split())
    parts = [f"{title} ({', '.join(filter(None, (kind, state.replace('_', ' '))))})"]
    parts += [f"{label}{text}" for key, label in SECTIONS.items() if (text := fields.text(key))]
    for comment in map(Fields, as_items(fields.take("comments"))):
        parts.append(f"{comment.text('author') or 'Comment'}: {comment.text('text')}")
    links = [
        {"to": target, "kind": dependency.text("type")}
        for dependency in map(Fields, as_items(fields.take("dependencies")))
        if (target := dependency.text("depends_on_id"))
    ]
    mapped = {
        "title": title,
        "text": "\n\n".join(parts),
        "category": "issue",
        "tags": [*(as_list(fields.take("labels")) or ()), kind, state],
        "links": links,
        "status": "archived" if state == "tombstone" or fields.get("ephemeral") else "active",
    }
    fields.take("pinned")  # There it keeps an issue from being closed. Here it would be told in every conversation.
    return to_memory(fields.rest | mapped, file, line)
