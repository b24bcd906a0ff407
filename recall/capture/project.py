"""Describes a project from the names of its files and the text of its manifests. It runs nothing."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from indexer.catalog.lookup import Stored
from indexer.errors import RecallError
from indexer.sources.walk import NEVER_ENTERED
from recall.memories.quotations import Forgotten
from recall.memories.transaction import Transaction, change
from recall.memories.writing import drafted, finish, remember
from recall.results import Saved
from recall.workspace.stores import Workspace

KEY = "project"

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


def describe(root: Path) -> str:
    present = [name for name in _MANIFESTS if (root / name).is_file() and not (root / name).is_symlink()]
    manifests = " ".join((root / name).read_text("utf-8", "replace")[:_MAX_MANIFEST_CHARS] for name in present)
    named = set(
        re.findall(r"(?:^[ \t]*|[\"'@/>\[])(?:tool\.)?([a-z]+)(?![a-z])(?! [a-z])", manifests.lower(), re.MULTILINE)
    )
    folders = sorted(
        f"{entry.name}/"
        for entry in root.iterdir()
        if entry.is_dir() and entry.name not in NEVER_ENTERED | _BUILT and not re.search(r"^\.|\.egg-info$", entry.name)
    )
    tools = [tool for name, tool in _TOOL_FILES.items() if (root / name).exists()]
    parts: dict[str, Iterable[str]] = {
        "Languages": (_MANIFESTS[name] for name in present),
        "Frameworks": (name for name in _FRAMEWORKS.split() if name in named),
        "Tools": (*tools, *(name for name in _TOOLS.split() if name in named)),
        "Layout": folders[:_MAX_FOLDERS],
    }
    return "\n".join(f"{label}: {text}" for label, names in parts.items() if (text := ", ".join(dict.fromkeys(names))))


def record(workspace: Workspace, *, embed: bool) -> Saved | None:
    """It is read from files and not guessed, so it needs no review. None if this description was forgotten."""
    store = workspace.store
    if not (text := describe(store.layout.project)):
        raise RecallError(f"{store.layout.project} has no manifest and no folders; there is nothing to record")
    draft = store.redactor.memory(drafted({"text": text, "title": "The project", "category": "fact", "key": KEY}))

    def plan(transaction: Transaction) -> tuple[Stored, bool] | None:
        return (
            None if draft.content_hash in Forgotten(transaction.store.ledger).hashes else remember(transaction, draft)
        )

    if (outcome := change(workspace, store.layout, plan)) is None:
        return None
    return replace(finish(workspace, store, outcome[0], embed=embed), repeat=outcome[1])
