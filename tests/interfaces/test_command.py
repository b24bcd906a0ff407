import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from driving import RECALL, invoke, run, write
from forked import recall, recall_json
from tiny_model import tiny_model

from recall import Recall
from recall.interfaces.cli.main import VERBS


@pytest.fixture
def notes(project):
    recent = (datetime.now(UTC) - timedelta(days=3, hours=1)).isoformat()
    write(
        "notes/locks.md", "---\ncreated: 2026-04-18T15:40:12Z\ncategory: decision\n---\n# Locks\n\nWe dropped Redis.\n"
    )
    write(
        "notes/odd.jsonl", [{"id": "odd", "text": "[bold]otter[/bold] \x1b]0;title\x07 \x9b2J 记忆", "created": recent}]
    )
    Recall(project / ".recall", model=tiny_model()).index("notes")


def modules_after(*arguments):
    """Return the packages that the command imports, on one core, where it forks no children to import some."""
    code = "import atexit, json, sys; atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr))\n"
    code += "import os; os.sched_getaffinity = lambda pid: {0}\n"
    code += "from recall.interfaces.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in json.loads(done.stderr.splitlines()[-1])}


def test_the_json_of_the_contract(notes):
    result = recall_json("search", "why did we drop Redis?", "--limit", 1)
    assert [result[key] for key in ("query", "mode", "degraded", "pending")] == [
        "why did we drop Redis?",
        "hybrid",
        None,
        0,
    ]
    (hit,) = result["hits"]
    assert hit["score"] > 0
    assert (
        hit.items()
        >= {
            "id": "notes/locks.md",
            "title": "Locks",
            "text": "# Locks\n\nWe dropped Redis.",
            "category": "decision",
            "created": "2026-04-18T15:40:12Z",
            "path": "notes/locks.md",
            "line": 5,
        }.items()
    )
    assert hit["tags"] == []


def test_people_see_highlights_age_place_and_reasons(notes):
    shown = recall("search", "dropping", "redis", "--explain", "--limit", 1, FORCE_COLOR="1").stdout
    assert "We \x1b[1;33mdropped\x1b[0m \x1b[1;33mRedis\x1b[0m." in shown
    assert "notes/locks.md:5" in shown
    assert re.search(r"keyword: rank 1.*vector: rank 1.*decay", shown, re.S)


def test_a_row_that_is_asked_for_is_shown_under_its_header(memory):
    rows = "".join(f"| plan-{number} | {1000 + number} |\n" for number in range(60, 90))
    memory.index(write("plans.md", f"| plan | retention days |\n|---|---|\n{rows}"))
    shown = recall("search", "plan-77 retention days", "--limit", 1, "--mode", "keyword").stdout
    assert "| plan | retention days | … | plan-77 | 1077 |" in shown


def test_a_memory_cannot_steer_the_terminal(notes):
    shown = run("search", "otter", "--recent", 4, PYTHONIOENCODING="cp1252").stdout
    assert ("[bold]otter[/bold]" in shown, "记忆" in shown, "3 days ago" in shown, "Redis" in shown) == (
        True,
        True,
        True,
        False,
    )
    assert not re.search("[\x1b\x07\x9b]", shown + recall("search", "otter", "--json").stdout)


def test_a_path_opens_from_any_folder(notes, project):
    (project / "elsewhere").mkdir()
    for folder in (project / "notes", project / "elsewhere"):
        hit = recall_json("search", "Redis", "--mode", "keyword", cwd=folder)["hits"][0]
        assert (folder / hit["path"]).is_file()


@pytest.mark.parametrize(
    "arguments",
    [
        ["search"],
        ["search", "x", "--limit", "0"],
        ["search", "x", "--since", "04/05/2026"],
        ["search", "x", "--nope"],
        ["serch"],
        ["list", "--limit", "-1"],
        ["redact"],
    ],
)
def test_wrong_usage_is_one_line(memory, arguments):
    done = recall(*arguments, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_a_process_imports_only_what_it_needs(hybrid):
    hybrid.index(write("locks.md", "We dropped Redis."))
    never = {
        "lancedb",
        "pyarrow",
        "torch",
        "sentence_transformers",
        "onnx",
        "rich",
        "mcp",
        "pydantic",
        "yaml",
        "markdown_it",
        "filelock",
    }
    loaded = modules_after("search", "redis")
    assert ("onnxruntime" in loaded, loaded & never) == (True, set())
    assert modules_after("search", "redis", "--mode", "keyword") & (never | {"onnxruntime", "tokenizers"}) == set()
    assert modules_after("--help") & (never | {"numpy", "typer", "sqlite3"}) == set()
    assert modules_after("add", "something new") & {"lancedb", "torch"} == set()


def test_help_fits_one_screen():
    lines = invoke("recall", "--help").splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_and_option_is_documented(verb):
    manual = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    usage = run(verb, "--help").stdout if verb == "hook" else invoke("recall", verb, "--help")  # It ends its process.
    options = set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", usage, re.M)) - {"--help"}
    assert f"recall {verb}" in manual
    assert {option for option in options if option not in manual} == set()


def test_a_masked_address_comes_with_its_place_and_the_way_to_allow_it(memory):
    memory.index(write("people.md", "The plumber is at jo@pipes.example"))
    done = recall("search", "plumber")
    assert "[REDACTED:email]" in done.stdout
    assert "the original is in people.md:1" in done.stderr
    setting, place = re.search(r"`(.*)` under \[redaction\] in (.*)\.", done.stderr).groups()
    write(place, f"[redaction]\n{setting}")
    recall("index")
    assert "jo@pipes.example" in recall("search", "plumber").stdout


def test_a_named_file_that_cannot_be_read_is_an_error(memory):
    done = recall("index", write("lease.pdf", "not a PDF"), check=False)
    assert (done.returncode, "error: lease.pdf cannot be read" in done.stderr) == (1, True)


def test_a_backup_brings_a_private_memory_to_another_store(memory):
    memory.add("The spare key is with Jo", sensitivity="private")
    assert recall("backup", "../saved.zip").stdout.startswith("Saved")
    assert recall_json("restore", "../saved.zip", "--store", "other")["files"] > 0
    assert "spare key" in recall("list", "--store", "other").stdout
    assert recall_json("remask")["files"] == []


@pytest.mark.parametrize("rest", ["--help | true", "--version | true", "search queue >&-"])
def test_closed_output_brings_no_complaint(memory, rest):
    memory.add("The queue lives in Postgres")
    done = subprocess.run(f"RECALL_MODEL=none {RECALL} {rest}", shell=True, capture_output=True, text=True)
    assert "Error" not in done.stderr
