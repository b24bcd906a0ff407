"""The hook's worker is forked on Linux and started anew elsewhere, to the same effect."""

import json
import subprocess
import sys
import time

import pytest
from claude_code import event
from driving import write

from recall.hosts.events import event_from

# It stands in for the watchdog, since a test's own process has threads and libraries that a fork must not copy.
WATCHDOG = """
import json, sys
from pathlib import Path
from recall.interfaces.hook.main import Worker
from recall.hosts.events import HookEvent

if sys.argv[1] == "spawn":
    Worker._fork = Worker._spawn
child = Worker(HookEvent(*json.load(sys.stdin)), sys.argv[2:], Path("project"), is_detached=False)
print(child.ends_within(200), child.status, b"".join(child.told + child.complaints))
"""


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_it_answers_in_the_projects_folder_and_imports_nothing_from_there(memory, project, way):
    memory.add("The invoice font is Garamond.")
    write(project / "sqlite3.py", "raise SystemExit('the project was imported')")
    given = json.dumps(event_from(event("SessionStart", project), None))
    command = [sys.executable, "-c", WATCHDOG, way, str(time.time() + 200), "False", "--model", "none"]
    printed = subprocess.run(command, input=given, capture_output=True, text=True, cwd=project.parent).stdout
    assert printed.startswith("True 0") and "Garamond" in printed
