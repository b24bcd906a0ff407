"""Whatever a program written against a release relies on is still there.

`surface-0.1.txt` is what `tests/support/surface.py` prints on that release. Never change it: add one for a new release.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_the_released_surface_is_kept(project):
    command = [sys.executable, "-P", HERE.parent / "support/surface.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"RECALL_MODEL": "none"})
    assert done.returncode == 0, done.stderr
    released = {line for file in HERE.glob("surface-*.txt") for line in file.read_text().splitlines()}
    assert len(released) > 900
    assert sorted(released.difference(done.stdout.splitlines())) == []
