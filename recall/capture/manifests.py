"""Reads what a project is called, what it is for and what it depends on from its manifests. It runs nothing."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

_REQUIREMENT = re.compile(r"\s*(?:-e\s+\S*(?:egg=|/))?([A-Za-z0-9][\w.-]*)(?![\w.+-]*://)(?=[\s\[<>=!~;@(]|$)")


class Manifest(NamedTuple):
    name: Any = None
    purpose: Any = None
    dependencies: Iterable[Any] = ()


def read_manifests(texts: Mapping[str, str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the name, purpose and dependencies in each manifest, given by file name. A broken one is passed over."""
    for file, text in texts.items():
        with suppress(ValueError, TypeError, AttributeError, LookupError, RecursionError):
            name, purpose, dependencies = _READERS[file](text)
            yield _words(name), _words(purpose), list(filter(None, map(_words, dependencies)))


def _words(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _requirements(lines: Iterable[object]) -> list[str]:
    return [match[1] for line in lines if isinstance(line, str) and (match := _REQUIREMENT.match(line))]


def _first(pattern: str, text: str) -> str | None:
    return match[1] if (match := re.search(pattern, text, re.MULTILINE)) else None


def _pyproject(text: str) -> Manifest:
    values = tomllib.loads(text)
    poetry = values.get("tool", {}).get("poetry", {})
    project = values.get("project", {})
    extras = (line for lines in project.get("optional-dependencies", {}).values() for line in lines)
    named = [*project.get("dependencies", ()), *extras, *(poetry.get("dependencies", {}).keys() - {"python"})]
    about = poetry | project
    return Manifest(about.get("name"), about.get("description"), _requirements(named))


def _json(*sections: str) -> Callable[[str], Manifest]:
    def read(text: str) -> Manifest:
        values = json.loads(text)
        named = [name for section in sections for name in values.get(section) or ()]
        return Manifest(values.get("name"), values.get("description"), named)

    return read


def _cargo(text: str) -> Manifest:
    values = tomllib.loads(text)
    package = values.get("package", {})
    crates = values.get("workspace", {}).get("dependencies", {}) | values.get("dependencies", {})
    named = [spec.get("package", name) if isinstance(spec, dict) else name for name, spec in crates.items()]
    return Manifest(package.get("name"), package.get("description"), named)


def _go(text: str) -> Manifest:
    required = re.findall(
        r"^(?:require)?[ \t]+([\w./~-]+)[ \t]+v\S+[ \t]*(?!// indirect)(?://.*)?$", text, re.MULTILINE
    )
    return Manifest(_first(r"^module[ \t]+(\S+)", text), None, required)


def _maven(text: str) -> Manifest:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return Manifest()
    named = [each.text for each in root.iterfind("{*}dependencies/{*}dependency/{*}artifactId")]
    return Manifest(root.findtext("{*}artifactId"), root.findtext("{*}description"), named)


def _pubspec(text: str) -> Manifest:
    from indexer.readers.front_matter import parse_front_matter

    values = parse_front_matter(["---", *text.splitlines(), "---"]).fields
    return Manifest(values.get("name"), values.get("description"), list(values.get("dependencies") or ()))


def _in_code(dependency: str, name: str | None = None) -> Callable[[str], Manifest]:
    """Return a reader for a manifest that is a program, which finds what is written in the usual way."""
    return lambda text: Manifest(name and _first(name, text), None, re.findall(dependency, text, re.MULTILINE))


_GRADLE = _in_code(r"""^[ \t]*(?:implementation|api)[ (]+["'][\w.-]+:([\w.-]+)""")
_READERS: dict[str, Callable[[str], Manifest]] = {
    "pyproject.toml": _pyproject,
    "setup.py": lambda text: Manifest(_first(r"""\bname ?= ?["']([\w.-]+)["']""", text)),
    "requirements.txt": lambda text: Manifest(dependencies=_requirements(text.splitlines())),
    "package.json": _json("dependencies", "peerDependencies", "optionalDependencies", "devDependencies"),
    "composer.json": _json("require"),
    "Cargo.toml": _cargo,
    "go.mod": _go,
    "pom.xml": _maven,
    "pubspec.yaml": _pubspec,
    "Gemfile": _in_code(r"""^[ \t]*gem[ (]+["']([\w.-]+)"""),
    "mix.exs": _in_code(r"^[ \t\[]*\{:(\w+),", r"\bapp: :(\w+)"),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
}
