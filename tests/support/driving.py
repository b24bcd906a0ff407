"""Drives Recall as a user does."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

RECALL = str(Path(sys.executable).with_name("recall"))


def run(*arguments, stdin="", check=True, cwd=None, **environment):
    """Run the installed command in a process of its own."""
    done = subprocess.run(
        [RECALL, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | environment,
        timeout=300,
    )
    done.stderr = without_progress(done.stderr)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def invoke(program, *arguments):
    """Run `recall` or `recall-eval` in this process, which is much quicker, and return what it prints on stdout."""
    output, package = io.StringIO(), "eval" if program == "recall-eval" else "recall.interfaces"
    with (
        mock.patch("sys.argv", [program, *map(str, arguments)]),
        mock.patch("indexer.native.probing", False),  # The command turns it on for the rest of the process.
        contextlib.redirect_stdout(output),
        contextlib.suppress(SystemExit),
    ):
        import_module(f"{package}.cli.main").main()
    return output.getvalue()


def without_progress(stderr):
    """Leave out the lines that any command prints once a busy machine has made it take ten seconds."""
    return re.sub(r"(?m)^(reading|embedding|namespaces): [\d,]+/[\d,]+ .*\n", "", stderr)


def run_json(verb, *arguments, **options):
    return json.loads(run(verb, "--json", *arguments, **options).stdout)


def write(path, content):
    """Write text as it is, or a list of records as JSON Lines."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
    path.write_text(text, encoding="utf-8")
    return path


def ids(result):
    return [hit.id for hit in result.hits]


def files_holding(folder, text):
    """Return the files under `folder` with `text` among their bytes, in any letter case."""
    wanted = text.lower().encode()
    return [path for path in Path(folder).rglob("*") if path.is_file() and wanted in path.read_bytes().lower()]
