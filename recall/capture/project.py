"""Describes a project from the names of its files and the text of its manifests. It runs nothing."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from indexer.catalog.lookup import Stored
from indexer.errors import RecallError
from indexer.readers.decoding import decode
from indexer.sources.walk import NEVER_ENTERED
from indexer.store.known import note_project
from recall.capture.manifests import read_manifests
from recall.memories.quotations import Forgotten
from recall.memories.transaction import Transaction, change
from recall.memories.writing import drafted, finish, remember
from recall.results import Saved
from recall.search.related import KEY
from recall.workspace.stores import Workspace

_MANIFESTS = {
    "pyproject.toml": "Python", "setup.py": "Python", "requirements.txt": "Python", "package.json": "JavaScript",
    "tsconfig.json": "TypeScript", "Cargo.toml": "Rust", "go.mod": "Go", "Gemfile": "Ruby", "pom.xml": "Java",
    "build.gradle": "Java", "build.gradle.kts": "Kotlin", "composer.json": "PHP", "mix.exs": "Elixir",
    "Package.swift": "Swift", "pubspec.yaml": "Dart", "CMakeLists.txt": "C or C++",
}  # fmt: skip
_TOOL_FILES = {
    "uv.lock": "uv", "poetry.lock": "Poetry", "package-lock.json": "npm", "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "Yarn", "bun.lock": "Bun", "Cargo.toml": "Cargo", "pom.xml": "Maven", "gradlew": "Gradle",
    "Gemfile": "Bundler", "CMakeLists.txt": "CMake", "Makefile": "make", "justfile": "just", "tox.ini": "tox",
    "pytest.ini": "pytest", "Dockerfile": "Docker", ".pre-commit-config.yaml": "pre-commit",
    ".github/workflows": "GitHub Actions", ".gitlab-ci.yml": "GitLab CI",
}  # fmt: skip
_TOOLS = "pytest ruff mypy black jest vitest mocha playwright cypress eslint prettier vite webpack rspec junit phpunit"
_FRAMEWORKS = "django flask fastapi react next vue svelte angular express rails laravel phoenix axum actix gin spring"
_BUILT = frozenset({"build", "dist", "target", "venv", "vendor", "coverage"})
_MAX_MANIFEST_CHARS = 200_000
_MAX_FOLDERS = 30
_MAX_PURPOSE_CHARS = 300
_MAX_DEPENDENCIES = 500


def describe(root: Path) -> tuple[str, dict[str, Any]]:
    """Return the description, and the facts by which `recall.search.related` relates projects."""
    present = [name for name in _MANIFESTS if (root / name).is_file() and not (root / name).is_symlink()]
    texts = {name: decode((root / name).read_bytes())[:_MAX_MANIFEST_CHARS] for name in present}
    manifests = " ".join(texts.values())
    named = set(
        re.findall(r"(?:^[ \t]*|[\"'@/>\[])(?:tool\.)?([a-z]+)(?![a-z])(?! [a-z])", manifests.lower(), re.MULTILINE)
    )
    folders = sorted(
        f"{entry.name}/"
        for entry in root.iterdir()
        if entry.is_dir() and entry.name not in NEVER_ENTERED | _BUILT and not re.search(r"^\.|\.egg-info$", entry.name)
    )
    tools = [tool for name, tool in _TOOL_FILES.items() if (root / name).exists()]
    stack = {
        "Languages": [_MANIFESTS[name] for name in present],
        "Frameworks": [name for name in _FRAMEWORKS.split() if name in named],
        "Tools": [*tools, *(name for name in _TOOLS.split() if name in named)],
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
    """It is read from files and not guessed, so it needs no review. None if this description was forgotten."""
    store = workspace.store
    text, facts = describe(store.layout.project)
    if not text:
        raise RecallError(f"{store.layout.project} has no manifest and no folders; there is nothing to record")
    note_project(store.layout)
    fields = {"text": text, "title": "The project", "category": "fact", "key": KEY, "extra": facts}
    draft = store.redactor.memory(drafted(fields))

    def plan(transaction: Transaction) -> tuple[Stored, bool] | None:
        return (
            None if draft.content_hash in Forgotten(transaction.store.ledger).hashes else remember(transaction, draft)
        )

    if (outcome := change(workspace, store.layout, plan)) is None:
        return None
    return replace(finish(workspace, store, outcome[0], embed=embed), repeat=outcome[1])
