"""The hook's worker is forked on Linux and started anew elsewhere, to the same effect."""

import json
import subprocess
import sys

import pytest
from claude_code import event, injected
from driving import write

# With -c, the working directory is on Python's path.
HOOK = """
import sys
from recall.interfaces.hook.main import main

sys.platform = sys.argv[1]
main(["--model", "none", "--deadline", "200"])
"""


@pytest.mark.parametrize("platform", [sys.platform, "freebsd14"])
def test_it_answers_in_the_projects_folder_and_imports_nothing_from_there(memory, project, platform):
    memory.add("The invoice font is Garamond.")
    write(project / "sqlite3.py", "raise SystemExit('the project was imported')")
    command, given = [sys.executable, "-c", HOOK, platform], json.dumps(event("SessionStart", project))
    done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=project.parent)
    assert "Garamond" in injected(done.stdout) and done.stderr == ""
