"""Writes small files and reads them back, for the tests of readers and sources."""

import json
import os
import subprocess
from datetime import UTC, datetime
from textwrap import dedent

from indexer.readers import read


def write(root, name, content):
    """Write dedented text, a list as JSON Lines under that extension, and other values as JSON."""
    if isinstance(content, str):
        content = dedent(content).removeprefix("\n").encode()
    elif name.lower().endswith(".jsonl") and isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content).encode()
    elif not isinstance(content, bytes):
        content = json.dumps(content, indent=1).encode()
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def read_all(root, name, content, **options):
    """Return the memories in a new file, and the warnings."""
    reading = read(write(root, name, content), name, **options)
    return list(reading), reading.warnings


def memories(root, name, content, **options):
    found, warnings = read_all(root, name, content, **options)
    assert warnings == []
    return found


def one(root, name, content, **options):
    (memory,) = memories(root, name, content, **options)
    return memory


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def git(root, *arguments, when="2026-01-01T00:00:00Z"):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_AUTHOR_DATE": when, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *identity, *arguments], cwd=root, env=environment, check=True, capture_output=True)
    return done.stdout.decode()
