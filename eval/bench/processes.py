"""Runs commands and jobs, each in a process of its own, and measures them from outside."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from indexer.errors import RecallError

MEGABYTE = 1e6
# An installed package has its bytecode, so a checkout must be allowed to write it.
_LEFT_OUT = ("RECALL_", "MEMPAL", "PYTHONDONTWRITEBYTECODE")


class BenchError(RecallError):
    """Something that was to be measured has failed."""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    anonymous_mb: float | None
    """The peak without mapped files, sampled. None where the system does not tell."""
    code: int
    stdout: str
    stderr: str

    @property
    def failure(self) -> str | None:
        last_line = (self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2]
        return f"exit {self.code}: {last_line[:300]}" if self.code else None


def execute(command: Sequence[object], work: Path, stdin: str = "", settings: Mapping[str, str] = {}) -> Finished:
    """The user's own stores and settings stay out of it, and it leaves no process behind."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_LEFT_OUT)}
    environment |= {"RECALL_BACKGROUND": "0", "XDG_DATA_HOME": str(work / "user-data"), **settings}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report")
        done = subprocess.run(
            [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py"), report, *map(str, command)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=work,
            env=environment,
        )
        if not report.exists():
            cause = done.stderr.strip().rpartition("\n")[2]
            raise BenchError(f"{command[0]} cannot be run ({cause}); check that it is installed")
        seconds, peak, anonymous, code = map(float, report.read_text("utf-8").split())
    return Finished(seconds, peak / MEGABYTE, anonymous / MEGABYTE or None, int(code), done.stdout, done.stderr)


def run_job(job: Callable[..., Any], work: Path, *arguments: object) -> tuple[Any, Finished]:
    """The result of `job(work, *arguments)` in a fresh interpreter. Arguments and result travel as JSON."""
    call = (
        f"import json, pathlib, sys; from {job.__module__} import {job.__name__} as job; "
        "print(json.dumps(job(pathlib.Path.cwd(), *json.load(sys.stdin))))"
    )
    done = execute([sys.executable, "-P", "-c", call], work, json.dumps(arguments))
    if done.failure:
        raise BenchError(f"{job.__name__} failed ({done.failure}); mend that, or leave its part out with --only")
    return json.loads(done.stdout.splitlines()[-1]), done
