"""What the architecture promises and import-linter cannot see."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for package in ("indexer", "recall")
    for path in (ROOT / package).rglob("*.py")
}


@pytest.mark.parametrize(
    ("pattern", "owners"),
    [
        (r"\bRedacted\(|cast\(.?Redacted", "indexer/redaction/redactor.py"),
        (r"(catalog|old|new)\.(execute|execute_many|value|column|get|set)\(", "indexer/catalog/"),
        (r"(?<!def )append_ledger\(", "indexer/store/changes.py"),
    ],
)
def test_a_guarded_thing_is_done_in_one_place(pattern, owners):
    found = [name for name, text in SOURCES.items() if re.search(pattern, text)]
    assert found
    assert [name for name in found if not name.startswith(owners)] == []


def test_a_class_name_means_one_thing():
    homes = defaultdict(list)
    for name, text in SOURCES.items():
        if not name.startswith("recall/integrations/"):  # Each framework has its RecallRetriever.
            for node in ast.parse(text).body:
                if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                    homes[node.name].append(name)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
