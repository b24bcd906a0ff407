"""The words that start Recall, and how each shell wants them quoted."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

_BARE_IN_POWERSHELL = re.compile(r"[\w./:=-]+")
# PowerShell also takes the curly forms for a single quote.
_SINGLE_QUOTE = re.compile("['‘’‚‛]")


def own_command(*, portable: bool = True) -> list[str]:
    """The plain name suits a committed file. But a host does not start in a virtual environment."""
    script = Path(sys.executable).with_name("recall.exe" if os.name == "nt" else "recall")
    found = shutil.which("recall")
    if portable and found and not (sys.prefix != sys.base_prefix and Path(found).parent == script.parent):
        is_this_one = not script.exists() or Path(found).resolve() == script.resolve()
        if is_this_one:
            return ["recall"]
    return [script.as_posix()] if script.exists() else [Path(sys.executable).as_posix(), "-P", "-m", "recall"]


def powershell_line(words: Sequence[str]) -> str:
    """Without `&`, PowerShell would print a quoted program's name and not run it."""
    line = " ".join(
        word if _BARE_IN_POWERSHELL.fullmatch(word) else "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
        for word in words
    )
    return f"& {line}" if line.startswith("'") else line
