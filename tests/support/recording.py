"""Keeps the events and the history of a real host's run, without this machine's paths or the vendor's prompts."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from driving import write

RECORDED = Path(__file__).parent.parent / "hosts/recorded"
ROOT = "/ROOT"
"""Stands for the folder that holds the project and the home."""

_LONGEST_CHARS = 300
# Records that only hold the request to the model, and fields that only hold the vendor's text.
_LEFT_OUT = (
    "api-request",
    "system.message",
    "model.",
    "world_state",
    "prompt_snapshot",
    "skill_listing",
    "agent_listing",
)
_VENDORS_FIELDS = (
    "base_instructions",
    "tools",
    "systemPrompt",
    "skills",
    "addedLines",
    "addedBlocks",
    "rendered",
    "osVersion",
)
_TABLES = ("session", "message", "part")


def record(host, root, events, history):
    folder = RECORDED / host
    shutil.rmtree(folder, ignore_errors=True)
    spellings = {str(history): f"{ROOT}/history{history.suffix}", str(root): ROOT, _slug(root): _slug(ROOT)}
    spellings[os.environ["XDG_DATA_HOME"]] = f"{ROOT}/data"

    def scrubbed(text):
        for real, kept in spellings.items():
            text = text.replace(real, kept)
        return text

    write(folder / "events.jsonl", scrubbed(_lines(events)))
    if history.suffix == ".db":
        write(folder / "history.sql", scrubbed(_dump(history)))
    else:
        write(folder / "history.jsonl", scrubbed(_lines(history)))


def restore(host, root):
    """Put the recorded history where its events say that it is, and return the events."""

    def read(name):
        return (RECORDED / host / name).read_text("utf-8").replace(ROOT, root.as_posix())

    if (RECORDED / host / "history.sql").exists():
        with closing(sqlite3.connect(root / "history.db")) as database:
            database.executescript(read("history.sql"))
    else:
        write(root / "history.jsonl", read("history.jsonl"))
    return [json.loads(line) for line in read("events.jsonl").splitlines()]


def _slug(path):
    return "".join(letter if letter.isalnum() else "-" for letter in str(path))


def _lines(path):
    records = (json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip())
    kept = (each for each in records if not str(each.get("attachment", each).get("type")).startswith(_LEFT_OUT))
    return "".join(json.dumps(_short(each), ensure_ascii=False) + "\n" for each in kept)


def _short(value):
    if isinstance(value, dict):
        return {key: _short(item) for key, item in value.items() if key not in _VENDORS_FIELDS}
    if isinstance(value, list):
        return list(map(_short, value))
    if isinstance(value, str) and len(value) > _LONGEST_CHARS and "recalled-memories" not in value:
        tag = value[1:].partition(">")[0] if value.startswith("<") else ""
        return f"<{tag}>left out</{tag}>" if tag else "left out"
    return value


def _dump(path):
    with closing(sqlite3.connect(path)) as database:
        starts = tuple(start.format(table) for table in _TABLES for start in ("CREATE TABLE `{}`", 'INSERT INTO "{}"'))
        return "".join(f"{line}\n" for line in database.iterdump() if line.startswith(starts))
