"""`init`, `index`, `sources`, `status`, `doctor`, `redact` and `search --in`, as a user meets them."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from driving import write
from forked import recall, recall_json
from stores import token
from tiny_model import tiny_model

from recall.interfaces.cli import output


@pytest.fixture(autouse=True)
def notes(project, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "none")
    write("notes/a.md", "---\ncategory: decision\ncreated: 2020-01-01\n---\nApples keep for months.")
    write("notes/b.md", "Bananas ripen quickly.")


def test_init_lists_other_tools_memory_and_reads_none(tmp_path):
    write(".memory-bank/lessons.md", "# Lessons\n\n## Cherries stain\n\nWear an apron.")
    home = {"HOME": str(tmp_path / "home")}
    said = recall("init", **home).stdout
    assert said.startswith("Created a store")
    assert recall_json("status")["memories"] == 0
    again = recall_json("init", **home)
    assert (again["created"], [each["path"] for each in again["found"]]) == (False, [".memory-bank"])
    recall(*shlex.split(next(line for line in said.splitlines() if line.startswith("  recall")))[1:])
    assert recall_json("search", "cherries")["hits"]


def test_init_in_a_subfolder_makes_a_store_there_with_its_model():
    recall("init")
    recall("init", "--model", tiny_model(), cwd="notes")
    status = recall_json("status", cwd="notes", RECALL_MODEL="")
    assert (Path(status["store"]), status["model"]) == (Path("notes/.recall").resolve(), tiny_model())


def test_index_and_status_name_every_skipped_file():
    Path("notes/binary.md").write_bytes(b"\0\1\2" * 100)
    os.mkfifo("notes/pipe.md")
    done = recall("index", "notes")
    assert done.stdout == "2 memories (2 added) in 2 chunks (2 pending)\n"
    status = recall("status").stdout
    for name in ("notes/binary.md", "notes/pipe.md"):
        assert (done.stderr.count(f"skipped {name}: "), status.count(f"{name}: ")) == (1, 1)
    assert "nothing changed" in recall("index").stdout


def test_the_summary_of_a_repository_fits_a_screen_and_doctor_minds_only_notes():
    for number in range(30):
        write(f"app/{number}/main.py", "pass")
        write(f"app/{number}/package.json", '{"name": "app"}')
        write(f"app/{number}/note.md", "---\ntitle: a: b\n---\nText")
    Path("app/old.md").write_bytes("База данных копируется каждую ночь.".encode("cp1251"))
    lines = recall("index", "app").stderr.splitlines()
    assert "skipped 30 files (.py): no reader takes this type of file; --json names them all" in lines
    assert any(line.startswith("skipped 30 files (.json): ") for line in lines)
    assert any("app/old.md: not Unicode, and read as cp1251" in line for line in lines)
    assert any("and 27 more like that" in line for line in lines) and len(lines) < 10
    assert len(recall_json("index")["skipped"]) == 60
    assert "package.json" not in recall("doctor").stdout + recall("status").stdout


def test_index_keeps_the_users_own_config():
    write(".recall/config.toml", "# Ours\n[redaction]\npatterns = ['ripen']\n")
    recall("index", "notes")
    assert Path(".recall/config.toml").read_text().count("# Ours") == 1
    assert recall_json("search", "bananas")["hits"][0]["text"] == "Bananas [REDACTED:custom] quickly."


def test_search_in_indexes_first():
    assert [hit["path"] for hit in recall_json("search", "apples", "--in", "notes")["hits"]] == ["notes/a.md"]
    assert [hit["path"] for hit in recall_json("search", "apples", cwd="notes")["hits"]] == ["a.md"]


def test_the_store_can_be_named(tmp_path):
    recall("index", "notes", "--store", tmp_path / "elsewhere/store")
    assert not Path(".recall").exists()
    assert recall_json("status", RECALL_STORE=str(tmp_path / "elsewhere/store"))["memories"] == 2


def test_sources_lists_and_removes(tmp_path):
    outside = write(tmp_path / "outside/c.md", "Cherries.").parent
    recall("index", ".", outside)
    shutil.rmtree(outside)
    assert recall("sources").stdout == f". (2 memories)\n{outside} (1 memory, absent)\n"
    assert recall_json("sources", "--remove", outside, "--remove", ".") == {"sources": []}
    assert recall_json("status")["memories"] == 0
    assert Path("notes/a.md").exists()


def test_status_counts():
    recall("index", "notes")
    status = recall_json("status")
    assert (status["memories"], status["chunks"], status["pending"]) == (2, 2, 2)
    assert (status["by_category"], status["by_source"]) == ({"decision": 1, "note": 1}, {"notes": 2})
    assert (status["by_age"]["last week"], status["by_age"]["older"]) == (1, 1)


def spoil(pattern):
    for file in Path(".recall/index").glob(pattern):
        file.write_bytes(file.read_bytes()[:-9])


@pytest.mark.parametrize(
    ("harm", "code", "finding"),
    [
        (lambda: write("notes/c.md", "Cherries."), 0, "1 file has changed"),
        (lambda: shutil.rmtree(".recall/index"), 1, "missing"),
        (lambda: spoil("catalog-*.db"), 1, "index was damaged"),
        (lambda: spoil("vectors/*"), 1, "view is damaged"),
        (lambda: spoil("lance/*/data/*"), 1, "table has changed"),
    ],
)
def test_doctor_gives_a_remedy_that_works(monkeypatch, harm, code, finding):
    monkeypatch.setenv("RECALL_MODEL", tiny_model())
    recall("index", "notes")
    harm()
    done = recall("doctor", "--json", check=False)
    (found,) = [each for each in json.loads(done.stdout)["findings"] if each["level"] != "ok"]
    assert (done.returncode, finding in found["message"]) == (code, True)
    recall(*found["remedy"].split("`")[1].split()[1:])
    assert {line.split()[0] for line in recall("doctor").stdout.splitlines()} == {"ok"}


@pytest.mark.parametrize("config", [None, "model = ", "[redaction]\npatterns = ['(']"])
def test_doctor_reports_a_store_that_cannot_be_opened(config):
    if config:
        write(".recall/config.toml", config)
    done = recall("doctor", check=False)
    assert (done.returncode, done.stdout.split()[:2], done.stderr) == (1, ["error", "store:"], "")


def test_redact_filters_by_destination():
    text = f"Use {token()} on 10.0.3.7\n"
    assert recall("redact", "--destination", "local", stdin=text).stdout == "Use [REDACTED:github-token] on 10.0.3.7\n"
    result = recall_json("redact", "--destination", "external", write("in.txt", text))
    assert result["masked"] == {"github-token": 1, "internal-ip": 1}
    assert not Path(".recall").exists()


@pytest.mark.parametrize(
    ("command", "code", "remedy"),
    [
        ("search apples --store nowhere", 1, "recall init"),
        ("reindex --store nowhere", 1, "recall init"),
        ("index nowhere", 2, "check the path"),
        ("index .recall/state", 2, "name notes outside it"),
        ("index --store notes/a.md", 1, "name a folder"),
        ("index --store notes/a.md/below", 1, "check"),
        ("index --global --store x", 2, "give one"),
        ("index --no-such-option", 2, "--help"),
        ("indx", 2, "recall index"),
        ("sources --remove nowhere", 2, "recall sources"),
        ("redact", 2, "--destination"),
        ("redact --destination moon", 2, "cross-project"),
        ("redact --destination logs nowhere", 1, "check the path"),
        ("get nothing", 1, "recall search"),
    ],
)
def test_wrong_use_gets_one_line(command, code, remedy):
    recall("init")
    done = recall(*command.split(), check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, line.startswith("error: ")) == (code, "", True)
    assert remedy in line


@pytest.mark.parametrize(
    ("verb", "config"),
    [
        ("index", "= 1"),
        ("search x", "sources = 'notes'"),
        ("status", "sources = [1]"),
        ("index", "model = 3"),
        *((verb, "[redaction]\npatterns = ['(']") for verb in ("index", "search x", "status")),
    ],
)
def test_a_wrong_config_is_named(verb, config):
    write(".recall/config.toml", config)
    done = recall(*verb.split(), check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "config.toml" in line) == (1, True)


def test_progress_gives_the_rate_and_the_time_left(capsys, monkeypatch):
    now = [0.0]
    with monkeypatch.context() as patch:
        patch.setattr(output.time, "monotonic", lambda: now[0])
        with output.progress_display() as show:
            show("embedding", 0, 3000)
            now[0] = 20.0
            show("embedding", 1000, 3000)
    assert capsys.readouterr().err == "embedding: 1,000/3,000 chunks, 50/s, 0:00:40 left\n"
