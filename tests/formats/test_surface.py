"""A program that follows the docs of a release keeps working.

Each line of `surface-0.1.txt` has a subject, and those of its names that the user docs of that release show. Take a
name out only with an upgrade step in the changelog.
"""

import asyncio
import dataclasses
import inspect
import json
import re
import shlex
from pathlib import Path

import pytest
from driving import invoke, write

import recall
from recall.interfaces.cli.main import VERBS
from recall.interfaces.mcp import create as mcp_server
from recall.interfaces.serve import Tokens
from recall.interfaces.serve import create as http_server

LOG = "FAILED tests/test_pears.py::test_ripe - AssertionError: hard"
FILES = {
    "notes/a.md": "---\ndate: 2026-01-05\n---\nApples ripen in the orchard",
    "chat.txt": "We decided to plant pears next spring because the apples failed.",
    "test.log": LOG,
    "import.jsonl": [{"id": "plums", "text": "Plums need pruning"}],
}
# In order. ID is the id of the first memory that is added.
COMMANDS = """
init
index notes
add Apples are picked in May --key picking --link notes/a.md
add Apples are picked in June --key picking
add Apples are picked in July
get ID
edit ID --tag fruit --pin
search apples --explain
context apples
list
sources
capture chat.txt
capture --log test.log
capture --project
metric seconds 4
review
consolidate
import import.jsonl
reindex --dry-run
reindex
namespaces
grant
redact --destination logs chat.txt
install claude-code --dry-run
status
doctor
forget ID
"""
# Their keys are data, or are documented as free to change.
OPEN = ("explain", "extra", "metadata", "masked", "renamed", "by_status", "by_category", "by_source")


def keys(value, subject):
    """Yield every key or attribute within a value, after the path to it."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        for key, item in value.items():
            yield subject, key
            yield from () if key in OPEN else keys(item, f"{subject}.{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from keys(item, f"{subject}[]")


def library():
    yield from (("library exports", name) for name in recall.__all__)
    for name, method in inspect.getmembers(recall.Recall, inspect.isfunction):
        yield "library Recall", name
        for place, each in enumerate(inspect.signature(method).parameters.values()):
            forms = [each.name, f"{each.name}={each.default!r}"]
            forms += [f"{place}:{each.name}"] * (each.kind == each.POSITIONAL_OR_KEYWORD)
            yield from ((f"library Recall.{name}", form) for form in forms)
    memory = recall.Recall("library/.recall")
    results = {"index": memory.index("notes"), "add": memory.add("Apples are picked in May", links="notes/a.md")}
    memory.add("Apples are picked in June")
    results |= {name: getattr(memory, name)() for name in ("status", "doctor", "list", "consolidate", "export")}
    results |= {name: getattr(memory, name)("apples") for name in ("search", "context", "redact")}
    results |= {"get": memory.get("notes/a.md"), "capture_failure": memory.capture_failure(LOG)}
    results |= {"metric": memory.metric("seconds", 4), "import_": memory.import_("import.jsonl")}
    for name, result in (results | {"timeline": memory.timeline(), "forget": memory.forget(results["add"].id)}).items():
        yield from keys(result, f"library {name}()")


def options():
    listed = invoke("recall-eval", "--help").partition("Commands:")[2]
    verbs = {"recall": set(VERBS) - {"hook"}, "recall-eval": re.findall(r"^  (\S+)", listed, re.MULTILINE)}
    for program, verb in ((name, verb) for name in verbs for verb in verbs[name]):
        yield f"options {program}", verb
        for line in re.findall(r"^  (-.*?)(?:  |$)", invoke(program, verb, "--help"), re.MULTILINE):
            subject = f"options {program} {verb}"
            yield from ((subject, flag) for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", line))
            for choices in re.findall(r"[\[<{]([\w-]+(?:\|[\w-]+)+)", line):
                yield from ((f"{subject} {line.split()[0]}", each) for each in choices.split("|"))


def printed():
    first = None
    for verb, *arguments in map(shlex.split, COMMANDS.strip().splitlines()):
        value = json.loads(invoke("recall", verb, "--json", *(first if each == "ID" else each for each in arguments)))
        first = first or value.get("id")
        yield from keys(value, " ".join(["printed", verb, *(each for each in arguments if each.startswith("--"))]))


def servers():
    for tool in asyncio.run(mcp_server(recall.Recall()).list_tools()):
        yield "servers tools", tool.name
        yield from ((f"servers {tool.name} takes", name) for name in tool.input_schema["properties"])
        yield from ((f"servers {tool.name} returns", name) for name in tool.output_schema["properties"])
    for path, methods in http_server(recall.Recall(), Tokens.for_this_run()).openapi()["paths"].items():
        yield from ((f"servers {method.upper()}", re.sub(r"{\w+}", "{}", path)) for method in methods)


@pytest.mark.parametrize("face", [library, options, printed, servers])
def test_what_the_released_docs_show_is_still_there(project, monkeypatch, face):
    monkeypatch.setenv("RECALL_MODEL", "none")
    for name, content in FILES.items():
        write(name, content)
    lines = (line.split(": ") for line in Path(__file__).with_name("surface-0.1.txt").read_text().splitlines())
    shown = {(subject, name) for subject, names in lines for name in names.split() if subject.startswith(face.__name__)}
    assert shown
    assert sorted(shown - set(face())) == []
