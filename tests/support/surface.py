"""Prints what programs can rely on, a fact to a line: parameters, attributes, flags, JSON keys and MCP arguments.

It uses only the public interface, so that it also runs on an earlier release. Run it in an empty folder.
"""

import asyncio
import contextlib
import dataclasses
import inspect
import io
import json
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import recall

NOTE = "---\ndate: 2026-01-05\n---\nApples ripen in the orchard"
LOG = "FAILED tests/test_pears.py::test_ripe - AssertionError: hard"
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
grant
redact --destination logs chat.txt
install claude-code --dry-run
status
doctor
forget ID
"""
# Their keys are data, or are documented as free to change.
OPEN = ("explain", "extra", "metadata", "masked", "renamed", "by_status", "by_category", "by_source")


def run(program, *arguments):
    sys.argv, output = [program, *arguments], io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(SystemExit):
        import_module(f"{'eval' if program == 'recall-eval' else 'recall.interfaces'}.cli.main").main()
    return output.getvalue()


def keys(value, path):
    """Yield the path of every key or attribute within a value."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from () if key in OPEN else keys(item, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from keys(item, f"{path}[]")


def parameters():
    yield from (f"export {name}" for name in recall.__all__)
    for kind in (recall.Memory, recall.Hit, recall.SearchResult):
        yield from (f"member {kind.__name__}.{name}" for name in dir(kind) if not name.startswith("_"))
    for name, method in inspect.getmembers(recall.Recall, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            for place, each in enumerate(inspect.signature(method).parameters.values()):
                default = "" if each.default is each.empty or callable(each.default) else f"={each.default!r}"
                yield f"parameter Recall.{name} {each.name}{default}"
                yield from [f"position Recall.{name} {place} {each.name}"] * (each.kind == each.POSITIONAL_OR_KEYWORD)


def attributes():
    memory = recall.Recall("library/.recall", model="none")
    results = {"index": memory.index("notes"), "add": memory.add("Apples are picked in May", links="notes/a.md")}
    memory.add("Apples are picked in June")
    results |= {name: getattr(memory, name)() for name in ("status", "doctor", "list", "consolidate", "export")}
    results |= {name: getattr(memory, name)("apples") for name in ("search", "context")}
    results |= {"get": memory.get("notes/a.md"), "capture_failure": memory.capture_failure(LOG)}
    results |= {"metric": memory.metric("seconds", 4), "import_": memory.import_("import.jsonl")}
    for name, result in (results | {"forget": memory.forget(results["add"].id)}).items():
        yield from keys(result, f"attribute {name}()")


def flags():
    verbs = [("recall", verb) for verb in import_module("recall.interfaces.cli.main").VERBS if verb != "hook"]
    listed = run("recall-eval", "--help").partition("Commands:")[2]
    for program, verb in verbs + [("recall-eval", verb) for verb in re.findall(r"^  (\S+)", listed, re.MULTILINE)]:
        for line in re.findall(r"^  (-.*?)(?:  |$)", run(program, verb, "--help"), re.MULTILINE):
            yield from (f"flag {program} {verb} {flag}" for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", line))
            for choices in re.findall(r"[\[<{]([\w-]+(?:\|[\w-]+)+)", line):
                yield from (f"choice {program} {verb} {line.split()[0]} {each}" for each in choices.split("|"))


def json_keys():
    first = None
    for verb, *arguments in map(shlex.split, COMMANDS.strip().splitlines()):
        printed = json.loads(run("recall", verb, "--json", *(first if each == "ID" else each for each in arguments)))
        first = first or printed.get("id")
        yield from keys(printed, " ".join(["json", verb, *(each for each in arguments if each.startswith("--"))]))


def tools():
    from recall.interfaces.mcp_stdio import create

    for tool in asyncio.run(create(recall.Recall()).list_tools()):
        required = tool.input_schema.get("required", [])
        yield f"tool {tool.name} requires {' '.join(required) or 'nothing'}"
        yield from (f"tool {tool.name} takes {name}" for name in tool.input_schema["properties"])
        yield from (f"tool {tool.name} returns {name}" for name in tool.output_schema["properties"])


if __name__ == "__main__":
    Path("notes").mkdir()
    for name, content in {
        "notes/a.md": NOTE,
        "chat.txt": "We decided to plant pears next spring because the apples failed.",
        "test.log": LOG,
        "import.jsonl": '{"id": "plums", "text": "Plums need pruning"}\n',
    }.items():
        Path(name).write_text(content)
    print(*sorted({fact for facts in (parameters, attributes, flags, json_keys, tools) for fact in facts()}), sep="\n")
