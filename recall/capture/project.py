"""Describes a project from the names of its files and the text of its manifests. It runs nothing."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from indexer.catalog.lookup import Stored
from indexer.errors import RecallError
from indexer.readers.markups import parse_front_matter
from indexer.readers.source_file import decode
from indexer.store.trust import note_project
from indexer.walk import NEVER_ENTERED
from recall.memories.fields import drafted
from recall.memories.forgetting import Forgotten
from recall.memories.transaction import Transaction, change
from recall.memories.writing import finish, remember
from recall.results import Saved
from recall.stores.projects import KEY
from recall.stores.workspace import Workspace

_REQUIREMENT = re.compile(r"\s*(?:-e\s+\S*(?:egg=|/))?([A-Za-z0-9][\w.-]*)(?![\w.+-]*://)(?=[\s\[<>=!~;@(]|$)")
_MENTION = re.compile(r"(?:^[ \t]*|[\"'@/>\[])(?:tool\.)?([a-z]+)(?![a-z])(?! [a-z])", re.MULTILINE)

_NAMES = tomllib.loads((Path(__file__).parents[1] / "data" / "capture_projects.toml").read_text("utf-8"))
_MAX_MANIFEST_CHARS = 200_000
_MAX_FOLDERS = 30
_MAX_PURPOSE_CHARS = 300
_MAX_DEPENDENCIES = 500


class Manifest(NamedTuple):
    name: Any = None
    purpose: Any = None
    dependencies: Iterable[Any] = ()


def read_manifests(texts: Mapping[str, str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the name, purpose and dependencies in each manifest, given by file name. A broken one is passed over."""
    for file, text in texts.items():
        with suppress(ValueError, TypeError, AttributeError, LookupError, RecursionError, ElementTree.ParseError):
            name, purpose, dependencies = _READERS[file](text) if file in _READERS else _by_the_table(file, text)
            yield _words(name), _words(purpose), list(filter(None, map(_words, dependencies)))


def _words(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _requirements(lines: Iterable[object]) -> list[str]:
    return [match[1] for line in lines if isinstance(line, str) and (match := _REQUIREMENT.match(line))]


def _pyproject(text: str) -> Manifest:
    values = tomllib.loads(text)
    poetry = values.get("tool", {}).get("poetry", {})
    project = values.get("project", {})
    extras = (line for lines in project.get("optional-dependencies", {}).values() for line in lines)
    named = [*project.get("dependencies", ()), *extras, *(poetry.get("dependencies", {}).keys() - {"python"})]
    about = poetry | project
    return Manifest(about.get("name"), about.get("description"), _requirements(named))


def _cargo(text: str) -> Manifest:
    values = tomllib.loads(text)
    package = values.get("package", {})
    crates = values.get("workspace", {}).get("dependencies", {}) | values.get("dependencies", {})
    named = [spec.get("package", name) if isinstance(spec, dict) else name for name, spec in crates.items()]
    return Manifest(package.get("name"), package.get("description"), named)


def _maven(text: str) -> Manifest:
    root = ElementTree.fromstring(text)
    named = [each.text for each in root.iterfind("{*}dependencies/{*}dependency/{*}artifactId")]
    return Manifest(root.findtext("{*}artifactId"), root.findtext("{*}description"), named)


def _by_the_table(file: str, text: str) -> Manifest:
    """Read a manifest for which `data/capture_projects.toml` has patterns or sections."""
    if patterns := _NAMES["patterns"].get(file):
        found = {part: re.findall(pattern, text, re.MULTILINE) for part, pattern in patterns.items()}
        return Manifest(next(iter(found.get("name", ())), None), None, found.get("dependency", ()))
    sections, is_json = _NAMES["sections"][file], file.endswith(".json")
    values = json.loads(text) if is_json else parse_front_matter(["---", *text.splitlines(), "---"]).fields
    named = [name for section in sections for name in values.get(section) or ()]
    return Manifest(values.get("name"), values.get("description"), named)


_READERS: dict[str, Callable[[str], Manifest]] = {
    "pyproject.toml": _pyproject,
    "requirements.txt": lambda text: Manifest(dependencies=_requirements(text.splitlines())),
    "Cargo.toml": _cargo,
    "pom.xml": _maven,
}


def describe(root: Path) -> tuple[str, dict[str, Any]]:
    """Return the description, and the facts by which `recall.stores.projects` relates projects."""
    present = [name for name in _NAMES["manifests"] if (root / name).is_file() and not (root / name).is_symlink()]
    texts = {name: decode((root / name).read_bytes())[:_MAX_MANIFEST_CHARS] for name in present}
    named = set(_MENTION.findall(" ".join(texts.values()).lower()))
    unlisted = NEVER_ENTERED.union(_NAMES["built"].split())
    inside = (entry.name for entry in root.iterdir() if entry.is_dir() and entry.name not in unlisted)
    folders = sorted(f"{name}/" for name in inside if not re.search(r"^\.|\.egg-info$", name))
    tools = [tool for name, tool in _NAMES["tool_files"].items() if (root / name).exists()]
    stack = {
        "Languages": [_NAMES["manifests"][name] for name in present],
        "Frameworks": [name for name in _NAMES["frameworks"].split() if name in named],
        "Tools": [*tools, *(name for name in _NAMES["tools"].split() if name in named)],
    }
    read = list(read_manifests(texts))
    names = list(dict.fromkeys(name for name, _, _ in read if name))
    purpose = next((purpose[:_MAX_PURPOSE_CHARS] for _, purpose, _ in read if purpose), "")
    dependencies = sorted({each for _, _, listed in read for each in listed}.difference(names))[:_MAX_DEPENDENCIES]
    package = {"Name": names, "Purpose": [purpose], "Depends on": dependencies} if names else {}
    parts = package | stack | {"Layout": folders[:_MAX_FOLDERS]}
    lines = [f"{label}: {text}" for label, words in parts.items() if (text := ", ".join(dict.fromkeys(words)))]
    built_with = list(dict.fromkeys(word for words in stack.values() for word in words))
    return "\n".join(lines), {"names": names, "purpose": purpose, "stack": built_with, "dependencies": dependencies}


def record(workspace: Workspace, *, embed: bool) -> Saved | None:
    """Save the description, unless it was forgotten. It is read from files and not guessed, so it needs no review."""
    store = workspace.store
    text, facts = describe(store.layout.project)
    if not text:
        raise RecallError(f"{store.layout.project} has no manifest and no folders; there is nothing to record")
    note_project(store.layout)
    fields = {"text": text, "title": "The project", "category": "fact", "key": KEY, "extra": facts}
    draft = store.redactor.memory(drafted(fields))

    def plan(transaction: Transaction) -> tuple[Stored, bool] | None:
        is_forgotten = draft.content_hash in Forgotten(transaction.store.ledger).hashes
        return None if is_forgotten else remember(transaction, draft)

    if (outcome := change(workspace, store.layout, plan)) is None:
        return None
    return replace(finish(workspace, store, outcome[0], embed=embed)[0], repeat=outcome[1])
